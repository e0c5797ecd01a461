/** Gathers one socket's messages into frames, and paces them to stay under the server's rate limit. */

/** @import { Limits } from "./types.js" */

const FRAME_BYTES = 64 * 1024;
const MAX_BYTES_PER_CHARACTER = 3;
const SHARE_OF_RATE = 0.8; // Messages can bunch up on their way.

export class Outbox {
  /** @type {string[]} */
  #queue = [];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #pause;
  #filledAt = performance.now();
  #allowance;
  #rate;
  #frameLength;
  #write;

  /**
   * @param {(frame: string) => void} write
   * @param {Limits} limits
   */
  constructor(write, limits) {
    this.#write = write;
    this.#rate = limits.messagesPerSecond * SHARE_OF_RATE;
    this.#allowance = Math.max(1, this.#rate);
    this.#frameLength = Math.min(FRAME_BYTES, limits.frameBytes / 2) / MAX_BYTES_PER_CHARACTER;
  }

  /** @param {string} json */
  send(json) {
    // Not a timer: browsers slow those down in hidden tabs.
    if (this.#queue.push(json) === 1) queueMicrotask(() => this.#flush());
  }

  close() {
    clearTimeout(this.#pause);
    this.#queue = [];
  }

  #flush() {
    const now = performance.now();
    this.#allowance = Math.min(Math.max(1, this.#rate), this.#allowance + ((now - this.#filledAt) / 1000) * this.#rate);
    this.#filledAt = now;
    const due = this.#queue.splice(0, Math.floor(this.#allowance));
    this.#allowance -= due.length;
    for (let start = 0, end = 0; start < due.length; start = end) {
      let length = due[end++].length;
      while (end < due.length && (length += due[end].length) <= this.#frameLength) end += 1;
      this.#write(`[${due.slice(start, end).join(",")}]`);
    }
    if (this.#queue.length) this.#pause = setTimeout(() => this.#flush(), Math.max(10, 1000 / this.#rate));
  }
}
