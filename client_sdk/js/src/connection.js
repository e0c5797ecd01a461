/** A socket that comes back: hello, backoff, heartbeats and token refresh. */

import { CanvasbusError, DisconnectedError, errorFromWire } from "./errors.js";
import { Outbox } from "./outbox.js";

/** @import { Message, TokenSource } from "./types.js" */

/**
 * What is used of a WebSocket class. The browser's, Node's and that of the `ws` package all fit.
 * @typedef {new (url: string, protocol: string) => Socket} SocketClass
 * @typedef {{ send(data: string): void, close(): void, onopen: any, onmessage: any, onerror: any, onclose: any }} Socket
 */

/**
 * @typedef {object} Listener
 * @property {() => Message} hello
 * @property {(messages: Message[]) => void} onFrame
 * @property {() => void} onDisconnect
 * @property {(error?: Error) => void} onEnd Coming back would not help, or was not wanted.
 */

const SUBPROTOCOL = "canvasbus.v1.json";
const [FIRST_DELAY_MS, LONGEST_DELAY_MS] = [100, 5000];
const JOIN_SECONDS = 20;
const SHARE_OF_LIFETIME = 0.7;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** @type {(source: TokenSource | undefined, expired?: boolean) => Promise<string | undefined>} */
export async function fetchToken(source, expired = false) {
  return (typeof source === "function" ? await source({ expired }) : source)?.trim() || undefined;
}

export class Connection {
  /** @type {CanvasbusError | undefined} */
  lastError;
  /** @type {Socket | undefined} */
  #socket;
  /** @type {Outbox | undefined} */
  #outbox;
  /** @type {Map<"retry" | "heartbeat" | "refresh", ReturnType<typeof setTimeout>>} */
  #timers = new Map();
  #ceiling = FIRST_DELAY_MS;
  #silences = 0;
  #hasReachedServer = false;
  /** The last socket was welcomed, and the store did not fail it. */
  #wasUseful = false;
  #wasExpired = false;
  #isEnded = false;
  #options;
  #listener;

  /**
   * @param {{ url: string, token?: TokenSource, WebSocket: SocketClass }} options
   * @param {Listener} listener
   */
  constructor(options, listener) {
    this.#options = options;
    this.#listener = listener;
  }

  /**
   * Queue an encoded message. It is lost if the connection drops first.
   * @param {string} json
   */
  send(json) {
    this.#outbox?.send(json);
  }

  /** Drop the socket, or stop waiting for the next try, and connect again at once. */
  reconnect() {
    if (!this.#socket && !this.#timers.has("retry")) return;
    this.#hangUp();
    void this.open();
  }

  /** @param {Error} [error] */
  end(error) {
    if (this.#isEnded) return;
    this.#isEnded = true;
    this.#hangUp();
    this.#listener.onEnd(error);
  }

  async open() {
    const { url, token: source, WebSocket } = this.#options;
    try {
      const token = await fetchToken(source, this.#wasExpired);
      if (this.#isEnded) return;
      const socket = (this.#socket = new WebSocket(url, SUBPROTOCOL));
      this.lastError = undefined;
      socket.onopen = () => {
        this.#hasReachedServer = true;
        socket.send(JSON.stringify([{ ...this.#listener.hello(), token }]));
      };
      socket.onmessage = (/** @type {{ data: string }} */ event) => this.#receive(socket, event.data);
      // Node's own WebSocket reports a refused connection with no close event.
      socket.onerror = socket.onclose = (/** @type {{ code?: number }} */ event) => this.#onClose(event.code ?? 1006);
      this.#silences = 0;
      this.#listenForSilence(JOIN_SECONDS);
    } catch (error) {
      if (this.#hasReachedServer) this.#retry();
      else this.end(/** @type {Error} */ (error));
    }
  }

  /** @type {(socket: Socket, frame: string) => void} */
  #receive(socket, frame) {
    this.#silences = 0;
    try {
      const messages = JSON.parse(frame);
      for (const message of messages) if (message.type !== "commit") this.#notice(socket, message);
      this.#listener.onFrame(messages);
    } catch (error) {
      this.end(new CanvasbusError(`the server's messages cannot be followed: ${error}`));
    }
  }

  /** @type {(socket: Socket, message: Message) => void} */
  #notice(socket, message) {
    if (message.type === "welcome") {
      this.#wasUseful = true;
      this.#wasExpired = false;
      this.#outbox = new Outbox((frame) => socket.send(frame), message.limits);
      this.#listenForSilence(message.limits.heartbeatSeconds / 2);
    } else if (message.type === "error" && !("ref" in message)) {
      this.lastError = errorFromWire(message.error);
    } else if (message.type === "rejected" && message.error.code === "storage") {
      this.#wasUseful = false;
    }
    if (message.expiresIn != null && typeof this.#options.token === "function") {
      this.#after("refresh", Math.max(200, message.expiresIn * SHARE_OF_LIFETIME * 1000), () => this.#refresh());
    }
  }

  async #refresh() {
    // Without a fresh token the server closes the socket in time, and the source is asked again.
    const token = await fetchToken(this.#options.token).catch(() => undefined);
    if (token) this.send(JSON.stringify({ type: "refresh", token }));
  }

  /**
   * Scripts cannot see WebSocket pings. Silence is counted in ticks, so a tab that slept does not blame the server.
   * @param {number} seconds
   */
  #listenForSilence(seconds) {
    this.#after("heartbeat", seconds * 1000, () => {
      this.#silences += 1;
      if (this.#silences > (this.#outbox ? 3 : 0)) return this.#onClose(1006);
      if (this.#silences === 2) this.send('{"type":"ping"}');
      this.#listenForSilence(seconds);
    });
  }

  /** @param {number} code */
  #onClose(code) {
    const mayRenew = this.lastError?.details.expired && typeof this.#options.token === "function" && !this.#wasExpired;
    if (mayRenew) this.#wasExpired = true;
    const isFinal = code >= 4400 && code < 4500 && !mayRenew;
    this.lastError ??= new DisconnectedError(`cannot stay connected to ${this.#options.url} (close code ${code})`);
    // A wrong address should fail at once; a server that was there a moment ago is worth waiting for.
    if (isFinal || !this.#hasReachedServer) this.end(this.lastError);
    else this.#retry();
  }

  #retry() {
    this.#hangUp();
    if (this.#wasUseful) this.#ceiling = FIRST_DELAY_MS;
    this.#wasUseful = false;
    this.#after("retry", this.#ceiling * (0.25 + 0.75 * Math.random()), () => this.open());
    this.#ceiling = Math.min(LONGEST_DELAY_MS, this.#ceiling * 2);
  }

  #hangUp() {
    for (const timer of this.#timers.values()) clearTimeout(timer);
    this.#timers.clear();
    this.#outbox?.close();
    const socket = this.#socket;
    this.#socket = this.#outbox = undefined;
    if (!socket) return;
    socket.onopen = socket.onmessage = socket.onerror = socket.onclose = () => {};
    socket.close();
    this.#listener.onDisconnect();
  }

  /** @type {(name: "retry" | "heartbeat" | "refresh", delay: number, action: () => unknown) => void} */
  #after(name, delay, action) {
    if (this.#isEnded) return;
    clearTimeout(this.#timers.get(name));
    const run = () => {
      this.#timers.delete(name);
      action();
    };
    this.#timers.set(name, setTimeout(run, Math.min(delay, LONGEST_TIMER_MS)));
  }
}
