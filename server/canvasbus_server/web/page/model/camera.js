/** Which part of the board is on the screen. */

import { box } from "canvasbus";
import { centreOf, clamp, sizeOf } from "./geometry.js";

/** @import { Bounds } from "canvasbus" */
/** @import { Point } from "./geometry.js" */

const [MIN_ZOOM, MAX_ZOOM] = [1e-5, 16];
// The bars float over the board's top and bottom.
const [FIT_SIDE_SHARE, FIT_TOP, FIT_BOTTOM] = [0.05, 76, 112];

export class Camera {
  /** The point of the board at the top left of the screen. */
  x = 0;
  y = 0;
  zoom = 1;
  width = 1;
  height = 1;
  #onMove;

  /** @param {() => void} onMove */
  constructor(onMove) {
    this.#onMove = onMove;
  }

  get view() {
    return box(this.x, this.y, this.width / this.zoom, this.height / this.zoom);
  }

  /** Changes whenever the view does. */
  get key() {
    return [this.x, this.y, this.zoom, this.width, this.height].join();
  }

  /** @type {(point: Point) => Point} */
  toBoard([x, y]) {
    return [this.x + x / this.zoom, this.y + y / this.zoom];
  }

  /** @type {(point: Point) => Point} */
  toScreen([x, y]) {
    return [(x - this.x) * this.zoom, (y - this.y) * this.zoom];
  }

  /** @type {(width: number, height: number) => void} */
  resize(width, height) {
    [this.width, this.height] = [Math.max(1, width), Math.max(1, height)];
    this.#onMove();
  }

  /** @param {Point} pixels How far the board slides. */
  pan([x, y]) {
    this.x -= x / this.zoom;
    this.y -= y / this.zoom;
    this.#onMove();
  }

  /**
   * @param {number} factor
   * @param {Point} [pivot] The point of the screen that stays put.
   */
  zoomBy(factor, pivot = [this.width / 2, this.height / 2]) {
    const [x, y] = this.toBoard(pivot);
    this.zoom = clamp(this.zoom * factor, MIN_ZOOM, MAX_ZOOM);
    [this.x, this.y] = [x - pivot[0] / this.zoom, y - pivot[1] / this.zoom];
    this.#onMove();
  }

  /** @param {Point} point */
  centreOn([x, y]) {
    [this.x, this.y] = [x - this.width / 2 / this.zoom, y - this.height / 2 / this.zoom];
    this.#onMove();
  }

  /** @param {Bounds} area */
  fit(area) {
    const [width, height] = sizeOf(area);
    const room = [this.width * (1 - 2 * FIT_SIDE_SHARE), Math.max(this.height / 2, this.height - FIT_TOP - FIT_BOTTOM)];
    this.zoom = clamp(Math.min(room[0] / width, room[1] / height), MIN_ZOOM, 1);
    this.centreOn(centreOf(area));
    this.pan([0, (FIT_TOP - FIT_BOTTOM) / 2]);
  }
}
