/** The list of shortcuts. */

import { html, iconButton } from "../dom.js";
import { TOOLS } from "../edit/tools.js";

const MOD = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

const SECTIONS = {
  Tools: [
    ...Object.values(TOOLS).map(({ name, key }) => [name, key.toUpperCase()]),
    ["Image", "I"],
    ["Use the tool without a pointer", "Enter"],
  ],
  Edit: [
    ["Undo", `${MOD} Z`],
    ["Redo", `${MOD} Shift Z`],
    ["Copy, cut, paste", `${MOD} C X V`],
    ["Duplicate", `${MOD} D`],
    ["Delete", "Delete"],
    ["Edit text", "Enter"],
    ["Finish text, or cancel", "Esc"],
    ["Move", "Arrows"],
    ["Resize", "Alt Arrows"],
    ["Rotate", ", ."],
    ["To back, to front", "[ ]"],
  ],
  "Select and view": [
    ["Select all", `${MOD} A`],
    ["Select the first item", "Enter"],
    ["Select the next item", "Tab"],
    ["Add the next item", "Shift Enter"],
    ["Pan", "Space Drag"],
    ["Zoom", `${MOD} Scroll`],
    ["Zoom in, out", "+ -"],
    ["Zoom to 100%", "0"],
    ["Zoom to fit", "1"],
    ["Zoom to the selection", "2"],
  ],
};

export function showShortcuts() {
  const sections = Object.entries(SECTIONS).map(([title, rows]) => {
    const entries = rows.flatMap(([action, keys]) => [
      html("dt", {}, action),
      html("dd", {}, ...keys.split(" ").map((key) => html("kbd", {}, key))),
    ]);
    return html("section", {}, html("h3", {}, title), html("dl", {}, ...entries));
  });
  /** @type {HTMLDialogElement} */
  const dialog = html(
    "dialog",
    { class: "shortcuts", "aria-label": "Keyboard shortcuts", closedby: "any", onclose: () => dialog.remove() },
    html(
      "header",
      {},
      html("h2", {}, "Keyboard shortcuts"),
      iconButton("close", "Close", () => dialog.close()),
    ),
    html("div", {}, ...sections),
  );
  document.body.appendChild(dialog).showModal();
}
