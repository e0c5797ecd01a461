/** This person's selection, its handles, and the box that is being dragged out. */

import { setChildren, svg, whenChanged } from "../dom.js";
import { frameAround, handlesOf } from "../edit/handles.js";
import { boxPath, outlines } from "./marks.js";

/** @import { Editor } from "../edit/editor.js" */

/** @param {Editor} editor */
export function mountSelection(editor) {
  const { scene, camera } = editor;
  const layer = svg("svg", { class: "layer marks", "aria-hidden": "true" });
  editor.stage.append(layer);

  function draw() {
    const { selected, marquee, hovered } = editor;
    const handles = handlesOf(editor).map(({ point, kind, name }) => {
      const [x, y] = point;
      const shape = kind === "resize" ? { x: x - 4.5, y: y - 4.5, width: 9, height: 9, rx: 2 } : { cx: x, cy: y, r: 5 };
      return svg(kind === "resize" ? "rect" : "circle", { ...shape, class: "handle", "data-handle": name });
    });
    setChildren(layer, [
      hovered !== undefined && outlines(scene.figuresOf([hovered]), camera, { class: "hovered" }),
      selected.length > 0 && outlines(selected, camera, { class: "selected" }),
      selected.length > 1 && svg("path", { class: "group", d: boxPath(frameAround(selected), camera) }),
      marquee && svg("path", { class: "marquee", d: boxPath({ bounds: marquee, rotation: 0 }, camera) }),
      ...handles,
    ]);
  }

  editor.onFrame(
    whenChanged(() => {
      const { selection, marquee, hovered, isDragging, editingId, tool, canEdit } = editor;
      const isShown = selection.size || marquee || hovered !== undefined;
      return isShown
        ? [camera.key, scene.version, selection, marquee, hovered, isDragging, editingId, tool, canEdit]
        : [];
    }, draw),
  );
}
