/** What is on the board now: a document's nodes, with unfinished drags laid over them, indexed by place. */

import { footprint } from "canvasbus";
import { around, grown } from "./geometry.js";
import { Grid } from "./grid.js";
import { lookOf } from "./look.js";
import { traceOf } from "./route.js";

/** @import { Bounds, CanvasNode } from "canvasbus" */
/** @import { Point } from "./geometry.js" */
/** @import { Look } from "./look.js" */
/** @import { Lookup } from "./route.js" */

/**
 * A node, ready to draw.
 * @typedef {object} Figure
 * @property {CanvasNode} node
 * @property {Look} look
 * @property {Point[]} trace Empty unless it is a stroke.
 * @property {Bounds} box The upright box around it.
 * @property {Bounds} reach The box, with room for its outline, arrowheads and label.
 * @property {number} arrival Breaks ties in `zIndex`: the later node is on top.
 * @property {boolean} isSketch Someone is still drawing it.
 */

/** @typedef {Map<string, Partial<CanvasNode>>} Drafts The changed fields of each node, or a whole new one. */

export const OUTER_LABEL_EMS = 14;

/** @type {(a: Figure, b: Figure) => number} */
export const byDepth = (a, b) =>
  Number(b.look.form === "frame") - Number(a.look.form === "frame") ||
  a.node.zIndex - b.node.zIndex ||
  a.arrival - b.arrival;

/** @type {(node: CanvasNode, lookup: Lookup, arrival?: number, isSketch?: boolean) => Figure} */
export function figureOf(node, lookup, arrival = 0, isSketch = false) {
  const look = lookOf(node);
  const trace = look.isStroke ? traceOf(node, lookup) : [];
  const box = look.isStroke ? around(trace) : footprint(node);
  const hasOuterLabel = look.label && (look.isStroke || look.form === "frame");
  const margin = 12 + look.strokeWidth * 3 + (hasOuterLabel ? (look.fontSize * OUTER_LABEL_EMS) / 2 : 0);
  return { node, look, trace, box, reach: grown(box, margin), arrival, isSketch };
}

export class Scene {
  /** @type {Map<string, Figure>} */
  figures = new Map();
  /** Counts changes, for whatever keeps something worked out from the figures. */
  version = 0;
  /** The highest and lowest `zIndex` seen. */
  top = 0;
  bottom = 0;
  /** @type {ReadonlyMap<string, CanvasNode>} */
  #nodes = new Map();
  /** @type {Map<string, Drafts>} By whoever is dragging. */
  #drafts = new Map();
  /** @type {Grid<Figure>} */
  #grid = new Grid();
  /** @type {Map<string, Set<string>>} For each id, the connectors that name it. */
  #connectors = new Map();
  /** @type {Map<string, Figure | undefined>} */
  #replaced = new Map();
  #arrivals = 0;

  /** @type {Lookup} */
  lookup = (id) => {
    const node = this.#nodes.get(id);
    for (const drafts of this.#drafts.values()) {
      const draft = drafts.get(id);
      if (draft && (node || draft.kind)) return /** @type {CanvasNode} */ ({ ...node, ...draft });
    }
    return node;
  };

  /** @param {ReadonlyMap<string, CanvasNode>} nodes */
  load(nodes) {
    this.#nodes = nodes;
    this.update([...nodes.keys(), ...this.figures.keys()], { areNew: true });
  }

  /**
   * @param {Iterable<string>} ids
   * @param {{ areNew?: boolean }} [options]
   */
  update(ids, { areNew = false } = {}) {
    const due = new Set(ids);
    for (const id of due) this.#refigure(id, areNew);
    const followers = new Set([...due].flatMap((id) => this.connectorsOf(id)));
    for (const id of followers) if (!due.has(id)) this.#refigure(id, false);
    if (due.size) this.version += 1;
  }

  /** @type {(owner: string, drafts: Drafts) => void} */
  setDrafts(owner, drafts) {
    const before = this.#drafts.get(owner)?.keys() ?? [];
    if (drafts.size) this.#drafts.set(owner, drafts);
    else this.#drafts.delete(owner);
    this.update([...before, ...drafts.keys()]);
  }

  /** For each id that changed since the last call, the figure that it had then. */
  takeReplaced() {
    const replaced = this.#replaced;
    this.#replaced = new Map();
    return replaced;
  }

  /** @param {Bounds} area */
  search(area) {
    return this.#grid.search(area);
  }

  /** @param {string} id */
  connectorsOf(id) {
    return [...(this.#connectors.get(id) ?? [])];
  }

  /** @param {Iterable<string>} ids */
  figuresOf(ids) {
    return [...ids].flatMap((id) => this.figures.get(id) ?? []);
  }

  /** @type {(id: string, isNew: boolean) => void} */
  #refigure(id, isNew) {
    const [old, node] = [this.figures.get(id), this.lookup(id)];
    if (!this.#replaced.has(id)) this.#replaced.set(id, old);
    if (old) {
      this.#grid.remove(old);
      for (const end of old.look.ends) {
        const connectors = this.#connectors.get(end.id);
        if (connectors?.delete(id) && !connectors.size) this.#connectors.delete(end.id);
      }
    }
    if (!node) return void this.figures.delete(id);
    const figure = figureOf(node, this.lookup, old && !isNew ? old.arrival : ++this.#arrivals, !this.#nodes.has(id));
    this.figures.set(id, figure);
    this.#grid.add(figure);
    for (const end of figure.look.ends) {
      if (end.id) this.#connectors.set(end.id, (this.#connectors.get(end.id) ?? new Set()).add(id));
    }
    if (figure.isSketch) return;
    this.top = Math.max(this.top, node.zIndex);
    this.bottom = Math.min(this.bottom, node.zIndex);
  }
}
