/** A payload is anyone's input. This is the one place that reads it: every value comes out checked or defaulted. */

import { color, readColor } from "./colors.js";
import { clamp, isPoint } from "./geometry.js";

/** @import { CanvasNode, Payload } from "canvasbus" */
/** @import { Point } from "./geometry.js" */
/** @typedef {ReturnType<typeof readLook>} Look */

export const INK = "#1f2430";
const SHAPE = { fill: "transparent", stroke: INK, strokeWidth: 2 };
const BARE = { ...SHAPE, stroke: "transparent" };
const DEFAULTS = {
  card: { fill: "#ffffff", stroke: "#c9cdd6", strokeWidth: 1.25 },
  note: { ...BARE, fill: "#fde68a" },
  rectangle: SHAPE,
  ellipse: SHAPE,
  diamond: SHAPE,
  text: BARE,
  image: BARE,
  frame: { ...SHAPE, stroke: "#a4aab8", strokeWidth: 1.5 },
  freehand: SHAPE,
  line: SHAPE,
  connector: { ...SHAPE, stroke: "#687083" },
};
const FORMS = /** @type {(keyof typeof DEFAULTS)[]} */ (Object.keys(DEFAULTS));
const HEADS = ["none", "arrow", "triangle", "dot", "diamond", "bar"];
/** @type {Map<unknown, Point>} */
const SIDES = new Map([
  ["top", [0.5, 0]],
  ["right", [1, 0.5]],
  ["bottom", [0.5, 1]],
  ["left", [0, 0.5]],
]);
/** @type {WeakMap<Payload, Look>} */
const looks = new WeakMap();

/** @type {<T>(value: any, allowed: readonly T[], otherwise: T) => T} */
const oneOf = (value, allowed, otherwise) => (allowed.includes(value) ? value : otherwise);
/** @type {(value: unknown, low: number, high: number, otherwise: number) => number} */
const within = (value, low, high, otherwise) => (typeof value === "number" ? clamp(value, low, high) : otherwise);
/** @type {(value: unknown) => string} */
const textOf = (value) => (typeof value === "string" || typeof value === "number" ? String(value) : "");

/**
 * A move keeps the payload, so it keeps the look.
 * @param {CanvasNode} node
 */
export function lookOf({ kind, payload }) {
  let look = looks.get(payload);
  if (look?.kind !== kind) looks.set(payload, (look = readLook(kind, payload)));
  return look;
}

/**
 * @param {string} kind
 * @param {Payload} payload
 */
function readLook(kind, payload) {
  const form = oneOf(kind, FORMS, "card");
  const defaults = DEFAULTS[form];
  const fill = readColor(payload.fill) ?? color(defaults.fill);
  const isHatched = payload.fillStyle === "hatched";
  const isStroke = form === "connector" || form === "line" || form === "freehand";
  const isMarkdown = payload.markdown === true;
  const isProse = form === "text" || isMarkdown;
  const isOnDeep = fill.isDeep && !isHatched && !isStroke && form !== "text" && form !== "frame";
  const ownInk = form === "text" ? readColor(payload.stroke) : undefined;
  return {
    kind,
    form,
    isStroke,
    fill,
    isHatched,
    // Sticky notes and coloured cards are the same in both themes.
    keepsColors: fill.alpha === 1 && !isHatched && (form === "note" || (form === "card" && fill.isVivid)),
    stroke: readColor(payload.stroke) ?? color(defaults.stroke),
    strokeWidth: within(payload.strokeWidth, 0, 200, defaults.strokeWidth),
    strokeStyle: oneOf(payload.strokeStyle, ["dashed", "dotted"], "solid"),
    opacity: within(payload.opacity, 0, 1, 1),
    isRounded: Boolean(payload.rounded ?? (form === "card" || form === "frame")),
    label: textOf(payload.label),
    labelColor: readColor(payload.labelColor) ?? ownInk ?? color(isOnDeep ? "#ffffff" : INK),
    isMarkdown,
    fontSize: within(payload.fontSize, 1, 2000, form === "text" ? 20 : isStroke ? 14 : 16),
    fontFamily: oneOf(payload.fontFamily, /** @type {const} */ (["sans", "hand", "mono"]), "sans"),
    textAlign: oneOf(payload.textAlign, ["left", "center", "right"], isProse ? "left" : "center"),
    verticalAlign: oneOf(payload.verticalAlign, ["top", "middle", "bottom"], isProse ? "top" : "middle"),
    points: isStroke && Array.isArray(payload.points) ? payload.points.filter(isPoint) : [],
    ends: form === "connector" ? [readEnd(payload, "from"), readEnd(payload, "to")] : [],
    startArrow: oneOf(payload.startArrow, HEADS, "none"),
    endArrow: oneOf(payload.endArrow, HEADS, form === "connector" ? "arrow" : "none"),
    asset: textOf(payload.asset),
    link: safeLink(payload.link),
  };
}

/**
 * @param {Payload} payload
 * @param {"from" | "to"} name
 */
function readEnd(payload, name) {
  const [side, anchor] = [SIDES.get(payload[`${name}Side`]), payload[`${name}Anchor`]];
  return { name, id: textOf(payload[name]), side, anchor: side ?? (isPoint(anchor) ? anchor : undefined) };
}

/** @param {unknown} link */
function safeLink(link) {
  const url = typeof link === "string" && URL.canParse(link) ? new URL(link) : undefined;
  return url && ["http:", "https:", "mailto:"].includes(url.protocol) ? url.href : undefined;
}
