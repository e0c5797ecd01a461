/** The tools, and the node that each one makes. */

import { newId } from "canvasbus";
import { centredOn } from "../model/geometry.js";

/** @import { CanvasNode } from "canvasbus" */
/** @import { Point } from "../model/geometry.js" */
/** @import { Editor } from "./editor.js" */
/** @typedef {"select" | "hand" | "note" | "card" | "rectangle" | "ellipse" | "diamond" | "text" | "frame" | "connector" | "freehand"} Tool */

/** @type {Record<Tool, { name: string, key: string, size?: Point, isForWords?: boolean }>} */
export const TOOLS = {
  select: { name: "Select", key: "v" },
  hand: { name: "Pan", key: "h" },
  note: { name: "Note", key: "n", size: [180, 180], isForWords: true },
  card: { name: "Card", key: "c", size: [220, 110], isForWords: true },
  rectangle: { name: "Rectangle", key: "r", size: [180, 110] },
  ellipse: { name: "Ellipse", key: "o", size: [160, 120] },
  diamond: { name: "Diamond", key: "d", size: [170, 130] },
  text: { name: "Text", key: "t", size: [24, 25], isForWords: true },
  connector: { name: "Connector", key: "a" },
  freehand: { name: "Pen", key: "p" },
  frame: { name: "Frame", key: "f", size: [520, 360] },
};
export const TOOL_IDS = /** @type {Tool[]} */ (Object.keys(TOOLS));

/** @type {(tool: Tool) => boolean} */
export const makesNodes = (tool) => tool !== "select" && tool !== "hand";

/** @type {(editor: Editor, tool: Tool) => void} */
export function chooseTool(editor, tool) {
  if (editor.canEdit || !makesNodes(tool)) editor.set({ tool, hovered: undefined });
}

/**
 * A node on top of all others.
 * @type {(editor: Editor, kind: Tool | "image", centre: Point, size?: Point) => CanvasNode}
 */
export function newNode(editor, kind, centre, size = (kind !== "image" && TOOLS[kind].size) || [0, 0]) {
  const bounds = centredOn([Math.round(centre[0]), Math.round(centre[1])], size);
  const payload = { freehand: { rounded: true, strokeWidth: 3 }, frame: { label: "Frame" } }[String(kind)] ?? {};
  return {
    id: newId(),
    kind,
    bounds,
    rotation: 0,
    zIndex: editor.scene.top + 1,
    payload,
    createdBy: editor.doc.me.user,
  };
}
