/** Points and boxes. */

import { enclose } from "canvasbus";

/** @import { Bounds, CanvasNode } from "canvasbus" */
/** @typedef {[number, number]} Point */
/** @typedef {Pick<CanvasNode, "bounds" | "rotation">} Placement */

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** @type {(value: number) => number} */
export const tidy = (value) => Math.round(value * 100) / 100;

/** @type {(bounds: Bounds) => Point} */
export const sizeOf = (bounds) => [bounds.maxX - bounds.minX, bounds.maxY - bounds.minY];

/** @type {(bounds: Bounds) => Point} */
export const centreOf = (bounds) => [(bounds.minX + bounds.maxX) / 2, (bounds.minY + bounds.maxY) / 2];

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @type {(a: Point, b: Point, share: number) => Point} */
export const between = (a, b, share) => [a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share];

/** @type {(points: Point[]) => Bounds} */
export const around = (points) => enclose(points.map(([x, y]) => ({ minX: x, minY: y, maxX: x, maxY: y })));

/** @type {(centre: Point, size: Point) => Bounds} */
export const centredOn = ([x, y], [width, height]) => ({
  minX: x - width / 2,
  minY: y - height / 2,
  maxX: x + width / 2,
  maxY: y + height / 2,
});

/** @type {(bounds: Bounds, x: number, y?: number) => Bounds} */
export const grown = ({ minX, minY, maxX, maxY }, x, y = x) => ({
  minX: minX - x,
  minY: minY - y,
  maxX: maxX + x,
  maxY: maxY + y,
});

/** @type {(bounds: Bounds, offset: Point) => Bounds} */
export const shifted = ({ minX, minY, maxX, maxY }, [x, y]) => ({
  minX: minX + x,
  minY: minY + y,
  maxX: maxX + x,
  maxY: maxY + y,
});

/** @type {(outer: Bounds, inner: Bounds) => boolean} */
export const contains = (outer, inner) =>
  outer.minX <= inner.minX && inner.maxX <= outer.maxX && outer.minY <= inner.minY && inner.maxY <= outer.maxY;

/** @type {(point: Point, centre: Point, angle: number) => Point} */
export function turned(point, centre, angle) {
  if (!angle) return point;
  const [x, y, cos, sin] = [point[0] - centre[0], point[1] - centre[1], Math.cos(angle), Math.sin(angle)];
  return [centre[0] + x * cos - y * sin, centre[1] + x * sin + y * cos];
}

/**
 * The point at these fractions of a node's bounds.
 * @type {(placement: Placement, fractions: Point) => Point}
 */
export function pointAt({ bounds, rotation }, [across, down]) {
  const [width, height] = sizeOf(bounds);
  return turned([bounds.minX + across * width, bounds.minY + down * height], centreOf(bounds), rotation);
}

/**
 * Where a point is from a node's centre, along the node's own axes.
 * @type {(placement: Placement, point: Point) => Point}
 */
export function offsetFrom({ bounds, rotation }, point) {
  const centre = centreOf(bounds);
  const [x, y] = turned(point, centre, -rotation);
  return [x - centre[0], y - centre[1]];
}

/**
 * 1 for a point on a node's outline, less inside it and more outside.
 * @type {(node: CanvasNode, point: Point) => number}
 */
export function outlineRatio(node, point) {
  const size = sizeOf(node.bounds);
  const [x, y] = offsetFrom(node, point).map((length, axis) => Math.abs(length) / (size[axis] / 2 || 1e-9));
  return node.kind === "ellipse" ? Math.hypot(x, y) : node.kind === "diamond" ? x + y : Math.max(x, y);
}

/** @type {(point: Point, a: Point, b: Point) => number} */
export function distanceToSegment(point, a, b) {
  const [x, y] = [b[0] - a[0], b[1] - a[1]];
  const along = ((point[0] - a[0]) * x + (point[1] - a[1]) * y) / (x * x + y * y || 1);
  return distance(point, between(a, b, clamp(along, 0, 1)));
}

/** @type {(value: unknown) => value is number} */
export const isCoordinate = (value) => typeof value === "number" && Math.abs(value) <= 1e15;

/** @type {(value: unknown) => value is Point} */
export const isPoint = (value) => Array.isArray(value) && isCoordinate(value[0]) && isCoordinate(value[1]);

/** @type {(value: any) => value is Bounds} */
export const isBounds = (value) =>
  [value?.minX, value?.minY, value?.maxX, value?.maxY].every(isCoordinate) &&
  value.minX <= value.maxX &&
  value.minY <= value.maxY;
