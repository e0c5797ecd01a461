/** Copy, cut and paste, through the system's clipboard, so they work between tabs and boards. */

import { stamp } from "canvasbus";
import { centreOf, isBounds } from "../model/geometry.js";
import { deleteSelected, detachedSelection, pasteAt } from "./actions.js";
import { commitNew } from "./changes.js";
import { addFiles } from "./files.js";
import { isField } from "./keyboard.js";
import { newNode } from "./tools.js";
import { relabelled } from "./typing.js";

/** @import { CanvasNode } from "canvasbus" */
/** @import { Editor } from "./editor.js" */

const FORMAT = "canvasbus/nodes;v=1";

/** @param {Editor} editor */
export function mountClipboard(editor) {
  /** @param {ClipboardEvent} event */
  function copy(event) {
    if (isField(event.target) || !editor.selected.length || getSelection()?.toString()) return;
    event.preventDefault();
    event.clipboardData?.setData("text/plain", JSON.stringify({ format: FORMAT, nodes: detachedSelection(editor) }));
    if (event.type === "cut" && editor.canEdit) deleteSelected(editor);
  }

  /** @param {ClipboardEvent} event */
  function paste(event) {
    if (isField(event.target) || !editor.canEdit || !event.clipboardData) return;
    event.preventDefault();
    const point = editor.cursor ?? centreOf(editor.camera.view);
    const [files, text] = [[...event.clipboardData.files], event.clipboardData.getData("text/plain")];
    const nodes = copiedNodes(text);
    if (files.length) void addFiles(editor, files, point);
    else if (nodes.length) pasteAt(editor, nodes, point);
    else if (text.trim()) commitNew(editor, "Paste", [relabelled(newNode(editor, "text", point), text.trim())]);
  }

  document.addEventListener("copy", copy);
  document.addEventListener("cut", copy);
  document.addEventListener("paste", paste);
}

/** @type {(text: string) => CanvasNode[]} */
function copiedNodes(text) {
  try {
    const { format, nodes } = JSON.parse(text);
    const isWhole =
      format === FORMAT && nodes.every((/** @type {any} */ node) => isBounds(node.bounds) && node.payload);
    return isWhole ? nodes.map((/** @type {CanvasNode} */ node) => stamp(node, "copy")) : [];
  } catch {
    return [];
  }
}
