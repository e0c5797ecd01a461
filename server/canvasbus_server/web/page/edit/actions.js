/** What buttons and shortcuts do to the selection. */

import { enclose, footprint, InvalidError, newId, touches, UndoConflictError } from "canvasbus";
import { centreOf, sizeOf } from "../model/geometry.js";
import { lookOf } from "../model/look.js";
import { attached, rerouted, routeOf } from "../model/route.js";
import { byDepth } from "../model/scene.js";
import { notify, notifyError } from "../panels/notices.js";
import { commitChanges, commitNew, describe, updateFor } from "./changes.js";
import { frameAround } from "./handles.js";
import { moved, rotated, stretched, stretchFor, withPassengers } from "./transforms.js";

/** @import { CanvasNode, Command } from "canvasbus" */
/** @import { Point } from "../model/geometry.js" */
/** @import { Editor } from "./editor.js" */

/** @type {(editor: Editor, verb: string, change: (node: CanvasNode, at: number) => CanvasNode, nodes?: CanvasNode[]) => void} */
export function changeSelected(editor, verb, change, nodes = editor.selectedNodes) {
  commitChanges(
    editor,
    verb,
    nodes.map((node, at) => [node, change(node, at)]),
  );
}

/** @type {(editor: Editor, offset: Point) => void} */
export const nudge = (editor, offset) =>
  changeSelected(editor, "Move", (node) => moved(node, offset), withPassengers(editor.scene, editor.selected));

/** @type {(editor: Editor, pull: Point) => void} */
export function grow(editor, pull) {
  const frame = frameAround(editor.selected);
  changeSelected(editor, "Resize", (node) => stretched(node, frame, [1, 1], stretchFor(frame, [1, 1], pull, false)));
}

/** @type {(editor: Editor, degrees: number) => void} */
export function turn(editor, degrees) {
  const pivot = centreOf(frameAround(editor.selected).bounds);
  changeSelected(editor, "Rotate", (node) => rotated(node, pivot, (degrees * Math.PI) / 180));
}

/** @type {(editor: Editor, side: "front" | "back") => void} */
export function reorder(editor, side) {
  const first = side === "front" ? editor.scene.top + 1 : editor.scene.bottom - editor.selected.length;
  changeSelected(editor, "Reorder", (node, at) => ({ ...node, zIndex: first + at }));
}

/**
 * A connector that stays where it is drawn now, with the ends let go that `isLost` names.
 * @type {(editor: Editor, node: CanvasNode, isLost: (id: string) => boolean) => CanvasNode}
 */
function letGo(editor, node, isLost) {
  const lost = lookOf(node).ends.filter(({ id }) => id && isLost(id));
  if (!lost.length) return node;
  return lost.reduce((rest, { name }) => attached(rest, name), rerouted(node, routeOf(node, editor.scene.lookup)));
}

/** @param {Editor} editor */
export function deleteSelected(editor) {
  const { scene, selectedNodes } = editor;
  const doomed = new Set(selectedNodes.map(({ id }) => id));
  const stranded = scene.figuresOf(new Set([...doomed].flatMap((id) => scene.connectorsOf(id))));
  const updates = stranded
    .filter(({ node, isSketch }) => !doomed.has(node.id) && !isSketch)
    .flatMap(({ node }) => updateFor([node, letGo(editor, node, (id) => doomed.has(id))]));
  const deletes = [...doomed].map((id) => /** @type {Command} */ ({ type: "delete", id }));
  editor.commit(`Delete ${describe(selectedNodes)}`, [...updates, ...deletes]);
  editor.select([]);
}

/**
 * The selection, standing alone: no connector in it is attached to a node outside it.
 * @param {Editor} editor
 */
export const detachedSelection = (editor) =>
  editor.selectedNodes.map((node) => letGo(editor, node, (id) => !editor.selection.has(id)));

/** @type {(editor: Editor, verb: string, nodes: CanvasNode[], offset: Point) => void} */
export function addCopies(editor, verb, nodes, offset) {
  const ids = new Map(nodes.map(({ id }) => [id, newId()]));
  const copies = nodes.map((node, at) => {
    const payload = { ...node.payload };
    // It names the imported element, and the copy is a new one.
    delete payload.source;
    for (const { name, id } of lookOf(node).ends) if (id) payload[name] = ids.get(id);
    return { ...moved(node, offset), id: ids.get(node.id) ?? newId(), zIndex: editor.scene.top + 1 + at, payload };
  });
  commitNew(editor, verb, copies);
}

/** @type {(editor: Editor, nodes: CanvasNode[], point: Point) => void} */
export function pasteAt(editor, nodes, point) {
  const [x, y] = centreOf(enclose(nodes.map(footprint)));
  addCopies(editor, "Paste", nodes, [Math.round(point[0] - x), Math.round(point[1] - y)]);
}

/** @param {Editor} editor */
export const duplicate = (editor) => addCopies(editor, "Duplicate", detachedSelection(editor), [24, 24]);

/**
 * Select the next node in stacking order, and bring it into view.
 * @type {(editor: Editor, step: 1 | -1, keepsOthers?: boolean) => void}
 */
export function selectNext(editor, step, keepsOthers = false) {
  const { scene, camera, selection } = editor;
  const all = [...scene.figures.values()].filter(({ isSketch }) => !isSketch).sort(byDepth);
  const last = [...selection].at(-1);
  const next = all.at((all.findIndex(({ node }) => node.id === last) + step) % all.length);
  if (!next) return;
  editor.select([...(keepsOthers ? selection : []), next.node.id]);
  if (!touches(camera.view, next.box) || sizeOf(next.box)[0] * camera.zoom < 8) editor.zoomToFit([next]);
}

/**
 * Undo or redo a step of one's own, or revert the commit at a revision.
 * @type {(editor: Editor, kind: "undo" | "redo", revision?: number, partial?: boolean) => Promise<void>}
 */
export async function reverse(editor, kind, revision, partial) {
  const { doc } = editor;
  if (!editor.canEdit) return;
  if (doc.status !== "live") notify(`The ${kind} will happen when you are back online.`);
  try {
    await (kind === "undo" ? doc.undo(revision, { partial }) : doc.redo({ partial }));
  } catch (error) {
    if (error instanceof InvalidError && !error.path) notify(`There is nothing to ${kind}.`);
    else if (!(error instanceof UndoConflictError)) notifyError(`Could not ${kind}`, error);
    else {
      const rest = () => reverse(editor, kind, revision, true);
      notifyError(`Could not ${kind}`, error, [`${kind === "undo" ? "Undo" : "Redo"} the rest`, rest]);
    }
  }
}
