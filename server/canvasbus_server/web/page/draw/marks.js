/** Outlines and name tags. They are drawn in screen pixels, so they keep their size at any zoom. */

import { enclose, touches } from "canvasbus";
import { html, svg } from "../dom.js";
import { grown, pointAt } from "../model/geometry.js";
import { pathThrough } from "./strokes.js";

/** @import { Attributes } from "../dom.js" */
/** @import { Camera } from "../model/camera.js" */
/** @import { Placement, Point } from "../model/geometry.js" */
/** @import { Figure } from "../model/scene.js" */

const MAX_OUTLINED = 500;
/** @type {Point[]} */
const CORNERS = [
  [0, 0],
  [1, 0],
  [1, 1],
  [0, 1],
];

/** @type {(placement: Placement, camera: Camera, gap?: number) => string} */
export function boxPath({ bounds, rotation }, camera, gap = 0) {
  const outer = { bounds: grown(bounds, gap / camera.zoom), rotation };
  return `${pathThrough(CORNERS.map((corner) => camera.toScreen(pointAt(outer, corner))))}z`;
}

/**
 * One path around each of the figures, or around them all if they are many.
 * @type {(figures: Figure[], camera: Camera, attributes: Attributes, gap?: number) => SVGElement}
 */
export function outlines(figures, camera, attributes, gap = 0) {
  const { view } = camera;
  const seen = figures.filter(({ box }) => touches(box, view));
  /** @param {Figure} figure */
  const outline = ({ node, look, trace }) =>
    look.isStroke ? pathThrough(trace.map((point) => camera.toScreen(point))) : boxPath(node, camera, gap);
  const whole = () => boxPath({ bounds: enclose(seen.map(({ box }) => box)), rotation: 0 }, camera, gap);
  return svg("path", { ...attributes, d: seen.length > MAX_OUTLINED ? whole() : seen.map(outline).join("") });
}

/** @type {(element: HTMLElement, point: Point) => HTMLElement} */
export function placed(element, [x, y]) {
  element.style.transform = `translate(${x}px, ${y}px)`;
  return element;
}

/** @type {(text: string, kind: string) => HTMLElement} */
export const tag = (text, kind) => html("span", { class: `tag ${kind}` }, text);
