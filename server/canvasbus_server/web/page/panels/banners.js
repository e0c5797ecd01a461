/** Words over the board: the preview's bar, the hint on an empty board, and what a screen reader is told. */

import { docPath } from "canvasbus";
import { html, setChildren, setText, textButton, whenChanged } from "../dom.js";
import { describe } from "../edit/changes.js";
import { notify, notifyError } from "./notices.js";

/** @import { Editor } from "../edit/editor.js" */

/** @param {Editor} editor */
export function previewBar(editor) {
  const { doc } = editor;
  const element = html("div", { class: "island preview-bar", role: "region", "aria-label": "Preview", hidden: true });

  /** @type {(preview: NonNullable<Editor["preview"]>, actionId: string) => Promise<void>} */
  async function restore({ title, restore: target }, actionId) {
    try {
      await editor.track(doc.http.call("POST", docPath(doc.id, "/restore"), { actionId, ...target }));
      editor.showPast(undefined);
      notify(`Restored ${title}. Undo brings back what was there.`);
    } catch (error) {
      notifyError(`Could not restore ${title}`, error);
    }
  }

  function paint() {
    const [{ preview }, actionId] = [editor, doc.newActionId()];
    element.hidden = !preview;
    if (!preview) return;
    setChildren(element, [
      html("span", {}, `Viewing ${preview.title}`),
      editor.isWriter && textButton("Restore", () => restore(preview, actionId), { class: "primary" }),
      textButton("Back to live", () => editor.showPast(undefined)),
    ]);
  }
  editor.onFrame(whenChanged(() => [editor.preview], paint));
  return element;
}

/** @param {Editor} editor */
export function emptyHint(editor) {
  const element = html(
    "div",
    { class: "empty-board", hidden: true },
    html("h2", {}, "An empty board"),
    html(
      "p",
      {},
      "Double-click to add a note, pick a tool below, or drop an Excalidraw file, a JSON Canvas or an image.",
    ),
  );
  editor.onFrame(() =>
    element.toggleAttribute(
      "hidden",
      editor.scene.figures.size > 0 || !editor.canEdit || editor.editingId !== undefined,
    ),
  );
  return element;
}

/** @param {Editor} editor */
export function announcer(editor) {
  const element = html("div", { class: "unseen", "aria-live": "polite" });
  const announce = () => setText(element, editor.selected.length ? `Selected ${describe(editor.selectedNodes)}` : "");
  editor.onFrame(whenChanged(() => [editor.selection], announce));
  return element;
}
