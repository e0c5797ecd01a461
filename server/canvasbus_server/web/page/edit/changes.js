/** From nodes as they were and as they should be, to drafts and commands that name only what differs. */

import { counted } from "../dom.js";
import { lookOf } from "../model/look.js";

/** @import { CanvasNode, Command, Patch } from "canvasbus" */
/** @import { Editor } from "./editor.js" */
/** @typedef {[before: CanvasNode, after: CanvasNode]} Change */

/** @type {(a: unknown, b: unknown) => boolean} */
const differ = (a, b) => a !== b && JSON.stringify(a) !== JSON.stringify(b);

/** @type {(change: Change) => Patch} */
export function changedFields([before, after]) {
  const names = /** @type {const} */ (["bounds", "rotation", "zIndex", "payload", "protected"]);
  return Object.fromEntries(
    names.filter((name) => differ(before[name], after[name])).map((name) => [name, after[name]]),
  );
}

/** @type {(change: Change) => Command[]} */
export function updateFor([before, after]) {
  const patch = changedFields([before, after]);
  if (!patch.payload) return Object.keys(patch).length ? [{ type: "update", id: before.id, patch }] : [];
  const written = Object.entries(after.payload).filter(([key, value]) => differ(before.payload[key], value));
  const unset = Object.keys(before.payload).filter((key) => !Object.hasOwn(after.payload, key));
  patch.payload = Object.fromEntries(written);
  return [{ type: "update", id: before.id, patch, unset: unset.length ? unset : undefined }];
}

/** @type {(node: CanvasNode, payload: Record<string, unknown>) => CanvasNode} */
export const withPayload = (node, payload) => ({ ...node, payload: { ...node.payload, ...payload } });

/**
 * For history: `note “Ship it”`, or `3 items`.
 * @param {CanvasNode[]} nodes
 */
export function describe(nodes) {
  if (nodes.length !== 1) return counted(nodes.length, "item");
  const { form, label } = lookOf(nodes[0]);
  const words = [...label.slice(0, 200).trim().split("\n")[0]];
  const noun = form === "freehand" ? "drawing" : form;
  return words.length ? `${noun} “${words.slice(0, 32).join("")}${words.length > 32 ? "…" : ""}”` : noun;
}

/** @type {(editor: Editor, verb: string, changes: Change[]) => void} */
export function commitChanges(editor, verb, changes) {
  // One node that a colleague has just deleted should not undo the drag of all the others.
  const left = changes.filter(([{ id }]) => editor.doc.nodes.has(id));
  const kept = left.length ? left : changes;
  editor.commit(`${verb} ${describe(kept.map(([, after]) => after))}`, kept.flatMap(updateFor));
}

/** @type {(editor: Editor, verb: string, nodes: CanvasNode[]) => void} */
export function commitNew(editor, verb, nodes) {
  editor.commit(
    `${verb} ${describe(nodes)}`,
    nodes.map((node) => ({ type: "create", node })),
  );
  editor.select(
    nodes.map(({ id }) => id),
    { isIncidental: nodes.length === 1 },
  );
}
