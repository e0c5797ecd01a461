/** Import, export, the theme and help. */

import { html, icon, iconButton } from "../dom.js";
import { chooseFiles, exportBoard } from "../edit/files.js";
import { theme } from "../theme.js";
import { showShortcuts } from "./shortcuts.js";

/** @import { IconName } from "../dom.js" */
/** @import { Editor } from "../edit/editor.js" */

/** @param {Editor} editor */
export function menu(editor) {
  /** @type {(name: IconName, label: string, action: () => unknown) => HTMLElement} */
  function item(name, label, action) {
    function onclick() {
      list.hidePopover();
      action();
    }
    return html("button", { onclick }, icon(name), label);
  }
  const importItem = item("upload", "Import a file…", () => chooseFiles(editor));
  const list = html(
    "div",
    { class: "island menu", id: "menu", popover: true },
    importItem,
    item("download", "Export as SVG", () => exportBoard(editor, "svg")),
    item("download", "Export for Excalidraw", () => exportBoard(editor, "excalidraw")),
    item("download", "Export as JSON Canvas", () => exportBoard(editor, "jsoncanvas")),
    item("download", "Export as canvasbus JSON", () => exportBoard(editor, "json")),
    html("hr"),
    item("theme", "Switch theme", theme.toggle),
    item("keyboard", "Keyboard shortcuts", showShortcuts),
  );
  return [iconButton("menu", "Menu", () => (importItem.hidden = !editor.canEdit), { popovertarget: "menu" }), list];
}
