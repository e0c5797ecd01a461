/** What a press does with the select tool: pick, move, resize, rotate, reattach or box-select. */

import { around, centreOf } from "../model/geometry.js";
import { figureAt, figuresIn, targetAt } from "../model/hit.js";
import { attached, rerouted, routeOf } from "../model/route.js";
import { changedFields, commitChanges } from "./changes.js";
import { frameAround, handleAt } from "./handles.js";
import { moved, rotated, stretched, stretchFor, withPassengers } from "./transforms.js";

/** @import { CanvasNode } from "canvasbus" */
/** @import { Point } from "../model/geometry.js" */
/** @import { Change } from "./changes.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Handle } from "./handles.js" */
/** @import { Gesture, Press } from "./pointer.js" */

const HOLD_MS = 400;
const ANGLE_STEP = Math.PI / 12;

/** @type {(editor: Editor, start: Press) => Gesture} */
export function pressToSelect(editor, start) {
  const handle = handleAt(editor, start.screen, start.isTouch);
  if (handle?.kind === "resize") return resizing(editor, start, handle);
  if (handle?.kind === "rotate") return rotating(editor, start);
  if (handle) return reattaching(editor, handle);

  const id = figureAt(editor.scene, start.point, editor.camera.zoom)?.node.id;
  if (id === undefined) return boxing(editor, start);
  const before = editor.selection;
  const { isShifted } = start;
  if (!before.has(id)) editor.select(isShifted ? [...before, id] : [id], { isIncidental: !isShifted });
  const click = () =>
    editor.select(!isShifted ? [id] : [...editor.selection].filter((one) => one !== id || !before.has(id)));
  return { ...(editor.canEdit ? moving(editor, start) : panning(editor, start)), click };
}

/** @type {(editor: Editor, start: Press) => Gesture} */
export function panning(editor, start) {
  let [lastX, lastY] = start.screen;
  return {
    drag({ screen: [x, y] }) {
      editor.camera.pan([x - lastX, y - lastY]);
      [lastX, lastY] = [x, y];
    },
  };
}

/**
 * A drag that shows drafts as it goes and commits once, on release.
 * @type {(editor: Editor, verb: string, nodes: CanvasNode[], changeFor: (press: Press) => (node: CanvasNode) => CanvasNode) => Gesture}
 */
function changing(editor, verb, nodes, changeFor) {
  /** @type {Change[]} */
  let changes = [];
  return {
    drag(press) {
      const change = changeFor(press);
      changes = nodes.map((node) => [node, change(node)]);
      editor.showDrafts(new Map(changes.map((pair) => [pair[0].id, changedFields(pair)])));
    },
    release: () => commitChanges(editor, verb, changes),
  };
}

/** @type {(editor: Editor, start: Press, press: Press) => Point} */
function travel(editor, start, press) {
  const steps = 2 ** Math.max(0, Math.ceil(Math.log2(editor.camera.zoom)));
  const [x, y] = press.point.map((place, axis) => Math.round((place - start.point[axis]) * steps) / steps);
  return [x, y];
}

/** @type {(editor: Editor, start: Press) => Gesture} */
const moving = (editor, start) =>
  changing(editor, "Move", withPassengers(editor.scene, editor.selected), (press) => {
    const [x, y] = travel(editor, start, press);
    return (node) => moved(node, !press.isShifted ? [x, y] : Math.abs(x) > Math.abs(y) ? [x, 0] : [0, y]);
  });

/** @type {(editor: Editor, start: Press, handle: Handle) => Gesture} */
function resizing(editor, start, { grip }) {
  const frame = frameAround(editor.selected);
  const hasOwnShape = !grip.includes(0.5) && editor.selected.every(({ look }) => ["image", "text"].includes(look.form));
  return changing(editor, "Resize", editor.selectedNodes, (press) => {
    const stretch = stretchFor(frame, grip, travel(editor, start, press), press.isShifted !== hasOwnShape);
    return (node) => stretched(node, frame, grip, stretch);
  });
}

/** @type {(editor: Editor, start: Press) => Gesture} */
function rotating(editor, start) {
  const { bounds, rotation } = frameAround(editor.selected);
  const pivot = centreOf(bounds);
  const bearing = (/** @type {Press} */ { point }) => Math.atan2(point[1] - pivot[1], point[0] - pivot[0]);
  return changing(editor, "Rotate", editor.selectedNodes, (press) => {
    const goal = rotation + bearing(press) - bearing(start);
    const square = Math.round(goal / (Math.PI / 2)) * (Math.PI / 2);
    const snapped = press.isShifted ? Math.round(goal / ANGLE_STEP) * ANGLE_STEP : goal;
    return (node) => rotated(node, pivot, (Math.abs(goal - square) < 0.03 ? square : snapped) - rotation);
  });
}

/** @type {(editor: Editor, handle: Handle) => Gesture} */
function reattaching(editor, handle) {
  const [{ node }] = editor.selected;
  const [isLast, route] = [handle.name === "to", routeOf(node, editor.scene.lookup)];
  return changing(
    editor,
    "Reroute",
    [node],
    ({ point }) =>
      () =>
        withEndAt(editor, node, route, isLast, point),
  );
}

/**
 * The stroke with one end at a point and, if it is a connector, attached to whatever is there.
 * @type {(editor: Editor, node: CanvasNode, route: Point[], isLast: boolean, point: Point) => CanvasNode}
 */
export function withEndAt(editor, node, route, isLast, point) {
  const free = rerouted(node, route.with(isLast ? -1 : 0, point));
  if (node.kind !== "connector") return free;
  const under = targetAt(editor.scene, point)?.node.id;
  const target = under === node.payload[isLast ? "from" : "to"] ? undefined : under;
  editor.set({ hovered: target });
  const joined = attached(free, isLast ? "to" : "from", target);
  return rerouted(joined, routeOf(joined, editor.scene.lookup));
}

/**
 * A finger pans unless it rests first.
 * @type {(editor: Editor, start: Press) => Gesture}
 */
function boxing(editor, start) {
  const kept = start.isShifted ? [...editor.selection] : [];
  /** @type {Gesture | false | undefined} */
  let pan;
  return {
    click: () => editor.select(kept),
    drag(press) {
      pan ??= start.isTouch && press.time - start.time < HOLD_MS && panning(editor, start);
      if (pan) return pan.drag?.(press);
      const marquee = around([start.point, press.point]);
      editor.set({ marquee });
      editor.select([...kept, ...figuresIn(editor.scene, marquee).map(({ node }) => node.id)]);
    },
  };
}
