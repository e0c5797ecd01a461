/** The tools, and the controls for zoom and undo. */

import { html, iconButton, setText, whenChanged } from "../dom.js";
import { reverse } from "../edit/actions.js";
import { addWithoutPointer } from "../edit/creating.js";
import { chooseImage } from "../edit/files.js";
import { chooseTool, makesNodes, TOOL_IDS, TOOLS } from "../edit/tools.js";

/** @import { Editor } from "../edit/editor.js" */

/** @param {Editor} editor */
export function toolbar(editor) {
  const buttons = TOOL_IDS.map((tool) => {
    const { name, key } = TOOLS[tool];
    /** @param {MouseEvent} [event] */
    const choose = (event) => {
      chooseTool(editor, tool);
      editor.stage.focus();
      // Pressed by keyboard, there is no pointer to place the node with.
      if (event?.detail === 0 && makesNodes(tool)) addWithoutPointer(editor);
    };
    return iconButton(tool, name, choose, { title: `${name} (${key.toUpperCase()})`, "aria-keyshortcuts": key });
  });
  const image = iconButton("image", "Image", () => chooseImage(editor), { title: "Image (I)" });
  editor.onFrame(
    whenChanged(
      () => [editor.tool, editor.canEdit, editor.isSpaceHeld],
      () => {
        buttons.forEach((button, at) => {
          button.ariaPressed = String(TOOL_IDS[at] === editor.tool);
          button.hidden = makesNodes(TOOL_IDS[at]) && !editor.canEdit;
        });
        image.hidden = !editor.canEdit;
        editor.stage.dataset.tool = editor.isSpaceHeld ? "hand" : editor.tool;
      },
    ),
  );
  return html("div", { class: "island tools", role: "group", "aria-label": "Tools" }, ...buttons, image);
}

/** @param {Editor} editor */
export function zoomControls(editor) {
  const { camera } = editor;
  const onclick = () => camera.zoomBy(1 / camera.zoom);
  const level = html("button", { class: "level", "aria-label": "Reset zoom", title: "Reset zoom (0)", onclick });
  editor.onFrame(() => setText(level, camera.zoom < 0.01 ? "<1%" : `${Math.round(camera.zoom * 100)}%`));
  return html(
    "div",
    { class: "island zoom", role: "group", "aria-label": "Zoom" },
    iconButton("minus", "Zoom out", () => camera.zoomBy(0.8), { class: "roomy-only" }),
    level,
    iconButton("plus", "Zoom in", () => camera.zoomBy(1.25), { class: "roomy-only" }),
    iconButton("fit", "Zoom to fit", () => editor.zoomToFit(), { title: "Zoom to fit (1)" }),
  );
}

/** @param {Editor} editor */
export function undoControls(editor) {
  const element = html(
    "div",
    { class: "island undo" },
    iconButton("undo", "Undo", () => reverse(editor, "undo")),
    iconButton("redo", "Redo", () => reverse(editor, "redo")),
  );
  editor.onFrame(() => element.toggleAttribute("hidden", !editor.canEdit));
  return element;
}
