/** Who is here. */

import { html, icon, setChildren, whenChanged } from "../dom.js";
import { readPresence } from "../edit/presence.js";
import { peerColor } from "../model/colors.js";

/** @import { LiveDocument } from "canvasbus" */
/** @import { Editor } from "../edit/editor.js" */

const MAX_FACES = 4;

/**
 * A user's name if they are here, and otherwise their id.
 * @type {(doc: LiveDocument, user: string) => string}
 */
export const nameOf = (doc, user) => [doc.me, ...doc.peers.values()].find((one) => one.user === user)?.name ?? user;

/** @type {(name: string, colorKey: string, isAgent?: boolean) => HTMLElement} */
export function avatar(name, colorKey, isAgent) {
  const element = html("span", { class: "avatar", "aria-hidden": "true" }, isAgent ? icon("agent") : [...name][0]);
  if (!isAgent) element.style.setProperty("--peer", peerColor(colorKey));
  return element;
}

/** @param {Editor} editor */
export function people({ doc, camera }) {
  const element = html("div", { class: "people", role: "group", "aria-label": "People here" });
  /** @param {string} id */
  function visit(id) {
    const peer = doc.peers.get(id);
    const cursor = peer && readPresence(peer).cursor;
    if (cursor) camera.centreOn(cursor);
  }
  const paint = whenChanged(
    () => [...doc.peers.keys()],
    () => {
      const all = [doc.me, ...doc.peers.values()];
      const faces = all.slice(0, MAX_FACES).map(({ id, name, role }) => {
        const label = id === doc.me.id ? `${name} (you)` : name;
        return html(
          "button",
          { "aria-label": label, title: label, onclick: () => visit(id) },
          avatar(name, id, role === "agent"),
        );
      });
      const rest = all.slice(MAX_FACES).map(({ name }) => name);
      setChildren(element, [
        ...faces,
        rest.length > 0 && html("span", { class: "more", title: rest.join(", ") }, `+${rest.length}`),
      ]);
    },
  );
  doc.on("presence", paint);
  paint();
  return element;
}
