/** Other people's cursors and selections. */

import { html, icon, setChildren, setText, svg } from "../dom.js";
import { peerColor } from "../model/colors.js";
import { readPresence } from "../edit/presence.js";
import { outlines, placed, tag } from "./marks.js";

/** @import { Editor } from "../edit/editor.js" */

/** @param {Editor} editor */
export function mountPeers(editor) {
  const { doc, scene, camera } = editor;
  const selections = svg("svg", { class: "layer marks", "aria-hidden": "true" });
  const layer = html("div", { class: "layer marks", "aria-hidden": "true" });
  /** @type {Map<string, HTMLElement>} */
  const cursors = new Map();
  editor.stage.append(selections, layer);

  editor.onFrame(() => {
    const marks = [];
    const absent = new Set(cursors.keys());
    for (const peer of editor.preview ? [] : doc.peers.values()) {
      const { cursor, selection } = readPresence(peer);
      const stroke = peerColor(peer.id);
      if (selection.length) marks.push(outlines(scene.figuresOf(selection), camera, { class: "theirs", stroke }, 3));
      if (!cursor) continue;
      const element = cursors.get(peer.id) ?? html("div", { class: "cursor" }, icon("select"), tag("", "name"));
      if (!absent.delete(peer.id)) {
        element.style.setProperty("--peer", stroke);
        cursors.set(peer.id, layer.appendChild(element));
      }
      setText(element.children[1], peer.name);
      placed(element, camera.toScreen(cursor));
    }
    for (const id of absent) {
      cursors.get(id)?.remove();
      cursors.delete(id);
    }
    if (marks.length || selections.firstChild) setChildren(selections, marks);
  });
}
