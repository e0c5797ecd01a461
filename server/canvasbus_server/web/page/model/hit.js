/** Which nodes a pointer or a box means. It asks the scene, not the DOM, so it works at every level of detail. */

import { touches } from "canvasbus";
import { around, centreOf, contains, distance, distanceToSegment, grown } from "./geometry.js";
import { offsetFrom, outlineRatio, sizeOf } from "./geometry.js";
import { middleOf } from "./route.js";
import { byDepth } from "./scene.js";

/** @import { Bounds } from "canvasbus" */
/** @import { Point } from "./geometry.js" */
/** @import { Figure, Scene } from "./scene.js" */

const SLACK_PIXELS = 6;
const ROOMY_PIXELS = 320;

/** @type {(figure: Figure) => boolean} */
const isHollow = ({ look }) =>
  look.form === "frame" || (!look.fill.alpha && ["rectangle", "ellipse", "diamond"].includes(look.form));

/** @type {(figure: Figure) => number} */
const breadth = ({ node }) => Math.min(...sizeOf(node.bounds));

/** @type {(scene: Scene, area: Bounds) => Figure[]} */
const topFirst = (scene, area) =>
  scene
    .search(area)
    .filter((figure) => !figure.isSketch)
    .sort((a, b) => byDepth(b, a));

/**
 * A roomy hollow shape is picked by its outline, so that a box can be dragged out inside it.
 * @type {(scene: Scene, point: Point, zoom: number) => Figure | undefined}
 */
export function figureAt(scene, point, zoom) {
  const slack = SLACK_PIXELS / zoom;
  const near = topFirst(scene, grown(around([point]), slack));
  /** @param {Figure} figure */
  const isPickedInside = (figure) =>
    figure.look.form !== "frame" && (figure.look.label || breadth(figure) * zoom < ROOMY_PIXELS);
  return (
    near.find((figure) => isOnInk(figure, point, figure.look.isStroke || isHollow(figure) ? slack : 0)) ??
    smallestAround(near.filter(isPickedInside), point) ??
    near.find((figure) => isOnInk(figure, point, slack))
  );
}

/**
 * The node that a connector's end would attach to here.
 * @type {(scene: Scene, point: Point) => Figure | undefined}
 */
export function targetAt(scene, point) {
  const near = topFirst(scene, around([point])).filter(({ look }) => look.form !== "frame");
  return smallestAround(near, point);
}

/** @type {(figures: Figure[], point: Point) => Figure | undefined} */
const smallestAround = (figures, point) =>
  figures
    .filter(({ node, look }) => !look.isStroke && outlineRatio(node, point) <= 1)
    .sort((a, b) => breadth(a) - breadth(b))[0];

/** @type {(figure: Figure, point: Point, slack: number) => boolean} */
function isOnInk(figure, point, slack) {
  const { node, look, trace } = figure;
  const reach = slack + look.strokeWidth / 2;
  if (look.isStroke) {
    if (look.label && distance(point, middleOf(trace)) < look.fontSize * 1.5) return true;
    if (look.form === "line" && look.fill.alpha && encloses(trace, point)) return true;
    return trace.some((end, at) => at > 0 && distanceToSegment(point, trace[at - 1], end) <= reach);
  }
  const [[x, y], [width, height]] = [offsetFrom(node, point), sizeOf(node.bounds)];
  const isOnTitle = Math.abs(x) <= width / 2 && y < -height / 2 && y > -height / 2 - look.fontSize * 2;
  if (look.form === "frame" && look.label && isOnTitle) return true;
  /** @param {number} margin */
  const isWithin = (margin) => outlineRatio({ ...node, bounds: grown(node.bounds, margin) }, point) <= 1;
  return isWithin(reach) && !(isHollow(figure) && breadth(figure) > reach * 2 && isWithin(-reach));
}

/** @type {(polygon: Point[], point: Point) => boolean} */
function encloses(polygon, [x, y]) {
  const crossings = polygon.filter(([endX, endY], at) => {
    const [startX, startY] = polygon.at(at - 1) ?? [endX, endY];
    return startY > y !== endY > y && x < startX + ((y - startY) / (endY - startY)) * (endX - startX);
  });
  return crossings.length % 2 === 1;
}

/**
 * Whatever the box touches. Strokes, frames and shapes that the box is mostly within must be wholly inside it.
 * @type {(scene: Scene, area: Bounds) => Figure[]}
 */
export function figuresIn(scene, area) {
  const middle = around([centreOf(area)]);
  return scene.search(area).filter((figure) => {
    const isBackdrop = figure.look.isStroke || figure.look.form === "frame" || contains(figure.box, middle);
    return !figure.isSketch && (isBackdrop ? contains(area, figure.box) : touches(area, figure.box));
  });
}
