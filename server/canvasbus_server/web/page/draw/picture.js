/** The whole board as an SVG file that needs nothing else. */

import { box, enclose } from "canvasbus";
import { svg } from "../dom.js";
import { grown, sizeOf } from "../model/geometry.js";
import { byDepth } from "../model/scene.js";
import { PAPER, drawFigure, placement } from "./figure.js";

/** @import { Scene } from "../model/scene.js" */
/** @import { Images } from "./images.js" */

/** @type {(scene: Scene, images: Images) => Promise<Blob>} */
export async function pictureOf(scene, images) {
  const figures = [...scene.figures.values()].filter(({ isSketch }) => !isSketch).sort(byDepth);
  await Promise.all(figures.filter(({ look }) => look.form === "image").map(({ look }) => images.load(look.asset)));
  const area = grown(figures.length ? enclose(figures.map(({ reach }) => reach)) : box(0, 0, 0, 0), 16);
  const [width, height] = sizeOf(area).map(Math.ceil);
  const picture = svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}` },
    svg("rect", { width, height, fill: PAPER.light }),
  );
  for (const figure of figures) {
    const parts = drawFigure(figure, { isDark: false, hasLabel: true, imageOf: images.get });
    picture.append(svg("g", { transform: placement(figure, [area.minX, area.minY]) }, ...parts));
  }
  for (const text of picture.querySelectorAll("text")) {
    text.setAttributeNS("http://www.w3.org/XML/1998/namespace", "xml:space", "preserve");
  }
  return new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" });
}
