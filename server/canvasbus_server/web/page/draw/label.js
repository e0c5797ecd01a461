/** Where a figure's label sits, and the label as SVG text. */

import { box } from "canvasbus";
import { svg } from "../dom.js";
import { centredOn, clamp, sizeOf, tidy } from "../model/geometry.js";
import { lengthOf, middleOf } from "../model/route.js";
import { OUTER_LABEL_EMS } from "../model/scene.js";
import { FONTS, LINE_HEIGHT, typeset } from "./typeset.js";

/** @import { Figure } from "../model/scene.js" */
/** @import { Run } from "./markdown.js" */

const SHARES = new Map(Object.entries({ left: 0, top: 0, center: 0.5, middle: 0.5, right: 1, bottom: 1 }));
const ANCHORS = ["start", "middle", "end"];
/** How much of a shape's box is safely inside its outline. */
const INNER_SHARES = new Map(Object.entries({ ellipse: 0.8, diamond: 0.62 }));
const BASELINE = 0.96;

/**
 * The room for the label, from the top left of the figure, and how far across and down in it the text sits.
 * @param {Figure} figure
 */
export function labelPlace({ node, look, trace, box: extent }) {
  const [width, height] = sizeOf(node.bounds);
  const outer = look.fontSize * OUTER_LABEL_EMS;
  if (look.isStroke) {
    const [x, y] = middleOf(trace);
    const wide = clamp(lengthOf(trace), outer * 0.6, outer);
    return { room: centredOn([x - extent.minX, y - extent.minY], [wide, outer]), across: 0.5, down: 0.5 };
  }
  if (look.form === "frame") {
    const rise = look.fontSize * LINE_HEIGHT * 2;
    return { room: box(2, -rise - 6, Math.max(width, outer / 2), rise), across: 0, down: 1 };
  }
  const share = INNER_SHARES.get(look.form) ?? 1;
  const isPadded = look.form === "card" || look.form === "note";
  const padding = look.form === "text" ? 0 : isPadded ? clamp(Math.min(width, height) / 5, 2, 16) : 4;
  const inner = [width * share - padding * 2, height * share - padding * 2].map((length) => Math.max(1, length));
  const room = centredOn([width / 2, height / 2], [inner[0], inner[1]]);
  return { room, across: SHARES.get(look.textAlign) ?? 0, down: SHARES.get(look.verticalAlign) ?? 0 };
}

/** @type {(figure: Figure, ink: string, paper: string) => SVGElement} */
export function drawLabel(figure, ink, paper) {
  const { look } = figure;
  const { room, across, down } = labelPlace(figure);
  const [width, height] = sizeOf(room);
  const setting = typeset(look, width, height);
  const isSnug = look.isMarkdown && height - setting.height < look.fontSize * 1.5;
  const top = room.minY + (height - setting.height) * (isSnug ? 0.5 : down);
  const anchor = ANCHORS[across * 2];
  const group = svg("g", { class: "label", fill: ink, "font-family": FONTS[look.fontFamily], "text-anchor": anchor });
  if (look.isStroke) {
    const [x, y] = [room.minX + (width - setting.width) / 2 - 5, top - 2];
    group.append(svg("rect", { x, y, width: setting.width + 10, height: setting.height + 4, rx: 4, fill: paper }));
  }
  for (const line of setting.lines.filter(({ runs }) => runs.length)) {
    const x = room.minX + line.indent + (width - line.indent) * across;
    const place = { y: tidy(top + line.top + line.size * BASELINE), "font-size": tidy(line.size) };
    if (line.marker) {
      const end = tidy(x - line.width * across - line.size * 0.35);
      group.append(svg("text", { ...place, x: end, "text-anchor": "end" }, line.marker));
    }
    // The space is not drawn. It keeps words apart for search and for screen readers.
    group.append(svg("text", { ...place, x: tidy(x) }, ...line.runs.map(drawRun)), " ");
  }
  group.normalize();
  return group;
}

/** @type {(run: Run) => SVGElement | string} */
function drawRun({ text, bold, italic, code, link, struck }) {
  if (!(bold || italic || code || link || struck)) return text;
  const style = {
    "font-weight": bold && "bold",
    "font-style": italic && "italic",
    "font-family": code && FONTS.mono,
    "text-decoration": (link && "underline") || (struck && "line-through"),
  };
  return svg("tspan", style, text);
}
