/** Mouse, trackpad, pen and touch, turned into gestures and camera moves. */

import { between, clamp, distance } from "../model/geometry.js";
import { figureAt, targetAt } from "../model/hit.js";
import { addAt, pressToCreate } from "./creating.js";
import { handleAt } from "./handles.js";
import { panning, pressToSelect } from "./selecting.js";
import { makesNodes } from "./tools.js";
import { typeInto } from "./typing.js";

/** @import { Point } from "../model/geometry.js" */
/** @import { Editor } from "./editor.js" */

/**
 * @typedef {object} Press
 * @property {Point} screen
 * @property {Point} point On the board.
 * @property {Point[]} trail Every point of the board that was passed since the last press.
 * @property {number} time
 * @property {boolean} isShifted
 * @property {boolean} isTouch
 */

/** @typedef {{ drag?: (press: Press) => void, release?: () => void, click?: () => unknown }} Gesture */

const DOUBLE_CLICK_MS = 450;
const WHEEL_LINE_PIXELS = 32;

/** @type {(editor: Editor, event: MouseEvent) => Point} */
export function screenPoint({ stage }, { clientX, clientY }) {
  const { left, top } = stage.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

export class Pointer {
  /** @type {{ id: number, start: Press, gesture: Gesture, mayBeDouble: boolean } | undefined} */
  #active;
  /** @type {Map<number, Point>} */
  #fingers = new Map();
  /** @type {Press | undefined} */
  #lastClick;
  #editor;

  /** @param {Editor} editor */
  constructor(editor) {
    this.#editor = editor;
    const { stage } = editor;
    stage.addEventListener("pointerdown", (event) => this.#onDown(event));
    stage.addEventListener("pointermove", (event) => this.#onMove(event));
    stage.addEventListener("pointerup", (event) => this.#onUp(event));
    stage.addEventListener("pointercancel", (event) => this.#onUp(event));
    stage.addEventListener("pointerleave", () => editor.set({ cursor: undefined, hovered: undefined }));
    stage.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    // The focus is moved on pointerdown. A tap's late mouse events would take it from a label that it just opened.
    stage.addEventListener(
      "mousedown",
      (event) => event.target instanceof HTMLTextAreaElement || event.preventDefault(),
    );
  }

  get isBusy() {
    return this.#active !== undefined;
  }

  cancel() {
    if (this.#active) this.#editor.showDrafts(new Map());
    this.#finish();
  }

  #finish() {
    this.#active = undefined;
    this.#editor.set({ isDragging: false, marquee: undefined, hovered: undefined });
  }

  /** @type {(event: PointerEvent) => Press} */
  #read(event) {
    const editor = this.#editor;
    const screen = screenPoint(editor, event);
    const passed = editor.tool === "freehand" ? (event.getCoalescedEvents?.() ?? []) : [];
    return {
      screen,
      point: editor.camera.toBoard(screen),
      trail: [...passed, event].map((one) => editor.camera.toBoard(screenPoint(editor, one))),
      time: event.timeStamp,
      isShifted: event.shiftKey,
      isTouch: event.pointerType === "touch",
    };
  }

  /** @param {PointerEvent} event */
  #onDown(event) {
    const editor = this.#editor;
    if (event.button > 1 || event.target instanceof HTMLTextAreaElement) return;
    editor.stage.focus({ preventScroll: true });
    editor.stage.setPointerCapture(event.pointerId);
    const start = this.#read(event);
    if (start.isTouch) this.#fingers.set(event.pointerId, start.screen);
    this.cancel();
    if (this.#fingers.size > 1) return;
    const isPan = event.button === 1 || editor.isSpaceHeld || editor.tool === "hand";
    const begin = isPan ? panning : makesNodes(editor.tool) && editor.canEdit ? pressToCreate : pressToSelect;
    const mayBeDouble = begin === pressToSelect && !start.isShifted;
    this.#active = { id: event.pointerId, start, gesture: begin(editor, start), mayBeDouble };
  }

  /** @param {PointerEvent} event */
  #onMove(event) {
    const [editor, active, press] = [this.#editor, this.#active, this.#read(event)];
    if (this.#fingers.has(event.pointerId)) this.#moveFinger(event.pointerId, press.screen);
    editor.set({ cursor: press.point });
    if (!active) return this.#hover(press);
    if (active.id !== event.pointerId) return;
    if (!editor.isDragging && distance(press.screen, active.start.screen) < (press.isTouch ? 8 : 3)) return;
    editor.set({ isDragging: true });
    active.gesture.drag?.(press);
  }

  /** @type {(id: number, to: Point) => void} */
  #moveFinger(id, to) {
    const from = this.#fingers.get(id) ?? to;
    const other = [...this.#fingers].find(([key]) => key !== id)?.[1];
    this.#fingers.set(id, to);
    if (!other) return;
    const { camera } = this.#editor;
    camera.pan([(to[0] - from[0]) / 2, (to[1] - from[1]) / 2]);
    camera.zoomBy((distance(to, other) || 1) / (distance(from, other) || 1), between(to, other, 0.5));
  }

  /** @param {Press} press */
  #hover({ screen, point, isTouch }) {
    const editor = this.#editor;
    if (isTouch) return;
    const handle = handleAt(editor, screen);
    const picked = editor.tool === "select" && !handle ? figureAt(editor.scene, point, editor.camera.zoom) : undefined;
    editor.stage.dataset.grip = handle?.name ?? "";
    editor.set({ hovered: (editor.tool === "connector" ? targetAt(editor.scene, point) : picked)?.node.id });
  }

  /** @param {PointerEvent} event */
  #onUp(event) {
    const [active, wasDrag] = [this.#active, this.#editor.isDragging];
    this.#fingers.delete(event.pointerId);
    if (active?.id !== event.pointerId) return;
    if (event.type === "pointercancel") return this.cancel();
    const [last, { start, gesture }] = [this.#lastClick, active];
    this.#finish();
    this.#lastClick = undefined;
    if (wasDrag) return gesture.release?.();
    gesture.click?.();
    if (!active.mayBeDouble) return;
    const isDouble = last && start.time - last.time < DOUBLE_CLICK_MS && distance(start.screen, last.screen) < 12;
    if (isDouble) this.#onDoubleClick(start);
    else this.#lastClick = start;
  }

  /** @param {Press} press */
  #onDoubleClick({ point }) {
    const editor = this.#editor;
    if (!editor.canEdit) return;
    const figure = figureAt(editor.scene, point, editor.camera.zoom);
    if (figure) typeInto(editor, figure.node);
    else addAt(editor, "note", point);
  }

  /** @param {WheelEvent} event */
  #onWheel(event) {
    event.preventDefault();
    const { camera } = this.#editor;
    const unit = [1, WHEEL_LINE_PIXELS, camera.height][event.deltaMode];
    const [x, y] = [event.deltaX * unit, event.deltaY * unit];
    // A trackpad's pinch arrives as small steps with ctrlKey set, and a wheel's notch as one large step.
    if (event.ctrlKey || event.metaKey)
      camera.zoomBy(Math.exp(-clamp(y, -22, 22) / 100), screenPoint(this.#editor, event));
    else camera.pan(event.shiftKey && !x ? [-y, 0] : [-x, -y]);
  }
}
