/** What one person is doing on the board, and the frame loop that everything on the screen follows. */

import { enclose, targetOf } from "canvasbus";
import { Images } from "../draw/images.js";
import { Camera } from "../model/camera.js";
import { grown } from "../model/geometry.js";
import { byDepth, Scene } from "../model/scene.js";
import { notifyError } from "../panels/notices.js";

/** @import { Bounds, CanvasNode, Command, LiveDocument } from "canvasbus" */
/** @import { Point } from "../model/geometry.js" */
/** @import { Drafts, Figure } from "../model/scene.js" */
/** @import { Tool } from "./tools.js" */

export class Editor {
  scene = new Scene();
  camera = new Camera(() => this.invalidate());
  /** @type {ReadonlySet<string>} Replaced on every change. */
  selection = new Set();
  /** The selection is only what was last dragged, added or typed in, so a prompt is not about it. */
  isSelectionIncidental = false;
  /** @type {Tool} */
  tool = "select";
  /** @type {Point | undefined} Where the pointer is on the board. */
  cursor;
  /** @type {string | undefined} */
  hovered;
  /** @type {Bounds | undefined} */
  marquee;
  /** @type {string | undefined} The node whose label is being typed. */
  editingId;
  /** @type {{ title: string, restore: object } | undefined} The past state that is shown in place of the document. */
  preview;
  isDragging = false;
  isSpaceHeld = false;
  /** @type {Drafts} What others are shown of this person's drag. */
  sharedDrafts = new Map();
  /** @type {Set<unknown>} Work that the document does not hold yet, such as typing and uploads. */
  unfinished = new Set();
  /** @type {Set<() => void>} */
  #painters = new Set();
  #isFrameDue = false;
  /** @type {{ selection?: ReadonlySet<string>, version?: number, figures: Figure[] }} */
  #selected = { figures: [] };

  /**
   * @param {LiveDocument} doc
   * @param {HTMLElement} stage
   */
  constructor(doc, stage) {
    this.doc = doc;
    this.stage = stage;
    this.images = new Images(doc, () => this.invalidate());
    this.scene.load(doc.nodes);
    doc.on("change", (ids) => this.preview || this.scene.update(ids));
    // Everyone stacks nodes of equal zIndex in the order of their commits, not of their arrival on this screen.
    doc.on("commit", ({ commands }) => {
      const created = commands.filter(({ type }) => type === "create").map(targetOf);
      if (!this.preview) this.scene.update(created, { areNew: true });
    });
    for (const event of /** @type {const} */ (["change", "presence", "status", "unsaved"])) {
      doc.on(event, () => this.invalidate());
    }
  }

  /** Whether this person may change the document at all. */
  get isWriter() {
    return ["editor", "admin"].includes(this.doc.me.role) && !this.doc.me.proposeOnly;
  }

  get canEdit() {
    return this.isWriter && !this.preview && this.doc.status !== "closed";
  }

  /** The selected figures that still exist, from the bottom up. */
  get selected() {
    const [{ selection, scene }, kept] = [this, this.#selected];
    if (kept.selection !== selection || kept.version !== scene.version) {
      this.#selected = { selection, version: scene.version, figures: scene.figuresOf(selection).sort(byDepth) };
    }
    return this.#selected.figures;
  }

  get selectedNodes() {
    return this.selected.map(({ node }) => node);
  }

  /**
   * Returns a function that stops it.
   * @param {() => void} painter
   */
  onFrame(painter) {
    this.#painters.add(painter);
    this.invalidate();
    return () => void this.#painters.delete(painter);
  }

  invalidate() {
    if (this.#isFrameDue) return;
    this.#isFrameDue = true;
    requestAnimationFrame(() => {
      this.#isFrameDue = false;
      for (const painter of this.#painters) painter();
    });
  }

  /** @param {Partial<Editor>} fields */
  set(fields) {
    Object.assign(this, fields);
    this.invalidate();
  }

  /** @type {(ids: Iterable<string>, options?: { isIncidental?: boolean }) => void} */
  select(ids, { isIncidental = false } = {}) {
    this.set({ selection: new Set(ids), isSelectionIncidental: isIncidental });
  }

  /** @param {Figure[]} [figures] By default all. */
  zoomToFit(figures = [...this.scene.figures.values()]) {
    const boxes = figures.map(({ box, look }) => (look.form === "frame" ? grown(box, 0, look.fontSize * 2) : box));
    if (boxes.length) this.camera.fit(enclose(boxes));
  }

  /**
   * Show a drag here and to others, without committing it.
   * @param {Drafts} drafts
   */
  showDrafts(drafts) {
    this.scene.setDrafts("", drafts);
    this.set({ sharedDrafts: drafts });
  }

  /**
   * Submit commands as one step of undo, in place of any drafts. A refusal becomes a notice.
   * @type {(label: string, commands: Command[]) => void}
   */
  commit(label, commands) {
    const shown = this.sharedDrafts;
    const submit = async () => commands.length && this.canEdit && this.doc.submit(commands, { label });
    // Others keep seeing the drag until its commit has reached them, so nothing jumps back in between.
    void submit()
      .catch((error) => notifyError(`“${label}” was not saved`, error))
      .then(() => this.sharedDrafts === shown && this.set({ sharedDrafts: new Map() }));
    this.scene.setDrafts("", new Map());
    this.invalidate();
  }

  /**
   * @param {Editor["preview"]} preview Undefined goes back to the document.
   * @param {CanvasNode[]} [nodes]
   */
  showPast(preview, nodes = []) {
    this.scene.load(preview ? new Map(nodes.map((node) => [node.id, node])) : this.doc.nodes);
    this.set({ preview, selection: new Set(), tool: "select" });
  }

  /**
   * Count a request as unsaved work until it is answered.
   * @type {<T>(work: Promise<T>) => Promise<T>}
   */
  track(work) {
    this.unfinished.add(work);
    this.invalidate();
    return work.finally(() => {
      this.unfinished.delete(work);
      this.invalidate();
    });
  }
}
