/** The HTTP API, for what a live document does not cover: history, files and images. */

import { fetchToken } from "./connection.js";
import { DisconnectedError, InvalidError, errorFromWire } from "./errors.js";
import { toJson } from "./values.js";

/** @import { TokenSource } from "./types.js" */

/** @type {(doc: string, rest?: string) => string} */
export const docPath = (doc, rest = "") => `/api/docs/${encodeURIComponent(doc)}${rest}`;

/**
 * The server's HTTP address, with no closing slash. In a page it may be given relative to the page.
 * @param {string | URL} url
 */
export function serverUrl(url) {
  const base = globalThis.location?.href;
  const parsed = URL.canParse(url, base) ? new URL(url, base) : undefined;
  if (!parsed || !/^(http|ws)s?:$/.test(parsed.protocol)) {
    throw new InvalidError("must start with http://, https://, ws:// or wss://", { path: "url" });
  }
  return (parsed.origin + parsed.pathname).replace(/^ws/, "http").replace(/\/$/, "");
}

/** Every refusal is thrown as its CanvasbusError. */
export class HttpClient {
  #url;
  #token;

  /**
   * @param {string | URL} url
   * @param {{ token?: TokenSource }} [options]
   */
  constructor(url, { token } = {}) {
    this.#url = serverUrl(url);
    this.#token = token;
  }

  /**
   * @param {string} method
   * @param {string} path With its query, if any.
   * @param {RequestInit} [options]
   */
  async send(method, path, options = {}) {
    const headers = new Headers(options.headers);
    const token = await fetchToken(this.#token);
    if (token) headers.set("authorization", `Bearer ${token}`);
    const response = await fetch(this.#url + path, { ...options, method, headers }).catch((error) => {
      throw options.signal?.aborted ? error : new DisconnectedError(`cannot reach ${this.#url}`);
    });
    if (response.ok) return response;
    const refusal = await response.json().catch(() => undefined);
    if (typeof refusal?.code === "string") throw errorFromWire(refusal);
    throw new DisconnectedError(`${this.#url} answered ${response.status}, and not as canvasbus does`);
  }

  /**
   * Send JSON and return the JSON reply.
   * @type {(method: string, path: string, body?: unknown, options?: RequestInit) => Promise<any>}
   */
  async call(method, path, body, options) {
    const content = body === undefined ? {} : { body: toJson(body), headers: { "content-type": "application/json" } };
    const response = await this.send(method, path, { ...content, ...options });
    return response.status === 204 ? undefined : response.json();
  }
}
