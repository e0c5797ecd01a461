/** Files in and out: images, imported boards and exports. */

import { docPath } from "canvasbus";
import { counted, html } from "../dom.js";
import { dataUrlOf } from "../draw/images.js";
import { pictureOf } from "../draw/picture.js";
import { centreOf } from "../model/geometry.js";
import { notify, notifyError } from "../panels/notices.js";
import { commitNew, withPayload } from "./changes.js";
import { screenPoint } from "./pointer.js";
import { newNode } from "./tools.js";

/** @import { Point } from "../model/geometry.js" */
/** @import { Editor } from "./editor.js" */

const LARGEST_IMAGE_SIDE = 480;
const SUFFIXES = { svg: "svg", excalidraw: "excalidraw", jsoncanvas: "canvas", json: "json" };

/** @type {(editor: Editor, files: File[], point: Point) => Promise<void>} */
export async function addFiles(editor, files, [x, y]) {
  for (const [at, file] of files.entries()) {
    const isImage = file.type.startsWith("image/");
    const work = isImage ? addImage(editor, file, [x + at * 32, y + at * 32]) : importBoard(editor, file);
    await editor.track(work).catch((error) => notifyError(`“${file.name}” could not be added`, error));
  }
}

/** @type {(editor: Editor, file: File, point: Point) => Promise<void>} */
async function addImage(editor, file, point) {
  const response = await editor.doc.http.send("POST", docPath(editor.doc.id, "/assets"), { body: file });
  const { id } = await response.json();
  const image = html("img", { src: await dataUrlOf(file) });
  await image.decode();
  const [width, height] = [image.naturalWidth || 300, image.naturalHeight || 150];
  const scale = Math.min(1, LARGEST_IMAGE_SIDE / Math.max(width, height));
  const node = newNode(editor, "image", point, [Math.ceil(width * scale), Math.ceil(height * scale)]);
  commitNew(editor, "Add", [withPayload(node, { asset: id })]);
  editor.set({ tool: "select" });
}

/** @type {(editor: Editor, file: File) => Promise<void>} */
async function importBoard(editor, file) {
  const { doc, scene } = editor;
  const before = new Set(doc.nodes.keys());
  const query = new URLSearchParams({ label: `Import ${file.name}` });
  const response = await doc.http.send("POST", docPath(doc.id, `/import?${query}`), { body: file });
  const { revision, nodeCount } = await response.json();
  await doc.waitForRevision(revision);
  const added = [...doc.nodes.keys()].filter((id) => !before.has(id));
  // It may have landed on top of other work. Selected, it can be dragged clear in one go.
  editor.select(before.size ? added : []);
  editor.zoomToFit(scene.figuresOf(added));
  notify(`Imported ${counted(nodeCount, "item")} from “${file.name}”.`);
}

/** @type {(editor: Editor, accept?: string) => void} */
export function chooseFiles(editor, accept) {
  const onchange = () => addFiles(editor, [...(input.files ?? [])], centreOf(editor.camera.view));
  const input = html("input", { type: "file", multiple: true, accept, onchange });
  input.click();
}

/** @param {Editor} editor */
export const chooseImage = (editor) => chooseFiles(editor, "image/*");

/** @type {(editor: Editor, format: keyof typeof SUFFIXES) => Promise<void>} */
export async function exportBoard({ doc, scene, images }, format) {
  const fromServer = async () => {
    if (doc.status === "live") await doc.flush();
    return (await doc.http.send("GET", docPath(doc.id, `/export?format=${format}`))).blob();
  };
  try {
    const content = await (format === "svg" ? pictureOf(scene, images) : fromServer());
    const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
    html("a", { href, download: `${doc.id}.${SUFFIXES[format]}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    notifyError("The board could not be exported", error);
  }
}

/** @param {Editor} editor */
export function mountDropping(editor) {
  /** @param {DragEvent} event */
  function onDrag(event) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    // Otherwise the browser would leave the board to show the file.
    event.preventDefault();
    editor.stage.classList.toggle("is-drop-target", event.type === "dragover" && editor.canEdit);
    if (event.type !== "drop") return;
    if (!editor.canEdit) return notify("Files cannot be added here: the board is read-only.", { isError: true });
    void addFiles(editor, [...event.dataTransfer.files], editor.camera.toBoard(screenPoint(editor, event)));
  }
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) addEventListener(type, onDrag);
}
