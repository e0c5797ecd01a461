/** What each key does. panels/shortcuts.js lists them for people. */

import { showShortcuts } from "../panels/shortcuts.js";
import { deleteSelected, duplicate, grow, nudge, reorder, reverse, selectNext, turn } from "./actions.js";
import { addWithoutPointer } from "./creating.js";
import { chooseImage } from "./files.js";
import { chooseTool, makesNodes, TOOL_IDS, TOOLS } from "./tools.js";
import { typeInto } from "./typing.js";

/** @import { Editor } from "./editor.js" */
/** @import { Pointer } from "./pointer.js" */

const ZOOM_STEP = 1.25;
const ARROWS = new Map(Object.entries({ ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }));

/** @type {(target: EventTarget | null) => boolean} */
export const isField = (target) =>
  target instanceof Element && target.closest("input, textarea, select, dialog") !== null;

/** @param {KeyboardEvent} event */
function nameOf({ key, code, ctrlKey, metaKey, altKey, shiftKey }) {
  // Digits go by their place, and so do letters on a keyboard with another alphabet.
  const byPlace =
    /^Digit/.test(code) && shiftKey ? code.at(-1) : /^\p{L}$/u.test(key) && !/[a-z]/i.test(key) && code.at(-1);
  const name = (byPlace || key).toLowerCase();
  const isShifted = shiftKey && /^\w/.test(name);
  return `${(ctrlKey || metaKey) && !altKey ? "mod+" : ""}${isShifted ? "shift+" : ""}${name}`;
}

/** @type {(editor: Editor, pointer: Pointer) => void} */
export function mountKeyboard(editor, pointer) {
  const { camera, stage } = editor;
  /** @param {() => unknown} action */
  const onSelection = (action) => () => editor.canEdit && editor.selected.length && action();

  /** @type {Map<string, () => unknown>} */
  const anywhere = new Map();
  /** @type {(names: string, action: () => unknown) => void} */
  const bind = (names, action) => names.split(" ").forEach((name) => anywhere.set(name, action));
  for (const tool of TOOL_IDS) bind(TOOLS[tool].key, () => chooseTool(editor, tool));
  bind("i", () => editor.canEdit && chooseImage(editor));
  bind("mod+z", () => reverse(editor, "undo"));
  bind("mod+shift+z mod+y", () => reverse(editor, "redo"));
  bind("mod+a", () => editor.select(editor.preview ? [] : editor.doc.nodes.keys()));
  bind(
    "mod+d",
    onSelection(() => duplicate(editor)),
  );
  bind(
    "delete backspace",
    onSelection(() => deleteSelected(editor)),
  );
  bind(
    "] mod+]",
    onSelection(() => reorder(editor, "front")),
  );
  bind(
    "[ mod+[",
    onSelection(() => reorder(editor, "back")),
  );
  bind(
    ",",
    onSelection(() => turn(editor, -15)),
  );
  bind(
    ".",
    onSelection(() => turn(editor, 15)),
  );
  bind("+ = mod++ mod+=", () => camera.zoomBy(ZOOM_STEP));
  bind("- mod+-", () => camera.zoomBy(1 / ZOOM_STEP));
  bind("0 shift+0 mod+0", () => camera.zoomBy(1 / camera.zoom));
  bind("1 shift+1", () => editor.zoomToFit());
  bind("2 shift+2", () => editor.zoomToFit(editor.selected));
  bind("?", showShortcuts);
  bind("escape", () =>
    editor.preview ? editor.showPast(undefined) : editor.set({ tool: "select", selection: new Set() }),
  );

  /**
   * Keys that mean something else on a button.
   * @type {(event: KeyboardEvent) => (() => unknown) | undefined}
   */
  function onBoard({ key, shiftKey, altKey }) {
    const { selected, canEdit, tool } = editor;
    const arrow = ARROWS.get(key);
    if (arrow) {
      const [x, y] = arrow.map((unit) => unit * (shiftKey ? 10 : 1));
      if (!selected.length || !canEdit) return () => camera.pan([arrow[0] * -60, arrow[1] * -60]);
      return () => (altKey ? grow : nudge)(editor, [x, y]);
    }
    if (key === " ") return () => editor.set({ isSpaceHeld: true });
    // With nothing selected, Tab leaves the board as usual.
    if (key === "Tab" && selected.length) return () => selectNext(editor, shiftKey ? -1 : 1);
    if (key !== "Enter") return undefined;
    if (canEdit && makesNodes(tool)) return () => addWithoutPointer(editor);
    if (canEdit && selected.length === 1 && !shiftKey) return () => typeInto(editor, selected[0].node);
    return () => selectNext(editor, 1, shiftKey);
  }

  addEventListener("keydown", (event) => {
    if (isField(event.target) || event.isComposing || document.querySelector(":popover-open.menu")) return;
    if (pointer.isBusy) return event.key === "Escape" ? pointer.cancel() : undefined;
    const isOnBoard = event.target === stage || event.target === document.body;
    const action =
      (isOnBoard && onBoard(event)) || (!(event.altKey && /^\w$/.test(event.key)) && anywhere.get(nameOf(event)));
    if (!action) return;
    event.preventDefault();
    action();
  });
  addEventListener("keyup", ({ key }) => key === " " && editor.set({ isSpaceHeld: false }));
  addEventListener("blur", () => editor.set({ isSpaceHeld: false }));
}
