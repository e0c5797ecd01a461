/** Editing a label in place. It is a real textarea, so input methods, dictation and spelling all work. */

import { html } from "../dom.js";
import { toneOf } from "../draw/figure.js";
import { labelPlace } from "../draw/label.js";
import { FONTS, LINE_HEIGHT, typeset } from "../draw/typeset.js";
import { centredOn, centreOf, pointAt, shifted, sizeOf, turned } from "../model/geometry.js";
import { lookOf } from "../model/look.js";
import { figureOf } from "../model/scene.js";
import { notify } from "../panels/notices.js";
import { theme } from "../theme.js";
import { commitChanges, commitNew, withPayload } from "./changes.js";
import { newNode } from "./tools.js";

/** @import { CanvasNode } from "canvasbus" */
/** @import { Editor } from "./editor.js" */

const WIDEST_TEXT_EMS = 32;
const LEGIBLE_PIXELS = 10;

/**
 * The node with a new label. A text's box follows its words.
 * @type {(node: CanvasNode, label: string) => CanvasNode}
 */
export function relabelled(node, label) {
  const result = withPayload(node, { label });
  const look = lookOf(result);
  if (look.form !== "text") return result;
  const [width] = sizeOf(node.bounds);
  const setting = typeset(look, Math.max(width, look.fontSize * WIDEST_TEXT_EMS));
  const [across, down] = [Math.max(look.fontSize, Math.ceil(setting.width) + 2), setting.height];
  const corner = pointAt(node, [0, 0]);
  const centre = turned([corner[0] + across / 2, corner[1] + down / 2], corner, node.rotation);
  return { ...result, bounds: centredOn(centre, [across, down]) };
}

/**
 * @param {Editor} editor
 * @param {CanvasNode} first It is added to the document when it has words, if it is not there yet.
 */
export function typeInto(editor, first) {
  const { doc, camera, stage } = editor;
  const [{ id }, isNew] = [first, !doc.nodes.has(first.id)];
  const field = html("textarea", { class: "typing", "aria-label": "Label", dir: "auto", rows: 1 });
  field.value = lookOf(first).label;
  const original = field.value;
  const current = () => doc.nodes.get(id) ?? first;

  const legible = LEGIBLE_PIXELS / lookOf(first).fontSize;
  if (camera.zoom < legible) camera.zoomBy((legible * 1.4) / camera.zoom, camera.toScreen(centreOf(first.bounds)));

  function onInput() {
    editor.unfinished[field.value === original ? "delete" : "add"](field);
    editor.invalidate();
  }

  function follow() {
    place(field, editor, field.value === original ? current() : relabelled(current(), field.value));
  }

  function finish() {
    // Switching to another window keeps the field as the active element, and typing goes on afterwards.
    if (document.activeElement === field) return;
    stopFollowing();
    field.remove();
    editor.unfinished.delete(field);
    if (isNew) editor.showDrafts(new Map());
    editor.set({ editingId: undefined });
    if (field.value !== original) save(editor, current(), field.value, isNew);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const isDone = event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey));
    // Escape and Enter belong to the input method while it is composing.
    if (isDone && !event.isComposing && event.keyCode !== 229) stage.focus();
    event.stopPropagation();
  }

  const stopFollowing = editor.onFrame(follow);
  field.addEventListener("input", onInput);
  field.addEventListener("blur", finish);
  field.addEventListener("keydown", onKey);
  editor.select(isNew ? [] : [id], { isIncidental: true });
  editor.set({ editingId: id, hovered: undefined });
  stage.append(field);
  follow();
  field.focus({ preventScroll: true });
  field.select();
}

/** @type {(editor: Editor, node: CanvasNode, label: string, isNew: boolean) => void} */
function save(editor, node, label, isNew) {
  const isBlank = node.kind === "text" && !label.trim();
  if (isNew) {
    if (!isBlank) commitNew(editor, "Add", [relabelled(node, label)]);
  } else if (!editor.doc.nodes.has(node.id)) {
    const keep = () => commitNew(editor, "Add", [relabelled(newNode(editor, "note", centreOf(node.bounds)), label)]);
    notify("Your text was not saved: someone deleted that item.", {
      isError: true,
      action: ["Keep it as a note", keep],
    });
  } else if (isBlank) {
    editor.commit("Delete text", [{ type: "delete", id: node.id }]);
  } else {
    commitChanges(editor, "Edit", [[node, relabelled(node, label)]]);
  }
}

/** @type {(field: HTMLTextAreaElement, editor: Editor, node: CanvasNode) => void} */
function place(field, { camera, scene }, node) {
  const figure = figureOf(node, scene.lookup);
  const { look } = figure;
  const { room, across, down } = labelPlace(figure);
  const frame = look.isStroke ? figure.box : node.bounds;
  const [width, height] = sizeOf(room);
  const size = look.fontSize * typeset(look, width, height).scale;
  const slack = look.form === "text" ? size : 0;
  Object.assign(field.style, {
    width: `${width + slack}px`,
    height: "0",
    font: `${size}px/${LINE_HEIGHT} ${FONTS[look.fontFamily]}`,
    color: toneOf(look.labelColor, look, theme.isDark),
    textAlign: ["left", "center", "right"][across * 2],
  });
  const tall = Math.min(field.scrollHeight, Math.max(height, size * LINE_HEIGHT));
  const [centreX, centreY] = centreOf(frame);
  const { minX, minY } = shifted(room, [
    frame.minX - centreX - slack * across,
    frame.minY - centreY + (height - tall) * down,
  ]);
  const [x, y] = camera.toScreen([centreX, centreY]);
  const turn = `rotate(${look.isStroke ? 0 : node.rotation}rad)`;
  field.style.height = `${tall}px`;
  field.style.transform = `translate(${x}px, ${y}px) scale(${camera.zoom}) ${turn} translate(${minX}px, ${minY}px)`;
}
