/** The document's images, fetched with its token. They are data URLs, which have no origin for a script to use. */

import { docPath } from "canvasbus";

/** @import { LiveDocument } from "canvasbus" */

export class Images {
  /** @type {Map<string, string>} */
  #ready = new Map();
  /** @type {Map<string, Promise<void>>} */
  #requests = new Map();
  /** @type {Set<string>} */
  #failed = new Set();
  #doc;
  #onLoad;

  /**
   * @param {LiveDocument} doc
   * @param {() => void} onLoad
   */
  constructor(doc, onLoad) {
    this.#doc = doc;
    this.#onLoad = onLoad;
    doc.on("status", (status) => {
      for (const asset of status === "live" ? [...this.#failed] : []) {
        this.#failed.delete(asset);
        this.#requests.delete(asset);
        void this.load(asset);
      }
    });
  }

  /** Changes whenever another image is ready. */
  get version() {
    return this.#ready.size;
  }

  /**
   * The image if it is here. If not, it is sent for.
   * @param {string} asset
   */
  get = (asset) => {
    void this.load(asset);
    return this.#ready.get(asset);
  };

  /** @param {string} asset */
  async load(asset) {
    // Anything else, such as "..", would name another route.
    if (!/^[\w-]+$/.test(asset)) return;
    if (!this.#requests.has(asset)) this.#requests.set(asset, this.#fetch(asset));
    await this.#requests.get(asset);
  }

  /** @param {string} asset */
  async #fetch(asset) {
    try {
      const response = await this.#doc.http.send("GET", docPath(this.#doc.id, `/assets/${asset}`));
      this.#ready.set(asset, await dataUrlOf(await response.blob()));
      this.#onLoad();
    } catch {
      this.#failed.add(asset);
    }
  }
}

/** @type {(blob: Blob) => Promise<string>} */
export function dataUrlOf(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}
