/**
 * Keeps the screen in step with the scene. Only an area a little larger than the view is drawn, and it is
 * chosen again only when the view leaves it, so a frame costs what is in view and not what is in the document.
 */

import { box, touches } from "canvasbus";
import { svg, whenChanged } from "../dom.js";
import { contains, grown, sizeOf } from "../model/geometry.js";
import { theme } from "../theme.js";
import { Detail } from "./detail.js";
import { Overview } from "./overview.js";

/** @import { Editor } from "../edit/editor.js" */

const MARGIN_SHARE = 0.2;
const ZOOM_DRIFT = 1.3;
const MAX_DETAILED = 1500;
const MAX_MENDED = 100;
const DOT_SPACING = 32;

/** @param {Editor} editor */
export function mountBoard(editor) {
  const { scene, camera, stage, images } = editor;
  const [detail, overview] = [new Detail(images), new Overview()];
  let held = { area: box(0, 0, 0, 0), zoom: 0, isDark: false, images: 0, count: 0 };

  function drawAfresh() {
    const { view, zoom } = camera;
    const [width, height] = sizeOf(view);
    const area = grown(view, width * MARGIN_SHARE, height * MARGIN_SHARE);
    const figures = scene.search(area);
    const isCrowded = figures.filter((figure) => touches(figure.box, view)).length > MAX_DETAILED;
    detail.showOnly(isCrowded ? [] : figures, camera, theme.isDark);
    if (isCrowded) overview.draw(figures, area, zoom, theme.isDark);
    overview.element.hidden = !isCrowded;
    held = { area, zoom, isDark: theme.isDark, images: images.version, count: figures.length };
  }

  const slideDots = whenChanged(
    () => [camera.key],
    () => {
      const spacing = DOT_SPACING * camera.zoom * 2 ** -Math.round(Math.log2(camera.zoom));
      const [x, y] = camera.toScreen([0, 0]);
      stage.style.backgroundSize = `${spacing}px ${spacing}px`;
      stage.style.backgroundPosition = `${(x % spacing) - spacing / 2}px ${(y % spacing) - spacing / 2}px`;
    },
  );

  stage.append(overview.element, svg("svg", { class: "layer" }, detail.element));
  editor.onFrame(() => {
    const replaced = scene.takeReplaced();
    const drift = Math.max(camera.zoom / held.zoom, held.zoom / camera.zoom);
    const isOutOfDate = held.isDark !== theme.isDark || held.images !== images.version;
    const isFlooded = replaced.size > MAX_MENDED || detail.count > held.count + MAX_DETAILED;
    if (drift > ZOOM_DRIFT || !contains(held.area, camera.view) || isOutOfDate || isFlooded) drawAfresh();
    else {
      for (const [id, before] of replaced) {
        const seen = [before, scene.figures.get(id)].map((one) => (one && touches(one.reach, held.area) ? one : null));
        if (!overview.element.hidden) for (const figure of seen) figure && overview.mend(scene, figure.reach);
        else if (seen[1]) detail.show(seen[1]);
        else detail.hide(id);
      }
    }
    detail.muteLabel(editor.editingId);
    detail.present(camera);
    if (!overview.element.hidden) overview.present(camera);
    slideDots();
  });
}
