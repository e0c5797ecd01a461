/** The panels beside the board. One is open at a time. */

import { html, icon, iconButton } from "../dom.js";

/** @import { Child, IconName } from "../dom.js" */

export class Panel {
  /** @type {Panel[]} */
  static #all = [];
  onToggle = () => {};

  /**
   * @param {IconName} name
   * @param {string} title
   * @param {Child[]} content
   */
  constructor(name, title, ...content) {
    const close = () => {
      this.toggle(false);
      this.button.focus();
    };
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => event.key === "Escape" && !event.isComposing && close();
    const heading = html("header", {}, html("h2", {}, title), iconButton("close", "Close panel", close));
    this.element = html(
      "aside",
      { class: `panel ${name}`, "aria-label": title, hidden: true, onkeydown },
      heading,
      ...content,
    );
    this.button = html(
      "button",
      { class: "labelled", "aria-label": title, "aria-expanded": "false", onclick: () => this.toggle() },
      icon(name),
      html("span", { class: "roomy-only" }, title),
    );
    Panel.#all.push(this);
  }

  static get isAnyOpen() {
    return Panel.#all.some((panel) => panel.isOpen);
  }

  get isOpen() {
    return !this.element.hidden;
  }

  toggle(isWanted = !this.isOpen) {
    if (isWanted === this.isOpen) return;
    if (isWanted) for (const other of Panel.#all) other.toggle(false);
    this.element.hidden = !isWanted;
    this.button.ariaExpanded = String(isWanted);
    this.onToggle();
  }
}
