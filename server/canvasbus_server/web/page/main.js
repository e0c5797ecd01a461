/** Joins the document and puts the page together. */

import { Access } from "./access.js";
import { html } from "./dom.js";
import { mountBoard } from "./draw/board.js";
import { mountPeers } from "./draw/peers.js";
import { mountPlans } from "./draw/plans.js";
import { mountSelection } from "./draw/selection.js";
import { mountClipboard } from "./edit/clipboard.js";
import { Editor } from "./edit/editor.js";
import { mountDropping } from "./edit/files.js";
import { mountKeyboard } from "./edit/keyboard.js";
import { Pointer } from "./edit/pointer.js";
import { mountPresence } from "./edit/presence.js";
import { Jobs } from "./model/jobs.js";
import { agentPanel } from "./panels/agent.js";
import { announcer, emptyHint, previewBar } from "./panels/banners.js";
import { join } from "./panels/gate.js";
import { historyPanel } from "./panels/history.js";
import { inspector } from "./panels/inspector.js";
import { menu } from "./panels/menu.js";
import { notices } from "./panels/notices.js";
import { people } from "./panels/people.js";
import { saveStatus } from "./panels/status.js";
import { toolbar, undoControls, zoomControls } from "./panels/toolbar.js";
import { theme } from "./theme.js";

const loading = document.body.appendChild(html("p", { class: "loading" }, "Opening the board…"));
const doc = await join(new Access());
document.title = `${doc.id} · canvasbus`;

const stage = html("div", {
  class: "stage",
  tabindex: 0,
  role: "application",
  "aria-label": "Board",
  "aria-description": "Press Enter to select an item, Tab for the next, and the question mark for all shortcuts.",
});
export const editor = new Editor(doc, stage);
const jobs = new Jobs(doc, () => editor.invalidate());
theme.onChange = () => editor.invalidate();

mountBoard(editor);
mountPlans(editor, jobs);
mountSelection(editor);
mountPeers(editor);
mountPresence(editor);
mountKeyboard(editor, new Pointer(editor));
mountClipboard(editor);
mountDropping(editor);

const panels = [historyPanel(editor), agentPanel(editor, jobs)];
loading.replaceWith(
  html(
    "main",
    {},
    html(
      "header",
      { class: "top" },
      html("div", { class: "island title" }, ...menu(editor), html("h1", {}, doc.id), saveStatus(editor)),
      html("div", { class: "island" }, people(editor), ...panels.map(({ button }) => button)),
    ),
    stage,
    emptyHint(editor),
    previewBar(editor),
    html(
      "footer",
      { class: "bottom" },
      inspector(editor),
      toolbar(editor),
      zoomControls(editor),
      undoControls(editor),
      notices,
    ),
    announcer(editor),
  ),
  ...panels.map(({ element }) => element),
);

const { camera } = editor;
let fitted = camera.key;
function onResize() {
  // Until the person moves the view or starts work, it stays fitted as panels open and the window changes.
  const isUntouched = camera.key === fitted && !editor.cursor && !editor.selection.size;
  camera.resize(stage.clientWidth, stage.clientHeight);
  if (!isUntouched) return;
  editor.zoomToFit();
  fitted = camera.key;
}
new ResizeObserver(onResize).observe(stage);
onResize();
stage.focus();
