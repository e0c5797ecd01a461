/** What a client does with each message from the server. */

import { Connection } from "./connection.js";
import { Ledger } from "./desk.js";
import { CanvasbusError, DisconnectedError, StorageError, TooLargeError } from "./errors.js";
import { errorFromWire, historyResetConflict } from "./errors.js";
import { Listeners } from "./events.js";
import { PendingEdits } from "./pending.js";
import { Replica } from "./replica.js";
import { byteLength, newId, toJson } from "./values.js";

/** @import { SocketClass } from "./connection.js" */
/** @import { CanvasNode, Commit, Message, Peer, Status, TokenSource } from "./types.js" */

const FRAME_OVERHEAD = 64; // The list around a message, and what a resend adds.

/** Keeps a replica in step with the server, and restores this client's state after each reconnect. */
export class Follower {
  replica = new Replica();
  listeners = new Listeners();
  ledger = new Ledger(this.listeners);
  /** @type {PendingEdits} */
  pending = new PendingEdits(this.replica, (json) => this.connection.send(json));
  /** @type {Map<string, { json: string, onConflict: (conflict: any) => void }>} */
  watches = new Map();
  /** @type {Map<string, Peer>} */
  peers = new Map();
  /** @type {string | undefined} The last presence message. */
  presence;
  /** @type {Message} */
  welcome = {};
  /** @type {Status} */
  status = "connecting";
  /** @type {Error | undefined} */
  closedBy;
  revision = 0;
  /** @type {string | undefined} */
  #history;
  #hash = 0;
  #clientId = newId();
  /** @type {CanvasNode[]} */
  #arriving = [];
  #announcedUnsaved = 0;
  #create;

  /** @param {{ url: string, token?: TokenSource, WebSocket: SocketClass, create: boolean }} options */
  constructor(options) {
    this.#create = options.create;
    /** @type {Connection} */
    this.connection = new Connection(options, this);
  }

  /**
   * Throws for a message that the server could not answer by name.
   * @param {Message} message
   */
  encode(message) {
    if (this.status === "closed") throw this.closedBy ?? new DisconnectedError("the document is closed");
    const json = toJson(message);
    const [size, limit] = [byteLength(json), this.welcome.limits.frameBytes];
    if (size + FRAME_OVERHEAD > limit) {
      throw new TooLargeError(`a frame of ${size} bytes is over the limit of ${limit}`, { limit });
    }
    return json;
  }

  /** @param {string} json */
  sendIfLive(json) {
    if (this.status === "live") this.connection.send(json);
  }

  /** @param {Message} message */
  sendNow(message) {
    if (this.status !== "live") throw new DisconnectedError("the connection is down");
    this.connection.send(this.encode(message));
  }

  /** @param {Message} message */
  submit(message) {
    const verdict = this.pending.add(JSON.parse(this.encode(message)), this.welcome.you.user);
    this.#settle();
    return verdict;
  }

