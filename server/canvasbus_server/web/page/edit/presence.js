/** What this tab tells others, and what it believes of theirs. docs/canvas-page.md gives the form. */

import { stamp } from "canvasbus";
import { whenChanged } from "../dom.js";
import { isBounds, isCoordinate, isPoint, tidy } from "../model/geometry.js";

/** @import { CanvasNode, Peer } from "canvasbus" */
/** @import { Point } from "../model/geometry.js" */
/** @import { Drafts } from "../model/scene.js" */
/** @import { Editor } from "./editor.js" */
/** @typedef {{ cursor?: Point, selection: string[], drafts: Drafts }} Presence */

const INTERVAL_MS = 33;
const MAX_SHARED_NODES = 200;
const MAX_SHARED_POINTS = 300;
/** @type {WeakMap<Peer, Presence>} */
const known = new WeakMap();

/** @type {(value: unknown) => any[]} */
const listOf = (value) => (Array.isArray(value) ? value : []);

/** @type {(peer: Peer) => Presence} */
export function readPresence(peer) {
  const { cursor, selection, drafts } = peer.state;
  const presence = known.get(peer) ?? {
    cursor: isPoint(cursor) ? cursor : undefined,
    selection: listOf(selection).filter((id) => typeof id === "string"),
    // Someone who may not edit may not seem to.
    drafts: new Map(["editor", "admin"].includes(peer.role) ? listOf(drafts).flatMap(readDraft) : []),
  };
  known.set(peer, presence);
  return presence;
}

/** @type {(draft: any) => [string, Partial<CanvasNode>][]} */
function readDraft(draft) {
  const { id, kind, bounds, rotation, payload } = draft ?? {};
  if (typeof id !== "string") return [];
  const fields = {
    ...(isBounds(bounds) && { bounds }),
    ...(isCoordinate(rotation) && { rotation }),
    ...(payload && typeof payload === "object" && { payload }),
  };
  const isSketch = typeof kind === "string" && isBounds(bounds);
  return [[id, isSketch ? stamp({ id, kind, bounds, zIndex: Infinity, ...fields }, "") : fields]];
}

/** @type {(draft: [string, Partial<CanvasNode>]) => object} */
function writeDraft([id, { kind, bounds, rotation, payload }]) {
  const points = listOf(payload?.points);
  const stride = Math.ceil(points.length / MAX_SHARED_POINTS);
  const thinned = points.filter((_, at) => (points.length - 1 - at) % stride === 0);
  return { id, kind, bounds, rotation, payload: payload && { ...payload, points: thinned, source: undefined } };
}

/** @param {Editor} editor */
export function mountPresence(editor) {
  const { doc, scene } = editor;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let pause;

  const sendIfChanged = whenChanged(
    () => [editor.cursor, editor.selection, editor.sharedDrafts],
    () => {
      if (doc.status === "closed") return;
      const state = {
        cursor: editor.cursor?.map(tidy),
        selection: [...editor.selection].slice(0, MAX_SHARED_NODES),
        drafts: [...editor.sharedDrafts].slice(0, MAX_SHARED_NODES).map(writeDraft),
      };
      const isTooLarge = () => new Blob([JSON.stringify(state)]).size > doc.limits.presenceBytes;
      while (state.selection.length + state.drafts.length && isTooLarge()) {
        for (const list of [state.selection, state.drafts]) list.length = Math.floor(list.length * 0.7);
      }
      doc.setPresence(state);
      pause = setTimeout(() => {
        pause = undefined;
        sendIfChanged();
      }, INTERVAL_MS);
    },
  );
  editor.onFrame(() => pause ?? sendIfChanged());
  // A hidden tab draws no frames, and what it last showed must not stay on other screens.
  const sendNow = () => document.hidden && sendIfChanged();
  document.addEventListener("visibilitychange", sendNow);
  doc.on("unsaved", () => setTimeout(sendNow));

  /** @type {Map<string, Drafts>} */
  let shown = new Map();
  function showDrags() {
    const peers = editor.preview ? [] : [...doc.peers.values()];
    const now = new Map(peers.map((peer) => [peer.id, readPresence(peer).drafts]));
    for (const id of shown.keys()) if (!now.has(id)) scene.setDrafts(id, new Map());
    for (const [id, drafts] of now) if (drafts !== shown.get(id)) scene.setDrafts(id, drafts);
    shown = now;
  }
  doc.on("presence", showDrags);
}
