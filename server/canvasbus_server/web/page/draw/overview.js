/** Too many figures for an element each: their silhouettes on one bitmap, which slides with the camera. */

import { box } from "canvasbus";
import { html } from "../dom.js";
import { centreOf, grown, sizeOf } from "../model/geometry.js";
import { byDepth } from "../model/scene.js";
import { toneOf } from "./figure.js";
import { FONTS } from "./typeset.js";

/** @import { Bounds } from "canvasbus" */
/** @import { Camera } from "../model/camera.js" */
/** @import { Figure, Scene } from "../model/scene.js" */

const OUTLINED_PIXELS = 12;
const SMALLEST_TEXT_PIXELS = 5;
const GREY = "#8a90a0";

export class Overview {
  element = html("canvas", { class: "overview", hidden: true });
  #context = /** @type {CanvasRenderingContext2D} */ (this.element.getContext("2d"));
  #area = box(0, 0, 0, 0);
  /** Bitmap pixels for each unit of the board. */
  #scale = 1;
  #isDark = false;

  /** @type {(figures: Figure[], area: Bounds, zoom: number, isDark: boolean) => void} */
  draw(figures, area, zoom, isDark) {
    [this.#area, this.#scale, this.#isDark] = [area, zoom * Math.min(2, devicePixelRatio), isDark];
    [this.element.width, this.element.height] = sizeOf(area).map((length) => Math.ceil(length * this.#scale));
    for (const figure of figures.sort(byDepth)) this.#drawFigure(figure);
  }

  /**
   * Draw one part again.
   * @type {(scene: Scene, part: Bounds) => void}
   */
  mend(scene, part) {
    const context = this.#context;
    const [left, top] = this.#toBitmap([part.minX, part.minY]).map((length) => Math.floor(length) - 2);
    const [width, height] = sizeOf(part).map((length) => Math.ceil(length * this.#scale) + 4);
    context.save();
    context.beginPath();
    context.rect(left, top, width, height);
    context.clip();
    context.clearRect(left, top, width, height);
    for (const figure of scene.search(grown(part, 6 / this.#scale)).sort(byDepth)) this.#drawFigure(figure);
    context.restore();
  }

  /** @param {Camera} camera */
  present(camera) {
    const [x, y] = camera.toScreen([this.#area.minX, this.#area.minY]);
    this.element.style.transform = `translate(${x}px, ${y}px) scale(${camera.zoom / this.#scale})`;
  }

  /** @type {(point: number[]) => [number, number]} */
  #toBitmap([x, y]) {
    return [(x - this.#area.minX) * this.#scale, (y - this.#area.minY) * this.#scale];
  }

  /** @param {Figure} figure */
  #drawFigure({ node, look, trace }) {
    const [context, scale] = [this.#context, this.#scale];
    const tone = (/** @type {typeof look.fill} */ color) => toneOf(color, look, this.#isDark);
    const [width, height] = sizeOf(node.bounds).map((length) => Math.max(1, length * scale));
    const [x, y] = this.#toBitmap(centreOf(node.bounds));
    if (!look.isStroke && Math.max(width, height) < OUTLINED_PIXELS) {
      // A white card this small would vanish without its outline.
      context.fillStyle = look.fill.isVivid ? tone(look.fill) : look.stroke.alpha ? tone(look.stroke) : GREY;
      return context.fillRect(x - width / 2, y - height / 2, width, height);
    }
    context.save();
    context.beginPath();
    context.globalAlpha = look.opacity;
    if (look.isStroke) for (const point of trace) context.lineTo(...this.#toBitmap(point));
    else {
      context.translate(x, y);
      context.rotate(node.rotation);
      addOutline(context, look.form, width / 2, height / 2);
      context.fillStyle = look.fill.alpha ? tone(look.fill) : `${GREY}40`;
      if (look.fill.alpha || !look.stroke.alpha) context.fill();
    }
    context.strokeStyle = tone(look.stroke);
    context.lineWidth = Math.max(0.6, look.strokeWidth * scale);
    if (look.stroke.alpha) context.stroke();
    if (look.label && !look.isStroke && look.fontSize * scale >= SMALLEST_TEXT_PIXELS) {
      context.font = `${look.fontSize * scale}px ${FONTS[look.fontFamily]}`;
      [context.fillStyle, context.textAlign, context.textBaseline] = [tone(look.labelColor), "center", "middle"];
      context.fillText(look.label.slice(0, Math.ceil(width / (look.fontSize * scale * 0.5))), 0, 0, width);
    }
    context.restore();
  }
}

/** @type {(context: CanvasRenderingContext2D, form: string, x: number, y: number) => void} */
function addOutline(context, form, x, y) {
  if (form === "ellipse") return context.ellipse(0, 0, x, y, 0, 0, Math.PI * 2);
  if (form !== "diamond") return context.rect(-x, -y, x * 2, y * 2);
  context.moveTo(0, -y);
  context.lineTo(x, 0);
  context.lineTo(0, y);
  context.lineTo(-x, 0);
  context.closePath();
}
