/** The figures in and around the view, as one SVG element each. */

import { fill, svg } from "../dom.js";
import { distance, sizeOf } from "../model/geometry.js";
import { byDepth } from "../model/scene.js";
import { drawFigure, placement } from "./figure.js";

/** @import { Camera } from "../model/camera.js" */
/** @import { Point } from "../model/geometry.js" */
/** @import { Figure } from "../model/scene.js" */
/** @import { Images } from "./images.js" */
/** @typedef {{ element: SVGGElement, figure?: Figure, recipe: unknown[] }} Drawing */

const SMALLEST_TEXT_PIXELS = 1.2;
const MAX_PIXELS_FROM_ORIGIN = 200_000;

export class Detail {
  element = svg("g", { class: "figures" });
  /** @type {Map<string, Drawing>} */
  #drawings = new Map();
  /** @type {Point} */
  #origin = [0, 0];
  #zoom = 1;
  #isDark = false;
  #isShuffled = false;
  /** @type {Element | undefined} */
  #muted;
  #images;

  /** @param {Images} images */
  constructor(images) {
    this.#images = images;
  }

  get count() {
    return this.#drawings.size;
  }

  /**
   * Show just these. What is already drawn and has not changed is kept.
   * @type {(figures: Figure[], camera: Camera, isDark: boolean) => void}
   */
  showOnly(figures, camera, isDark) {
    const isFar = distance(this.#origin, [camera.x, camera.y]) * camera.zoom > MAX_PIXELS_FROM_ORIGIN;
    if (isFar) this.#origin = [Math.round(camera.x), Math.round(camera.y)];
    [this.#zoom, this.#isDark] = [camera.zoom, isDark];
    const wanted = new Set(figures.map(({ node }) => node.id));
    for (const id of this.#drawings.keys()) if (isFar || !wanted.has(id)) this.hide(id);
    for (const figure of figures) this.show(figure);
  }

  /** @param {Figure} figure */
  show(figure) {
    const { node, look } = figure;
    const drawing = this.#drawings.get(node.id) ?? { element: svg("g"), recipe: [] };
    this.#drawings.set(node.id, drawing);
    const hasLabel = look.fontSize * this.#zoom >= SMALLEST_TEXT_PIXELS;
    const image = look.form === "image" ? this.#images.get(look.asset) : undefined;
    const shape = look.isStroke
      ? figure.trace
      : sizeOf(node.bounds)
          .map((length) => length.toFixed(3))
          .join();
    // Lines keep about half a pixel, or a board would fade away as it is zoomed out.
    const strokeWidth = look.strokeWidth && Math.max(look.strokeWidth, 2 ** Math.round(Math.log2(0.55 / this.#zoom)));
    const recipe = [look, shape, hasLabel, strokeWidth, this.#isDark, image];
    if (recipe.some((part, at) => part !== drawing.recipe[at])) {
      drawing.element.replaceChildren(
        ...drawFigure(figure, { isDark: this.#isDark, hasLabel, strokeWidth, imageOf: () => image }),
      );
      drawing.recipe = recipe;
    }
    if (drawing.figure === figure) return;
    this.#isShuffled ||= !drawing.figure || byDepth(drawing.figure, figure) !== 0;
    drawing.figure = figure;
    fill(drawing.element, {
      "data-node-id": !figure.isSketch && node.id,
      "data-kind": look.form,
      transform: placement(figure, this.#origin),
    });
  }

  /** @param {string} id */
  hide(id) {
    this.#drawings.get(id)?.element.remove();
    this.#drawings.delete(id);
  }

  /**
   * Hide one node's label, because it is being typed over.
   * @param {string | undefined} id
   */
  muteLabel(id) {
    const element = id === undefined ? undefined : this.#drawings.get(id)?.element;
    if (element === this.#muted) return;
    this.#muted?.removeAttribute("class");
    this.#muted = element;
    element?.setAttribute("class", "muted-label");
  }

  /** @param {Camera} camera */
  present(camera) {
    if (this.#isShuffled) this.#stack();
    const [x, y] = camera.toScreen(this.#origin);
    const transform = `translate(${x} ${y}) scale(${camera.zoom})`;
    if (this.element.getAttribute("transform") !== transform) this.element.setAttribute("transform", transform);
  }

  #stack() {
    this.#isShuffled = false;
    const drawings = /** @type {Required<Drawing>[]} */ ([...this.#drawings.values()]);
    let next = this.element.firstChild;
    for (const { element } of drawings.sort((a, b) => byDepth(a.figure, b.figure))) {
      if (element === next) next = element.nextSibling;
      else this.element.insertBefore(element, next);
    }
  }
}
