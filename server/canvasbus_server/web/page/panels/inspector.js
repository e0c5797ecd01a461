/** The bar for the selection: its styles, what can be done to it, and its link. */

import { html, icon, iconButton, setChildren, whenChanged } from "../dom.js";
import { changeSelected, deleteSelected, duplicate, reorder } from "../edit/actions.js";
import { withPayload } from "../edit/changes.js";
import { relabelled, typeInto } from "../edit/typing.js";
import { lookOf } from "../model/look.js";
import { isChosen, STYLE_GROUPS } from "./styles.js";

/** @import { CanvasNode } from "canvasbus" */
/** @import { Editor } from "../edit/editor.js" */
/** @import { Choice, Group } from "./styles.js" */

const MAX_COMPARED = 200;

/** @param {Editor} editor */
export function inspector(editor) {
  const element = html("section", { class: "inspector", "aria-label": "Selection" });
  /** @type {Group | undefined} */
  let opened;
  const looks = () => editor.selected.slice(0, MAX_COMPARED).map(({ look }) => look);
  const isProtected = () => editor.selected.every(({ node }) => node.protected);

  /** @type {(group: Group, choice: Choice) => HTMLElement} */
  function choiceButton({ suits }, choice) {
    const { label, key, value, otherwise } = choice;
    const isOn = looks().every((look) => !suits(look) || isChosen(choice, look));
    /** @param {CanvasNode} node */
    function restyle(node) {
      const styled = withPayload(node, { [key]: (isOn && otherwise) || value });
      return key === "fontSize" ? relabelled(styled, lookOf(node).label) : styled;
    }
    const verb = ["fill", "stroke", "labelColor"].includes(key) ? "Recolour" : "Restyle";
    const suited = () => editor.selectedNodes.filter((node) => suits(lookOf(node)));
    const onclick = () => changeSelected(editor, verb, restyle, suited());
    return html("button", { "aria-label": label, title: label, "aria-pressed": String(isOn), onclick }, choice.face());
  }

  /** @param {Group} group */
  function groupButton(group) {
    const { title } = group;
    function onclick() {
      opened = opened === group ? undefined : group;
      paint();
    }
    const attributes = { "aria-label": title, title, "aria-expanded": String(opened === group), onclick };
    return html("button", attributes, group.face(looks().filter(group.suits)));
  }

  function controls() {
    const groups = STYLE_GROUPS.filter(({ suits }) => looks().some(suits));
    const [group, wanted] = [groups.find((one) => one === opened), !isProtected()];
    const protect = () =>
      changeSelected(editor, wanted ? "Protect" : "Unprotect", (node) => ({ ...node, protected: wanted }));
    const bar = html(
      "div",
      { class: "island" },
      ...groups.map(groupButton),
      editor.selected.length === 1 && iconButton("edit", "Edit text", () => typeInto(editor, editor.selected[0].node)),
      html("hr"),
      iconButton("front", "Bring to front", () => reorder(editor, "front")),
      iconButton("back", "Send to back", () => reorder(editor, "back")),
      iconButton("duplicate", "Duplicate", () => duplicate(editor)),
      iconButton("shield", "Protect from agents", protect, { "aria-pressed": String(!wanted) }),
      iconButton("trash", "Delete", () => deleteSelected(editor)),
    );
    return [bar, group && html("div", { class: "island" }, ...group.choices.map((one) => choiceButton(group, one)))];
  }

  function paint() {
    const { selected, canEdit } = editor;
    const href = selected.length === 1 && selected[0].look.link;
    const link = { class: "island", href, target: "_blank", rel: "noopener noreferrer" };
    const hadFocus = element.contains(document.activeElement);
    if (!selected.length) opened = undefined;
    setChildren(element, [
      ...(canEdit && selected.length ? controls() : []),
      href && html("a", link, icon("link"), html("span", {}, href)),
    ]);
    if (hadFocus && !element.contains(document.activeElement)) editor.stage.focus();
  }

  const repaint = whenChanged(() => [editor.canEdit, isProtected(), ...looks()], paint);
  editor.onFrame(() => {
    element.classList.toggle("is-aside", editor.isDragging || editor.editingId !== undefined);
    if (!editor.isDragging) repaint();
  });
  return element;
}
