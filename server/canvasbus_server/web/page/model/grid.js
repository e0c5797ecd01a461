/** A spatial index. Each item sits in one cell, on the level whose cells are at least as large as it is. */

import { touches } from "canvasbus";

/** @import { Bounds } from "canvasbus" */

const SMALLEST_CELL = 512;
const GROWTH = 4;

/** @template {{ reach: Bounds }} Item */
export class Grid {
  /** @type {Map<number, Map<string, Set<Item>>>} By cell size, then by cell. */
  #levels = new Map();

  /** @param {Item} item */
  add(item) {
    const [size, key] = cellOf(item.reach);
    const cells = this.#levels.get(size) ?? new Map();
    this.#levels.set(size, cells.set(key, (cells.get(key) ?? new Set()).add(item)));
  }

  /** @param {Item} item */
  remove(item) {
    const [size, key] = cellOf(item.reach);
    const cells = this.#levels.get(size);
    const cell = cells?.get(key);
    if (cell?.delete(item) && !cell.size) cells?.delete(key);
  }

  /** @param {Bounds} area */
  search(area) {
    /** @type {Item[]} */
    const found = [];
    /** @param {Set<Item>} [cell] */
    const scan = (cell) => cell?.forEach((item) => touches(item.reach, area) && found.push(item));
    for (const [size, cells] of this.#levels) {
      // An item can reach one cell past its own.
      const [left, top] = [Math.floor(area.minX / size) - 1, Math.floor(area.minY / size) - 1];
      const [columns, rows] = [Math.floor(area.maxX / size) - left + 1, Math.floor(area.maxY / size) - top + 1];
      if (columns * rows > cells.size) cells.forEach(scan);
      else for (let x = 0; x < columns; x++) for (let y = 0; y < rows; y++) scan(cells.get(`${left + x},${top + y}`));
    }
    return found;
  }
}

/** @type {(reach: Bounds) => [number, string]} */
function cellOf({ minX, minY, maxX, maxY }) {
  let size = SMALLEST_CELL;
  while (size < maxX - minX || size < maxY - minY) size *= GROWTH;
  return [size, `${Math.floor(minX / size)},${Math.floor(minY / size)}`];
}
