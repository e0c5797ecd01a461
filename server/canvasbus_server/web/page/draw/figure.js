/** One figure as SVG. It uses attributes alone, so the same elements serve the page and an exported file. */

import { svg } from "../dom.js";
import { sizeOf } from "../model/geometry.js";
import { drawLabel } from "./label.js";
import { drawStroke } from "./strokes.js";

/** @import { Attributes } from "../dom.js" */
/** @import { Color } from "../model/colors.js" */
/** @import { Point } from "../model/geometry.js" */
/** @import { Look } from "../model/look.js" */
/** @import { Figure } from "../model/scene.js" */

/**
 * @typedef {object} Style
 * @property {boolean} isDark
 * @property {boolean} hasLabel
 * @property {(asset: string) => string | undefined} imageOf
 * @property {number} [strokeWidth] In place of the figure's own.
 */

export const PAPER = { light: "#f7f7f9", dark: "#17181d" };
let patterns = 0;

/** @type {(color: Color, look: Look, isDark: boolean) => string} */
export const toneOf = (color, look, isDark) =>
  !color.alpha ? "none" : isDark && !look.keepsColors ? color.dark : color.light;

/**
 * The transform that puts a drawn figure on the board. SVG has few digits, so it counts from a nearby origin.
 * @type {(figure: Figure, origin: Point) => string}
 */
export function placement({ node, look, box }, [x, y]) {
  const { minX, minY } = look.isStroke ? box : node.bounds;
  const shift = `translate(${minX - x} ${minY - y})`;
  if (look.isStroke || !node.rotation) return shift;
  const [width, height] = sizeOf(node.bounds);
  return `${shift} rotate(${((node.rotation * 180) / Math.PI) % 360} ${width / 2} ${height / 2})`;
}

/**
 * The figure's parts, from its own top left.
 * @type {(figure: Figure, style: Style) => SVGElement[]}
 */
export function drawFigure(figure, style) {
  const { look } = figure;
  const tone = (/** @type {Color} */ color) => toneOf(color, look, style.isDark);
  const width = style.strokeWidth ?? look.strokeWidth;
  const dashes = { dashed: `${4 + width * 2} ${4 + width * 2.5}`, dotted: `0.1 ${3 + width * 2}` }[look.strokeStyle];
  /** @type {Attributes} */
  const paint = {
    fill: tone(look.fill),
    stroke: tone(look.stroke),
    "stroke-width": width,
    "stroke-dasharray": dashes,
    "stroke-linecap": "round",
    "stroke-linejoin": "round",
  };
  const parts = [];
  if (look.isHatched && look.fill.alpha) {
    parts.push(hatching(`hatch-${++patterns}`, paint.fill));
    paint.fill = `url(#hatch-${patterns})`;
  }
  parts.push(...(look.isStroke ? drawStroke(figure, paint) : drawShape(figure, paint, style)));
  if (look.label && style.hasLabel) {
    parts.push(drawLabel(figure, tone(look.labelColor), style.isDark ? PAPER.dark : PAPER.light));
  }
  return look.opacity < 1 ? [svg("g", { opacity: look.opacity }, ...parts)] : parts;
}

/** @type {(id: string, color: string) => SVGElement} */
const hatching = (id, color) =>
  svg(
    "pattern",
    { id, width: 7, height: 7, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    svg("rect", { width: 7, height: 7, fill: color, opacity: 0.12 }),
    svg("rect", { width: 1.25, height: 7, fill: color, opacity: 0.6 }),
  );

/** @type {(figure: Figure, paint: Attributes, style: Style) => SVGElement[]} */
function drawShape({ node, look }, paint, { isDark, imageOf }) {
  const [width, height] = sizeOf(node.bounds);
  const [x, y] = [width / 2, height / 2];
  const rx = look.isRounded ? Math.min(look.form === "rectangle" ? 20 : 10, x / 2, y / 2) : undefined;
  switch (look.form) {
    case "ellipse":
      return [svg("ellipse", { ...paint, cx: x, cy: y, rx: x, ry: y })];
    case "diamond":
      return [svg("path", { ...paint, d: `M${x} 0L${width} ${y}L${x} ${height}L0 ${y}z` })];
    case "text":
      return [svg("rect", { width, height, fill: "none" })];
    case "frame":
      return [svg("rect", { ...paint, width, height, rx, "fill-opacity": isDark ? 0.35 : 0.6 })];
    case "note":
      return [
        svg("rect", { width, height, y: 2, rx: 4, fill: "#000", opacity: 0.1 * look.fill.alpha }),
        svg("rect", { ...paint, width, height, rx: 4 }),
      ];
    case "image": {
      const href = imageOf(look.asset);
      if (!href) return [svg("rect", { width, height, rx: 4, fill: "#888", opacity: 0.18 })];
      // Dark lines on a transparent picture would be lost on the dark board.
      const backing = isDark ? [svg("rect", { width, height, rx: 3, fill: "#e4e5ea" })] : [];
      return [...backing, svg("image", { width, height, href, preserveAspectRatio: "none" })];
    }
    default:
      return [svg("rect", { ...paint, width, height, rx })];
  }
}
