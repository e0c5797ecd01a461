/** Lines, freehand and connectors, with their arrowheads. */

import { svg } from "../dom.js";
import { distance, tidy } from "../model/geometry.js";
import { lengthOf, pointAlong } from "../model/route.js";

/** @import { Attributes } from "../dom.js" */
/** @import { Point } from "../model/geometry.js" */
/** @import { Figure } from "../model/scene.js" */

/** @type {Record<string, (size: number) => string>} Each has its tip at the origin and points right. */
const HEADS = {
  arrow: (size) => `M${-size} ${-size / 2}L0 0L${-size} ${size / 2}`,
  triangle: (size) => `M${-size} ${-size / 2.2}L0 0L${-size} ${size / 2.2}z`,
  diamond: (size) => `M0 0l${-size / 2} ${-size / 3}L${-size} 0l${size / 2} ${size / 3}z`,
  dot: (size) => `M0 0a${size / 3} ${size / 3} 0 1 0 0 0.01z`,
  bar: (size) => `M0 ${-size / 2}V${size / 2}`,
};

/** @type {(points: Point[]) => string} */
export const pathThrough = (points) => `M${points.map(([x, y]) => `${tidy(x)} ${tidy(y)}`).join("L")}`;

/** @type {(figure: Figure, paint: Attributes) => SVGElement[]} */
export function drawStroke({ look, trace, box }, paint) {
  const points = trace.map(([x, y]) => /** @type {Point} */ ([x - box.minX, y - box.minY]));
  const isClosed = look.form !== "connector" && distance(points[0], points[points.length - 1]) <= 10;
  const parts = [svg("path", { ...paint, d: pathThrough(points), fill: isClosed ? paint.fill : "none" })];
  /** @type {(kind: string, fromTip: Point[]) => void} */
  const addHead = (kind, fromTip) => {
    const size = Math.min(8 + look.strokeWidth * 2, lengthOf(points) / 2);
    const [[x, y], [backX, backY]] = [fromTip[0], pointAlong(fromTip, size)];
    const transform = `translate(${tidy(x)} ${tidy(y)}) rotate(${(Math.atan2(y - backY, x - backX) * 180) / Math.PI})`;
    const fill = kind === "arrow" ? "none" : paint.stroke;
    parts.push(svg("path", { ...paint, d: HEADS[kind](size), transform, fill, "stroke-dasharray": null }));
  };
  if (look.startArrow !== "none") addHead(look.startArrow, points);
  if (look.endArrow !== "none") addHead(look.endArrow, points.toReversed());
  return parts;
}
