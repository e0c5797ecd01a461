/**
 * This tab's token. It arrives in the address, leaves it at once, and is kept for this tab and this board alone.
 * A tab that has none can ask the board's other open tabs, so no token outlives the tabs that use it.
 */

import { stored } from "./storage.js";

const name = `token:${location.pathname}`;

export class Access {
  #token = stored("sessionStorage", name);
  #tabs = new BroadcastChannel(`canvasbus.v1.${name}`);
  /** @type {Set<string | undefined>} */
  #refused = new Set();
  /** @type {(() => void) | undefined} */
  #onToken;

  constructor() {
    this.#readAddress();
    addEventListener("hashchange", () => {
      const before = this.token;
      this.#readAddress();
      if (this.token === before) return;
      if (this.#onToken) this.#onToken();
      else location.reload();
    });
    this.#tabs.onmessage = ({ data }) => {
      if (data.isWanted && !this.#refused.has(this.token)) this.share();
      else if (data.token && this.#onToken && !this.#refused.has(data.token)) this.offer(data.token);
    };
  }

  get token() {
    return this.#token.get();
  }

  /** Let waiting tabs have this one's token. */
  share() {
    if (this.token) this.#tabs.postMessage({ token: this.token });
  }

  /** @param {string} text A token, or a link that holds one. */
  offer(text) {
    this.#token.set(tokenIn(text) ?? text.trim());
    this.#onToken?.();
  }

  /** The server refused the present token. Resolves when there is another to try. */
  async replacement() {
    this.#refused.add(this.token);
    this.#tabs.postMessage({ isWanted: true });
    await new Promise((resolve) => (this.#onToken = () => resolve(undefined)));
    this.#onToken = undefined;
  }

  #readAddress() {
    const token = tokenIn(location.hash);
    if (token === undefined) return;
    this.#token.set(token);
    history.replaceState(null, "", location.pathname + location.search);
  }
}

/** @param {string} link */
const tokenIn = (link) => new URLSearchParams(link.split("#")[1]).get("token")?.trim();
