/** Where strokes run, and where a connector's attached ends sit. */

import { around, between, centreOf, clamp, distance, outlineRatio } from "./geometry.js";
import { pointAt, sizeOf, tidy, turned } from "./geometry.js";
import { lookOf } from "./look.js";

/** @import { CanvasNode } from "canvasbus" */
/** @import { Point } from "./geometry.js" */
/** @typedef {(id: string) => CanvasNode | undefined} Lookup */

/** @type {Point[]} */
const DIAGONAL = [
  [0, 0],
  [1, 1],
];

/**
 * A stroke's points on the board: stretched, rotated, and with attached ends on their nodes.
 * @type {(node: CanvasNode, lookup: Lookup) => Point[]}
 */
export function routeOf(node, lookup) {
  const { points: given, ends } = lookOf(node);
  const own = given.length ? given : DIAGONAL;
  const [reach, [width, height], { minX, minY }] = [around(own), sizeOf(node.bounds), node.bounds];
  const [across, down] = [reach.maxX > 1e-9 ? width / reach.maxX : 1, reach.maxY > 1e-9 ? height / reach.maxY : 1];
  const centre = centreOf(node.bounds);
  const points = own.map(([x, y]) => turned([minX + x * across, minY + y * down], centre, node.rotation));
  if (points.length === 1) points.push(points[0]);

  const places = [0, points.length - 1];
  const targets = ends.map(({ id }) => lookup(id));
  targets.forEach((target, at) => target && (points[places[at]] = pointAt(target, ends[at].anchor ?? [0.5, 0.5])));
  const aims = [points[1], points[points.length - 2]];
  targets.forEach((target, at) => {
    if (!target || ends[at].anchor) return;
    points[places[at]] = between(centreOf(target.bounds), aims[at], 1 / (outlineRatio(target, aims[at]) || 1));
  });
  return points;
}

/**
 * The route as it is drawn: with its curves, as short straight pieces.
 * @type {(node: CanvasNode, lookup: Lookup) => Point[]}
 */
export function traceOf(node, lookup) {
  const [points, { ends, isRounded }] = [routeOf(node, lookup), lookOf(node)];
  if (points.length === 2 && ends.some(({ id, side }) => side && lookup(id))) {
    const pull = clamp(distance(points[0], points[1]) / 2.5, 0, 150);
    const [first, second] = ends.map(({ id, side }, at) => {
      const target = lookup(id);
      if (!side || !target) return points[at];
      const [x, y] = points[at];
      return turned([x + (side[0] * 2 - 1) * pull, y + (side[1] * 2 - 1) * pull], points[at], target.rotation);
    });
    return [points[0], ...curve(points[0], first, second, points[1])];
  }
  if (!isRounded || points.length < 3) return points;
  /** @type {(at: number, sign: number) => Point} */
  const handle = (at, sign) => {
    const [before, [x, y], after] = [points[at - 1] ?? points[at], points[at], points[at + 1] ?? points[at]];
    return [x + (sign * (after[0] - before[0])) / 6, y + (sign * (after[1] - before[1])) / 6];
  };
  return points.flatMap((point, at) =>
    at ? curve(points[at - 1], handle(at - 1, 1), handle(at, -1), point) : [point],
  );
}

/**
 * A cubic Bézier curve, less its first point.
 * @type {(a: Point, b: Point, c: Point, d: Point) => Point[]}
 */
function curve(a, b, c, d) {
  const length = clamp(Math.ceil(distance(a, d) / 4), 1, 40);
  return Array.from({ length }, (_, step) => {
    const share = (step + 1) / length;
    const middle = between(b, c, share);
    return between(between(between(a, b, share), middle, share), between(middle, between(c, d, share), share), share);
  });
}

/** @type {(points: Point[]) => number} */
export const lengthOf = (points) => points.reduce((sum, point, at) => sum + distance(points[at && at - 1], point), 0);

/** @type {(points: Point[], length: number) => Point} */
export function pointAlong(points, length) {
  for (let at = 1; at < points.length; at++) {
    const piece = distance(points[at - 1], points[at]);
    if (piece > length) return between(points[at - 1], points[at], length / piece);
    length -= piece;
  }
  return points[points.length - 1];
}

/** @type {(points: Point[]) => Point} */
export const middleOf = (points) => pointAlong(points, lengthOf(points) / 2);

/**
 * The stroke, running through these points on the board.
 * @type {(node: CanvasNode, route: Point[]) => CanvasNode}
 */
export function rerouted(node, route) {
  const bounds = around(route.map(([x, y]) => [tidy(x), tidy(y)]));
  const points = route.map(([x, y]) => [tidy(tidy(x) - bounds.minX), tidy(tidy(y) - bounds.minY)]);
  return { ...node, bounds, rotation: 0, payload: { ...node.payload, points } };
}

/**
 * The connector with one end on the edge of another node, or free.
 * @type {(node: CanvasNode, end: "from" | "to", targetId?: string) => CanvasNode}
 */
export function attached(node, end, targetId) {
  const payload = { ...node.payload };
  for (const key of [end, `${end}Side`, `${end}Anchor`]) delete payload[key];
  if (targetId !== undefined) payload[end] = targetId;
  return { ...node, payload };
}
