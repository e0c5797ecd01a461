/** Whether everything is saved, and the guard against leaving while it is not. */

import { counted, html, setText } from "../dom.js";
import { showClosed } from "./gate.js";
import { notify } from "./notices.js";

/** @import { Editor } from "../edit/editor.js" */

/** @type {(editor: Editor) => [state: string, text: string]} */
function stateOf({ doc, unfinished, isWriter, editingId }) {
  if (doc.status === "closed") return ["offline", "Disconnected"];
  if (doc.status !== "live")
    return ["offline", doc.unsaved ? `Offline · ${counted(doc.unsaved, "unsaved edit")}` : "Offline"];
  if (doc.unsaved || unfinished.size)
    return ["saving", editingId !== undefined && !doc.unsaved ? "Editing…" : "Saving…"];
  return isWriter ? ["saved", "Saved"] : ["viewing", "View only"];
}

/** @param {Editor} editor */
export function saveStatus(editor) {
  const { doc } = editor;
  const element = html("span", { class: "save-status", role: "status", "aria-label": "Save status" });
  function paint() {
    const [state, text] = stateOf(editor);
    if (element.dataset.state !== state) element.dataset.state = state;
    setText(element, text);
  }
  editor.onFrame(paint);
  // Not left to the next frame: "Saved" must never outlast the truth.
  doc.on("unsaved", paint);
  doc.on("status", () => doc.closedBy && showClosed(doc.closedBy));
  doc.on("reload", ({ reset }) => {
    const text = "This board's history was reset on the server, so recent edits may be missing. It has been reloaded.";
    if (reset) notify(text, { isError: true });
  });
  addEventListener("beforeunload", (event) => (doc.unsaved || editor.unfinished.size) && event.preventDefault());
  for (const change of ["online", "offline"]) addEventListener(change, () => doc.reconnect());
  return element;
}
