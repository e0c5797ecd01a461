/** Where agents are working, and what they propose, as ghosts. */

import { isOpen, runCommands, stamped } from "canvasbus";
import { html, setChildren, svg, whenChanged } from "../dom.js";
import { centreOf, clamp, grown, sizeOf } from "../model/geometry.js";
import { figureOf } from "../model/scene.js";
import { theme } from "../theme.js";
import { drawFigure, placement } from "./figure.js";
import { outlines, placed, tag } from "./marks.js";
import { pathThrough } from "./strokes.js";

/** @import { Proposal } from "canvasbus" */
/** @import { Editor } from "../edit/editor.js" */
/** @import { Job, Jobs } from "../model/jobs.js" */

const AREA_GAP = 10;

/** @type {(editor: Editor, jobs: Jobs) => void} */
export function mountPlans(editor, jobs) {
  const { doc, scene, camera } = editor;
  const layer = svg("svg", { class: "layer marks", "aria-hidden": "true" });
  const tags = html("div", { class: "layer marks", "aria-hidden": "true" });
  editor.stage.append(layer, tags);

  /** @param {Job} job */
  function drawArea({ area, status, agentName, statusText }) {
    if (!area) return;
    const outer = grown(area, AREA_GAP / camera.zoom);
    const [x, y] = camera.toScreen([outer.minX, outer.minY]);
    const [width, height] = sizeOf(outer).map((length) => length * camera.zoom);
    layer.append(svg("rect", { class: `agent-area ${status}`, x, y, width, height, rx: 12 }));
    // The tag stays in sight, and clear of the top bar, while any of the area is.
    const corner = [clamp(12, x, x + width), clamp(68, y - 28, y + height)];
    tags.append(placed(tag(`${agentName} · ${statusText}`, `agent ${status}`), [corner[0], corner[1]]));
  }

  /** @param {Proposal} proposal */
  function drawGhosts({ commands, author }) {
    let results;
    try {
      results = runCommands(stamped(commands, author), (id) => doc.nodes.get(id));
    } catch {
      return; // It no longer fits the board, and accepting it will say why.
    }
    const lookup = (/** @type {string} */ id) => (results.has(id) ? results.get(id) : scene.lookup(id));
    const ghosts = [...results.values()].flatMap((node) => (node ? [figureOf(node, lookup)] : []));
    const style = { isDark: theme.isDark, hasLabel: true, imageOf: editor.images.get };
    const drawn = ghosts.map((ghost) => {
      const transform = placement(ghost, [camera.x, camera.y]);
      return svg("g", { "data-ghost-id": ghost.node.id, transform }, ...drawFigure(ghost, style));
    });
    const trails = ghosts.map(({ node, box }) => {
      const from = scene.figures.get(node.id)?.box ?? box;
      return pathThrough([from, box].map((place) => camera.toScreen(centreOf(place))));
    });
    const doomed = scene.figuresOf([...results.keys()].filter((id) => !results.get(id)));
    layer.append(
      svg("path", { class: "trail", d: trails.join("") }),
      svg("g", { class: "ghosts", transform: `scale(${camera.zoom})` }, ...drawn),
      outlines(ghosts, camera, { class: "proposed" }, 2),
      outlines(doomed, camera, { class: "doomed" }, 2),
    );
  }

  const openJobs = () => [...jobs.all.values()].filter(isOpen);
  const isBusy = () => !editor.preview && (doc.desk.proposals.size > 0 || openJobs().length > 0);
  editor.onFrame(
    whenChanged(
      () => (isBusy() ? [camera.key, scene.version, jobs.version, theme.isDark] : []),
      () => {
        for (const element of [layer, tags]) setChildren(element, []);
        if (!isBusy()) return;
        openJobs().forEach(drawArea);
        doc.desk.proposals.forEach(drawGhosts);
      },
    ),
  );
}
