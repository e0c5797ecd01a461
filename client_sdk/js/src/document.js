/** `connect`, and the live document that it gives. */

import { Desk } from "./desk.js";
import { DisconnectedError, InvalidError, TooLargeError } from "./errors.js";
import { defer } from "./events.js";
import { Follower } from "./follower.js";
import { HttpClient, serverUrl } from "./http.js";
import { byteLength, newId } from "./values.js";

/** @import { SocketClass } from "./connection.js" */
/** @import { RevisionConflictError } from "./errors.js" */
/** @import { Events } from "./events.js" */
/** @import { CanvasNode, Command, Commit, Identity, Limits, NewNode, Patch, Peer } from "./types.js" */
/** @import { Scope, SubmitOptions, TokenSource } from "./types.js" */

/**
 * An edit shows in `nodes` at once and returns a promise of its commit. A refused edit is rolled back, rejects
 * that promise and fires `rejected`, so there is no need to await it.
 */
export class LiveDocument {
  #follower;
  #idPrefix = newId();
  #count = 0;

  /**
   * @param {string} id
   * @param {Follower} follower
   * @param {HttpClient} http
   */
  constructor(id, follower, http) {
    this.#follower = follower;
    this.id = id;
    /** The same server's HTTP API, with the same token. */
    this.http = http;
    /** @type {ReadonlyMap<string, CanvasNode>} The nodes exactly as they are at `revision`. */
    this.confirmed = follower.replica.confirmed;
    /** @type {ReadonlyMap<string, Peer>} Other clients that have set a presence. */
    this.peers = follower.peers;
    this.desk = new Desk(follower.ledger, (message) => follower.sendNow(message));
  }

  /** @returns {ReadonlyMap<string, CanvasNode>} The nodes with this client's pending edits applied. */
  get nodes() {
    return this.#follower.replica.nodes;
  }

  get revision() {
    return this.#follower.revision;
  }

  /** @returns {Identity & { proposeOnly: boolean }} This client as the server knows it. */
  get me() {
    return this.#follower.welcome.you;
  }

  /** @returns {Limits} */
  get limits() {
    return this.#follower.welcome.limits;
  }

  get status() {
    return this.#follower.status;
  }

  /** Why the server closed the document for good, if it did. */
  get closedBy() {
    return this.#follower.closedBy;
  }

  /** How many edits have no verdict yet. */
  get unsaved() {
    return this.#follower.pending.edits.size;
  }

  newActionId() {
    return this.#idPrefix + (this.#count++).toString(16);
  }

  /**
   * Commit these commands together. One that is too large, or is not JSON, throws at once.
   * @param {Command[]} commands
   * @param {SubmitOptions} [options]
   */
  submit(commands, { actionId = this.newActionId(), ...options } = {}) {
    // The server could not say which edit it refuses.
    if (typeof actionId !== "string" || !/^\P{Surrogate}{1,256}$/u.test(actionId)) {
      throw new InvalidError("must be text of 1 to 256 characters", { path: "actionId" });
    }
    return this.#follower.submit({ ...options, type: "submit", actionId, commands: [...commands] });
  }

  /**
   * Add a node. Without an id it gets a random one.
   * @param {Omit<NewNode, "id"> & { id?: string }} node
   */
  create({ id = newId(), ...fields }) {
    return this.submit([{ type: "create", node: { id, ...fields } }]);
  }

  /**
   * Change the given fields. `payload` merges by key, and `unset` removes keys.
   * @param {string} id
   * @param {Patch & { unset?: string[] }} changes
   */
  update(id, { unset, ...patch }) {
    return this.submit([{ type: "update", id, patch, unset }]);
  }

  /** @param {string} id */
  delete(id) {
    return this.submit([{ type: "delete", id }]);
  }

  /**
   * Reverse a commit, by default this user's latest. `partial` leaves alone what others have changed.
   * @param {Commit | number} [commit]
   * @param {{ partial?: boolean }} [options]
   */
  undo(commit, { partial } = {}) {
    const revision = typeof commit === "object" ? commit.revision : commit;
    return this.#follower.submit({ type: "undo", actionId: this.newActionId(), revision, partial });
  }

