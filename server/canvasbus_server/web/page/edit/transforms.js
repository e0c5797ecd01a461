/** Moving, resizing and rotating, as functions from nodes to nodes. */

import {
  centredOn,
  centreOf,
  contains,
  offsetFrom,
  pointAt,
  shifted,
  sizeOf,
  tidy,
  turned,
} from "../model/geometry.js";
import { lookOf } from "../model/look.js";
import { withPayload } from "./changes.js";

/** @import { Bounds, CanvasNode } from "canvasbus" */
/** @import { Placement, Point } from "../model/geometry.js" */
/** @import { Figure, Scene } from "../model/scene.js" */

const MIN_SIZE = 8;

/** @type {(bounds: Bounds) => Bounds} */
const rounded = ({ minX, minY, maxX, maxY }) => ({
  minX: tidy(minX),
  minY: tidy(minY),
  maxX: tidy(maxX),
  maxY: tidy(maxY),
});

/**
 * The figures with what goes along: whatever is inside a frame, and bent connectors whose ends both move.
 * @type {(scene: Scene, figures: Figure[]) => CanvasNode[]}
 */
export function withPassengers(scene, figures) {
  const frames = figures.filter(({ look }) => look.form === "frame");
  const inside = frames.flatMap(({ box }) =>
    scene.search(box).filter((one) => contains(box, one.box) && !one.isSketch),
  );
  const moving = new Map([...figures, ...inside].map(({ node }) => [node.id, node]));
  for (const { node, look } of scene.figuresOf([...moving.keys()].flatMap((id) => scene.connectorsOf(id)))) {
    if (look.points.length > 2 && look.ends.every(({ id }) => moving.has(id))) moving.set(node.id, node);
  }
  return [...moving.values()];
}

/** @type {(node: CanvasNode, offset: Point) => CanvasNode} */
export const moved = (node, offset) => ({ ...node, bounds: shifted(node.bounds, offset) });

/** @type {(node: CanvasNode, pivot: Point, angle: number) => CanvasNode} */
export function rotated(node, pivot, angle) {
  const centre = centreOf(node.bounds);
  const [x, y] = turned(centre, pivot, angle);
  const sum = node.rotation + angle;
  const rotation = Number(Math.atan2(Math.sin(sum), Math.cos(sum)).toFixed(6));
  return { ...moved(node, [tidy(x - centre[0]), tidy(y - centre[1])]), rotation };
}

/**
 * How much a frame is stretched along each axis when a handle is pulled this far.
 * @param {Placement} frame
 * @param {Point} grip The handle, as fractions of the frame.
 * @param {Point} pull
 * @param {boolean} keepsShape
 * @returns {Point}
 */
export function stretchFor(frame, grip, pull, keepsShape) {
  const along = turned(pull, [0, 0], -frame.rotation);
  const [x, y] = sizeOf(frame.bounds).map((length, axis) => {
    const side = grip[axis] * 2 - 1;
    return side && length ? Math.max(Math.min(MIN_SIZE, length), length + along[axis] * side) / length : 1;
  });
  const both = grip[0] === 0.5 ? y : grip[1] === 0.5 ? x : Math.max(x, y);
  return keepsShape ? [both, both] : [x, y];
}

/**
 * A node in a frame that is stretched away from the point opposite the grip.
 * @type {(node: CanvasNode, frame: Placement, grip: Point, stretch: Point) => CanvasNode}
 */
export function stretched(node, frame, grip, [across, down]) {
  const fixed = pointAt(frame, [1 - grip[0], 1 - grip[1]]);
  const [x, y] = offsetFrom({ bounds: centredOn(fixed, [0, 0]), rotation: frame.rotation }, centreOf(node.bounds));
  const centre = turned([fixed[0] + x * across, fixed[1] + y * down], fixed, frame.rotation);
  const [width, height] = sizeOf(node.bounds);
  const isOnItsSide = Math.abs(Math.sin(node.rotation - frame.rotation)) > Math.SQRT1_2;
  const bounds = rounded(
    centredOn(centre, isOnItsSide ? [width * down, height * across] : [width * across, height * down]),
  );
  const { form, fontSize } = lookOf(node);
  const scalesType = form === "text" && across === down;
  return { ...(scalesType ? withPayload(node, { fontSize: tidy(fontSize * across) }) : node), bounds };
}