  hello() {
    const hello = { type: "hello", clientId: this.#clientId };
    if (this.#history === undefined) return { ...hello, create: this.#create };
    return { ...hello, position: { history: this.#history, revision: this.revision, hash: this.#hash } };
  }

  /** @param {Message[]} messages */
  onFrame(messages) {
    for (const message of messages) if (this.status !== "closed") this.#onMessage(message);
    this.#settle();
  }

  /** @param {any} message */
  #onMessage(message) {
    switch (message.type) {
      case "commit":
        return this.#onCommit(message);
      case "welcome":
        return this.#onWelcome(message);
      case "snapshot":
        return this.#onSnapshot(message);
      case "rejected":
        return this.#onRejected(message);
      case "presence":
        return this.#onPresence(message);
      case "conflict":
        return this.#fireWatch(message.watchId, errorFromWire(message.error));
      case "refreshed":
        this.welcome.you = { ...this.welcome.you, role: message.role };
        return this.listeners.emit("status", this.status);
      case "error":
        return this.ledger.tell(message.ref, errorFromWire(message.error));
      case "task":
      case "proposal":
        return this.ledger.onRecord(message.type, message[message.type]);
    }
  }

  /** Send what may go, and tell the program what has changed, once for a whole frame. */
  #settle() {
    if (this.status === "live") this.pending.sendMore(this.revision);
    const changed = this.replica.takeChanges();
    if (changed.size) this.listeners.emit("change", changed);
    const unsaved = this.pending.edits.size;
    if (unsaved !== this.#announcedUnsaved) this.listeners.emit("unsaved", (this.#announcedUnsaved = unsaved));
  }

  /** @param {Message} welcome */
  #onWelcome(welcome) {
    this.welcome = welcome;
    this.#arriving = [];
    if (welcome.resumed && welcome.revision === this.revision) this.#goLive();
  }

  /** @param {Message} message */
  #onSnapshot({ nodes, done }) {
    for (const node of nodes) this.#arriving.push(node);
    if (!done) return;
    const { history, revision, hash, reset } = this.welcome;
    const isReload = this.#history !== undefined;
    this.replica.load(this.#arriving);
    [this.#arriving, this.#history, this.revision, this.#hash] = [[], history, revision, hash];
    if (reset) {
      this.pending.onReset(revision);
      for (const watchId of [...this.watches.keys()]) this.#fireWatch(watchId, historyResetConflict(revision));
    }
    if (isReload) this.listeners.emit("reload", { reset });
    this.#goLive();
  }

  #goLive() {
    if (this.status !== "connecting") return;
    this.status = "live";
    if (this.presence) this.connection.send(this.presence);
    for (const { json } of this.watches.values()) this.connection.send(json);
    this.ledger.onRejoin();
    this.pending.announceResends();
    this.listeners.emit("status", this.status);
  }

  /** @param {Commit & { duplicate?: boolean, hash?: number }} commit */
  #onCommit(commit) {
    const isOwn = commit.author === this.welcome.you.user && this.pending.holds(commit);
    if (!commit.duplicate) {
      if (commit.revision !== this.revision + 1) {
        throw new CanvasbusError(`revision ${commit.revision} came after ${this.revision}`);
      }
      this.replica.confirm(commit.commands, isOwn ? commit.actionId : undefined);
      this.revision = commit.revision;
      this.#hash = commit.hash ?? this.#hash;
    }
    if (isOwn) this.pending.acknowledge(commit);
    if (!commit.duplicate) this.listeners.emit("commit", commit);
    if (this.revision === this.welcome.revision) this.#goLive();
  }

  /** @param {Message} message */
  #onRejected(message) {
    const error = errorFromWire(message.error);
    // After a storage error the server closes the socket, and the edit is sent again.
    if (error instanceof StorageError) return;
    this.pending.reject(message.actionId, error);
    this.listeners.emit("rejected", error);
  }

  /** @type {(watchId: string, conflict: CanvasbusError) => void} */
  #fireWatch(watchId, conflict) {
    this.watches.get(watchId)?.onConflict(conflict);
    this.watches.delete(watchId);
  }

  /** @param {Message} message */
  #onPresence({ peers, states, left, full }) {
    if (full) this.peers.clear();
    for (const id of left) this.peers.delete(id);
    for (const peer of peers) if (peer.id !== this.welcome.you.id) this.peers.set(peer.id, { ...peer, state: {} });
    for (const [id, state] of Object.entries(states)) {
      const peer = this.peers.get(id);
      if (peer) this.peers.set(id, { ...peer, state });
    }
    this.listeners.emit("presence", this.peers);
  }

  onDisconnect() {
    this.pending.onDisconnect();
    const wasLive = this.status === "live";
    if (wasLive) this.status = "connecting";
    if (this.peers.size) this.#onPresence({ peers: [], states: {}, left: [], full: true });
    if (!wasLive) return;
    this.ledger.onDisconnect(this.welcome.you.id);
    this.listeners.emit("status", this.status);
  }

  /** @param {Error} [error] */
  onEnd(error) {
    this.status = "closed";
    this.closedBy = error;
    const unsaved = error ?? new DisconnectedError("the document was closed before this edit was confirmed");
    for (const actionId of [...this.pending.edits.keys()]) this.pending.reject(actionId, unsaved);
    this.ledger.end();
    this.#settle();
    this.listeners.emit("status", this.status);
  }
}