  /** @param {{ partial?: boolean }} [options] */
  redo({ partial } = {}) {
    return this.#follower.submit({ type: "redo", actionId: this.newActionId(), partial });
  }

  /**
   * Call a function on each event. Returns a function that stops it.
   * @type {<E extends keyof Events>(event: E, callback: (value: Events[E]) => void) => () => void}
   */
  on(event, callback) {
    return this.#follower.listeners.add(event, callback);
  }

  /**
   * Replace what others see of this client, such as its cursor. It is restored after a reconnect.
   * @param {Record<string, unknown>} state
   */
  setPresence(state) {
    const json = this.#follower.encode({ type: "presence", state });
    if (byteLength(JSON.stringify(state)) > this.limits.presenceBytes) {
      throw new TooLargeError(`presence is over the limit of ${this.limits.presenceBytes} bytes`, { path: "state" });
    }
    this.#follower.presence = json;
    this.#follower.sendIfLive(json);
  }

  /**
   * `conflict` resolves as soon as a plan made at this revision would be stale. Call `stop` when done.
   * @param {number} expectedRevision
   * @param {Scope} [scope]
   * @returns {{ conflict: Promise<RevisionConflictError>, stop: () => void }}
   */
  watch(expectedRevision, scope) {
    const [follower, watchId, conflict] = [this.#follower, this.newActionId(), defer()];
    const json = follower.encode({ type: "watch", watchId, expectedRevision, scope });
    follower.watches.set(watchId, { json, onConflict: conflict.resolve });
    follower.sendIfLive(json);
    const stop = () => {
      if (follower.watches.delete(watchId)) follower.sendIfLive(JSON.stringify({ type: "unwatch", watchId }));
    };
    return { conflict: conflict.promise, stop };
  }

  /** Wait until every edit so far has its verdict. */
  flush() {
    return this.#follower.listeners.until(["unsaved"], () => !this.unsaved);
  }

  /** @param {number} revision */
  async waitForRevision(revision) {
    const isOver = () => this.revision >= revision || this.status === "closed";
    await this.#follower.listeners.until(["commit", "status"], isOver);
    if (this.revision < revision) throw new DisconnectedError(`the document was closed at revision ${this.revision}`);
  }

  /** Resolves at once unless the connection is down. Rejects if it is closed for good. */
  async waitUntilLive() {
    await this.#follower.listeners.until(["status"], () => this.status !== "connecting");
    if (this.status === "closed") throw this.closedBy ?? new DisconnectedError("the document is closed");
  }

  /** Drop the socket and connect again at once, as when the network has changed. No edit is lost. */
  reconnect() {
    this.#follower.connection.reconnect();
  }

  /** Close at once. Edits with no verdict fail with DisconnectedError, so `flush` first to keep them. */
  close() {
    this.#follower.connection.end();
  }
}

/**
 * Join a document, and stay joined through network faults and restarts.
 * @param {string | URL} url The server, with its mount prefix if it has one.
 * @param {string} doc
 * @param {object} [options]
 * @param {TokenSource} [options.token]
 * @param {boolean} [options.create] Make the document if it is absent.
 * @param {number} [options.timeout] Seconds allowed for the first join.
 * @param {SocketClass} [options.WebSocket] Needed where there is no global one, as in Node 20.
 */
export async function connect(
  url,
  doc,
  { token, create = false, timeout = 30, WebSocket = globalThis.WebSocket } = {},
) {
  if (!WebSocket) throw new InvalidError("there is no global one here; pass a WebSocket class", { path: "WebSocket" });
  const socketUrl = `${serverUrl(url).replace(/^http/, "ws")}/ws/${encodeURIComponent(doc)}`;
  const follower = new Follower({ url: socketUrl, token, WebSocket, create });
  const { connection } = follower;
  const document = new LiveDocument(doc, follower, new HttpClient(url, { token }));
  const giveUp = () => connection.end(connection.lastError ?? new DisconnectedError(`could not join in ${timeout} s`));
  const timer = Number.isFinite(timeout) ? setTimeout(giveUp, timeout * 1000) : undefined;
  void connection.open();
  await document.waitUntilLive().finally(() => clearTimeout(timer));
  return document;
}
