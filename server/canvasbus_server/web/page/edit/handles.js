/** The handles of the selection, in screen pixels. */

import { enclose } from "canvasbus";
import { distance, distanceToSegment, grown, pointAt, sizeOf } from "../model/geometry.js";

/** @import { Placement, Point } from "../model/geometry.js" */
/** @import { Figure } from "../model/scene.js" */
/** @import { Editor } from "./editor.js" */

/**
 * @typedef {object} Handle
 * @property {"resize" | "rotate" | "end"} kind
 * @property {string} name
 * @property {Point} point
 * @property {Point} grip Where it is on the selection's frame, as fractions.
 */

const ROTATE_RISE = 24;
const SMALL_PIXELS = 28;
const CORNERS = /** @type {[string, Point][]} */ (Object.entries({ nw: [0, 0], ne: [1, 0], se: [1, 1], sw: [0, 1] }));

/** @type {(figures: Figure[]) => Placement} */
export function frameAround(figures) {
  const isAlone = figures.length === 1 && figures[0].look.form !== "connector";
  return isAlone ? figures[0].node : { bounds: enclose(figures.map(({ box }) => box)), rotation: 0 };
}

/** @type {(editor: Editor) => Handle[]} */
export function handlesOf({ selected, camera, canEdit, tool, isDragging, editingId }) {
  if (!selected.length || !canEdit || tool !== "select" || isDragging || editingId !== undefined) return [];
  const [{ look, trace }] = selected;
  if (selected.length === 1 && (look.form === "connector" || (look.form === "line" && trace.length === 2))) {
    return [
      { kind: "end", name: "from", point: camera.toScreen(trace[0]), grip: [0, 0] },
      { kind: "end", name: "to", point: camera.toScreen(trace[trace.length - 1]), grip: [1, 1] },
    ];
  }
  const { bounds, rotation } = frameAround(selected);
  /** @type {(kind: Handle["kind"], name: string, grip: Point, gap: number) => Handle} */
  const handle = (kind, name, grip, gap) => {
    const point = camera.toScreen(pointAt({ bounds: grown(bounds, gap / camera.zoom), rotation }, grip));
    return { kind, name, grip, point };
  };
  // Handles step back from a small node, so that it can still be picked up.
  const gap = Math.min(...sizeOf(bounds)) * camera.zoom < SMALL_PIXELS ? 7 : 0;
  const corners = CORNERS.map(([name, grip]) => handle("resize", name, grip, gap));
  return [...corners, handle("rotate", "rotate", [0.5, 0], ROTATE_RISE + gap)];
}

/**
 * A handle, or the edge between two corners.
 * @type {(editor: Editor, point: Point, isTouch?: boolean) => Handle | undefined}
 */
export function handleAt(editor, point, isTouch = false) {
  const handles = handlesOf(editor);
  const near = handles.find((handle) => distance(handle.point, point) <= (isTouch ? 16 : 8));
  // The edge of a stroke or a hollow shape is how it is picked up.
  const isEdgeFree = editor.selected.every(({ look }) => look.fill.alpha || ["text", "image"].includes(look.form));
  if (near || !isEdgeFree) return near;
  const corners = handles.filter(({ kind }) => kind === "resize");
  for (const [at, from] of corners.entries()) {
    const to = corners[(at + 1) % corners.length];
    if (distanceToSegment(point, from.point, to.point) > 4) continue;
    const grip = /** @type {Point} */ ([(from.grip[0] + to.grip[0]) / 2, (from.grip[1] + to.grip[1]) / 2]);
    return { kind: "resize", name: "nesw"[at], point, grip };
  }
}
