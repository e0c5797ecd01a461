/** Builders for elements. Children that are strings become text, so nothing here can make markup. */

import { ICONS } from "./icons.js";

/** @typedef {Record<string, any>} Attributes `on...` keys are listeners; null, undefined and false are left out. */
/** @typedef {Node | string | false | null | undefined} Child */

/** @type {<E extends Element>(element: E, attributes: Attributes, children?: Child[]) => E} */
export function fill(element, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) element.removeAttribute(name);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @type {(element: Element, children: Child[]) => void} */
export function setChildren(element, children) {
  // A rebuilt control takes the focus of the one that it replaces.
  const focused = element.contains(document.activeElement) && document.activeElement?.getAttribute("aria-label");
  element.replaceChildren();
  fill(element, {}, children);
  if (focused) /** @type {HTMLElement} */ (element.querySelector(`[aria-label="${CSS.escape(focused)}"]`))?.focus();
}

/** @type {(element: Element, text: string) => void} */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, attributes?: Attributes, ...children: Child[]) => HTMLElementTagNameMap[K]} */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {<K extends keyof SVGElementTagNameMap>(tag: K, attributes?: Attributes, ...children: Child[]) => SVGElementTagNameMap[K]} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @typedef {keyof typeof ICONS} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

/** @type {(name: IconName, label: string, onclick: () => unknown, attributes?: Attributes) => HTMLButtonElement} */
export const iconButton = (name, label, onclick, attributes) =>
  html("button", { type: "button", "aria-label": label, title: label, onclick, ...attributes }, icon(name));

/** @type {(label: string, onclick: () => unknown, attributes?: Attributes) => HTMLButtonElement} */
export const textButton = (label, onclick, attributes) =>
  html("button", { type: "button", class: "outlined", "aria-label": label, onclick, ...attributes }, label);

/**
 * A function that runs `action` only when one of the values has changed since the last time.
 * @type {(values: () => unknown[], action: () => void) => () => void}
 */
export function whenChanged(values, action) {
  /** @type {unknown[] | undefined} */
  let last;
  return () => {
    const now = values();
    if (last?.length === now.length && now.every((value, at) => value === last?.[at])) return;
    last = now;
    action();
  };
}

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
