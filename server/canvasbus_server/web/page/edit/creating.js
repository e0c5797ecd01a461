/** What a press does with a tool that makes a node. */

import { around, centreOf, distance, grown, shifted, sizeOf } from "../model/geometry.js";
import { targetAt } from "../model/hit.js";
import { attached, rerouted, routeOf } from "../model/route.js";
import { commitNew } from "./changes.js";
import { withEndAt } from "./selecting.js";
import { newNode, TOOLS } from "./tools.js";
import { typeInto } from "./typing.js";

/** @import { CanvasNode } from "canvasbus" */
/** @import { Point } from "../model/geometry.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Gesture, Press } from "./pointer.js" */
/** @import { Tool } from "./tools.js" */

const PEN_STEP_PIXELS = 2.5;

/** @type {(editor: Editor, start: Press) => Gesture} */
export function pressToCreate(editor, start) {
  const { tool } = editor;
  let node = newNode(editor, tool, start.point);
  const shapers = { connector: connectorShaper, freehand: penShaper };
  const shape = (tool === "connector" || tool === "freehand" ? shapers[tool] : boxShaper)(editor, node, start);
  editor.select([]);
  return {
    drag(press) {
      node = shape(press);
      editor.showDrafts(new Map([[node.id, node]]));
    },
    release: () => add(editor, node),
    click() {
      if (tool === "freehand") add(editor, shape(start));
      else if (tool !== "connector") add(editor, node);
    },
  };
}

/** @typedef {(editor: Editor, node: CanvasNode, start: Press) => (press: Press) => CanvasNode} Shaper */

/** @type {Shaper} */
const boxShaper = (editor, node, start) => (press) => {
  const [[left, top], [right, bottom]] = [start.point.map(Math.round), press.point.map(Math.round)];
  const far = press.isShifted ? top + Math.abs(right - left) * Math.sign(bottom - top) : bottom;
  const bounds = around([
    [left, top],
    [right, far],
  ]);
  const [spareX, spareY] = sizeOf(bounds).map((length) => Math.max(0, 8 - length) / 2);
  return { ...node, bounds: grown(bounds, spareX, spareY) };
};

/** @type {Shaper} */
function connectorShaper(editor, node, start) {
  const begun = attached(node, "from", targetAt(editor.scene, start.point)?.node.id);
  return ({ point }) => withEndAt(editor, begun, [start.point, point], true, point);
}

/** @type {Shaper} */
function penShaper(editor, node, start) {
  const points = [start.point];
  return ({ trail }) => {
    for (const point of trail) {
      if (distance(point, points[points.length - 1]) * editor.camera.zoom >= PEN_STEP_PIXELS) points.push(point);
    }
    return rerouted(node, points);
  };
}

/** @type {(editor: Editor, node: CanvasNode) => void} */
function add(editor, node) {
  // Text exists only once it has words.
  if (node.kind !== "text") commitNew(editor, "Add", [node]);
  if (node.kind === "freehand") return editor.select([]);
  editor.set({ tool: "select" });
  if (TOOLS[/** @type {Tool} */ (node.kind)].isForWords) typeInto(editor, node);
}

/** @type {(editor: Editor, tool: Tool, point: Point) => void} */
export const addAt = (editor, tool, point) => add(editor, newNode(editor, tool, point));

/**
 * The keyboard's way to use a tool: in the middle of the view, or between two selected nodes.
 * @param {Editor} editor
 */
export function addWithoutPointer(editor) {
  const { tool, camera, scene, selected } = editor;
  const node = newNode(editor, tool, centreOf(camera.view));
  if (tool === "connector" && selected.length === 2) {
    const [from, to] = [...editor.selection].filter((id) => scene.figures.has(id));
    const joined = attached(attached(node, "from", from), "to", to);
    add(editor, rerouted(joined, routeOf(joined, scene.lookup)));
  } else if (TOOLS[tool].size) {
    /** @param {Point} point */
    const isTaken = (point) => scene.search(around([point])).some(({ box }) => distance(centreOf(box), point) < 1);
    while (isTaken(centreOf(node.bounds))) node.bounds = shifted(node.bounds, [28, 28]);
    add(editor, node);
  }
}
