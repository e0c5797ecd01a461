/** A canvasbus document drawn with Konva. Every node is a labelled box. */

import { box, connect } from "canvasbus";
import Konva from "konva";

const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? sessionStorage.getItem("token") ?? "";
sessionStorage.setItem("token", token);
history.replaceState(null, "", location.pathname);

const doc = await connect("canvas", "konva", { token, create: true });
const stage = new Konva.Stage({ container: "board", width: innerWidth, height: innerHeight, draggable: true });
const [layer, cursors] = [new Konva.Layer(), new Konva.Layer({ listening: false })];
stage.add(layer, cursors);
/** @type {Map<string, Konva.Group>} */
const groups = new Map();

/** @param {string} id */
function addGroup(id) {
  const group = new Konva.Group({ draggable: doc.me.role !== "viewer" });
  group.add(new Konva.Rect({ cornerRadius: 8, stroke: "#99a" }), new Konva.Text({ align: "center", fontSize: 16 }));
  // The edit shows at once. If the server refuses it, `change` fires again with the node as it was.
  group.on("dragend", () => {
    const [width, height] = [group.width(), group.height()];
    void doc.update(id, { bounds: box(group.x() - width / 2, group.y() - height / 2, width, height) });
  });
  groups.set(id, group);
  layer.add(group);
  return group;
}

/** @param {string} id */
function draw(id) {
  const node = doc.nodes.get(id);
  if (!node) {
    groups.get(id)?.destroy();
    return groups.delete(id);
  }
  const group = groups.get(id) ?? addGroup(id);
  const { minX, minY, maxX, maxY } = node.bounds;
  const size = { width: maxX - minX, height: maxY - minY };
  const offset = { x: size.width / 2, y: size.height / 2 };
  group.setAttrs({ ...size, offset, rotation: (node.rotation * 180) / Math.PI });
  if (!group.isDragging()) group.position({ x: minX + offset.x, y: minY + offset.y });
  group.children[0].setAttrs({ ...size, fill: String(node.payload.fill ?? "white") });
  group.children[1].setAttrs({ ...size, text: String(node.payload.label ?? ""), verticalAlign: "middle" });
}

for (const id of doc.nodes.keys()) draw(id);
doc.on("change", (ids) => ids.forEach(draw));

doc.on("presence", (peers) => {
  cursors.destroyChildren();
  for (const { name, state } of peers.values()) {
    const [x, y] = Array.isArray(state.cursor) ? state.cursor.map(Number) : [];
    if (Number.isFinite(x + y)) cursors.add(new Konva.Text({ x, y, text: `◤ ${name}`, fill: "#d6336c" }));
  }
});

stage.on("pointermove", () => {
  const at = stage.getRelativePointerPosition();
  if (at && doc.status === "live") doc.setPresence({ cursor: [at.x, at.y] });
});
stage.on("dblclick", () => {
  const { x, y } = stage.getRelativePointerPosition() ?? { x: 0, y: 0 };
  void doc.create({ kind: "note", bounds: box(x - 70, y - 45, 140, 90), payload: { label: "New", fill: "#fde68a" } });
});
addEventListener("keydown", ({ key, ctrlKey, metaKey }) => key === "z" && (ctrlKey || metaKey) && doc.undo());

const status = /** @type {HTMLElement} */ (document.querySelector("#status"));
function showStatus() {
  const state = doc.status !== "live" ? "Offline" : doc.unsaved ? "Saving" : "Saved";
  status.textContent = `${state}. Double-click to add a note, drag to move it, Ctrl+Z to undo.`;
}
showStatus();
doc.on("status", showStatus);
doc.on("unsaved", showStatus);
doc.on("rejected", (error) => (status.textContent = `Not saved: ${error.message}`));
