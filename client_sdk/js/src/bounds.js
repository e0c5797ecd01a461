/** Upright boxes. */

/** @import { Bounds, CanvasNode } from "./types.js" */

/** @type {(x: number, y: number, width: number, height: number) => Bounds} */
export const box = (x, y, width, height) => ({ minX: x, minY: y, maxX: x + width, maxY: y + height });

/**
 * Whether the boxes meet, if only along an edge.
 * @type {(a: Bounds, b: Bounds) => boolean}
 */
export const touches = (a, b) => a.minX <= b.maxX && b.minX <= a.maxX && a.minY <= b.maxY && b.minY <= a.maxY;

/**
 * The upright box around a node once it is rotated.
 * @param {Pick<CanvasNode, "bounds" | "rotation">} node
 */
export function footprint({ bounds, rotation }) {
  if (!rotation) return bounds;
  const [cos, sin] = [Math.abs(Math.cos(rotation)), Math.abs(Math.sin(rotation))];
  const [width, height] = [bounds.maxX - bounds.minX, bounds.maxY - bounds.minY];
  const [wide, high] = [width * cos + height * sin, width * sin + height * cos];
  return box(bounds.minX + (width - wide) / 2, bounds.minY + (height - high) / 2, wide, high);
}

/**
 * The smallest box around one or more boxes.
 * @param {Iterable<Bounds>} boxes
 * @returns {Bounds}
 */
export function enclose(boxes) {
  const around = { minX: Infinity, minY: Infinity, maxX: -Infinity, maxY: -Infinity };
  for (const { minX, minY, maxX, maxY } of boxes) {
    around.minX = Math.min(around.minX, minX);
    around.minY = Math.min(around.minY, minY);
    around.maxX = Math.max(around.maxX, maxX);
    around.maxY = Math.max(around.maxY, maxY);
  }
  return around;
}
