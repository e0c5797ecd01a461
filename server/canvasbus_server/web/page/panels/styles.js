/** The styles that can be given to a selection, in groups. */

import { html, icon } from "../dom.js";
import { color } from "../model/colors.js";
import { INK } from "../model/look.js";

/** @import { Color } from "../model/colors.js" */
/** @import { Look } from "../model/look.js" */

/**
 * @typedef {object} Choice
 * @property {string} label
 * @property {keyof Look} key In the payload, and in the look.
 * @property {string | number} value
 * @property {string} [otherwise] The value to go back to, for a choice that toggles.
 * @property {() => Element | string} face
 */

/**
 * @typedef {object} Group
 * @property {string} title
 * @property {(look: Look) => boolean} suits
 * @property {(looks: Look[]) => Element | string} face
 * @property {Choice[]} choices
 */

const FILLS = {
  none: "transparent",
  white: "#ffffff",
  yellow: "#fde68a",
  orange: "#fed7aa",
  pink: "#fbcfe8",
  violet: "#ddd6fe",
  blue: "#bfdbfe",
  green: "#bbf7d0",
};
const INKS = {
  black: INK,
  grey: "#687083",
  amber: "#b7791f",
  red: "#dc2626",
  pink: "#c026a3",
  violet: "#7c3aed",
  blue: "#2563eb",
  green: "#15803d",
};

/** @type {(kind: string, shade: Color) => HTMLElement} */
function swatch(kind, shade) {
  const element = html("span", { class: `swatch ${shade.alpha ? kind : "empty"}` });
  element.style.color = kind === "fill" ? shade.light : `light-dark(${shade.light}, ${shade.dark})`;
  return element;
}

/** @type {(title: string, key: "fill" | "stroke" | "labelColor", colors: Record<string, string>, suits: Group["suits"]) => Group} */
const colorGroup = (title, key, colors, suits) => ({
  title,
  suits,
  face: ([look]) => swatch(key, look[key]),
  choices: Object.entries(colors).map(([name, value]) => ({
    label: `${title}: ${name}`,
    key,
    value,
    face: () => swatch(key, color(value)),
  })),
});

/** @type {(title: string, key: keyof Look, values: Record<string, string | number>, face: (name: any) => Element | string) => Choice[]} */
const choices = (title, key, values, face) =>
  Object.entries(values).map(([name, value]) => ({ label: `${title}: ${name}`, key, value, face: () => face(name) }));

/** @type {Group["suits"]} */
const hasLine = ({ form }) => !["text", "image", "note"].includes(form);

/** @type {Group[]} */
export const STYLE_GROUPS = [
  colorGroup("Fill", "fill", FILLS, ({ isStroke, form }) => !isStroke && form !== "text" && form !== "image"),
  colorGroup("Stroke", "stroke", INKS, hasLine),
  colorGroup("Text colour", "labelColor", INKS, ({ form }) => form === "text"),
  {
    title: "Line",
    suits: hasLine,
    face: () => icon("lines"),
    choices: [
      ...choices("Line", "strokeWidth", { thin: 1, medium: 2, thick: 4 }, (name) =>
        html("span", { class: `weight ${name}` }),
      ),
      ...choices("Line", "strokeStyle", { solid: "solid", dashed: "dashed", dotted: "dotted" }, icon),
    ],
  },
  {
    title: "Arrowheads",
    suits: ({ form }) => form === "connector" || form === "line",
    face: () => icon("endArrow"),
    choices: [
      { label: "At the start", key: "startArrow", value: "arrow", otherwise: "none", face: () => icon("startArrow") },
      { label: "At the end", key: "endArrow", value: "arrow", otherwise: "none", face: () => icon("endArrow") },
    ],
  },
  {
    title: "Text style",
    suits: ({ label }) => label !== "",
    face: () => "Aa",
    choices: [
      ...choices("Text size", "fontSize", { S: 13, M: 16, L: 24, XL: 36 }, (name) => name),
      ...choices("Align", "textAlign", { left: "left", center: "center", right: "right" }, icon),
    ],
  },
];

/** @type {(choice: Choice, look: Look) => boolean} */
export function isChosen({ key, value }, look) {
  const has = /** @type {any} */ (look[key]);
  return has.light ? has.light === color(String(value)).light : has === value;
}
