/** Callbacks for what happens to a document. */

/** @import { CanvasbusError } from "./errors.js" */
/** @import { Commit, Peer, Proposal, Status, Task } from "./types.js" */

/**
 * @typedef {object} Events
 * @property {ReadonlySet<string>} change The ids that were added to, changed in or removed from `nodes`.
 * @property {Commit} commit Anyone's, in order.
 * @property {CanvasbusError} rejected One of this client's edits was refused, and is rolled back.
 * @property {{ reset: boolean }} reload The replica was replaced. `reset` says that the server lost history.
 * @property {ReadonlyMap<string, Peer>} presence
 * @property {Task} task
 * @property {Proposal} proposal
 * @property {Status} status
 * @property {number} unsaved How many edits have no verdict.
 */

export class Listeners {
  /** @type {Map<string, ((value: any) => void)[]>} */
  #callbacks = new Map();

  /** @type {<E extends keyof Events>(event: E, callback: (value: Events[E]) => void) => () => void} */
  add(event, callback) {
    const others = () => this.#callbacks.get(event)?.filter((other) => other !== callback) ?? [];
    this.#callbacks.set(event, [...others(), callback]);
    return () => void this.#callbacks.set(event, others());
  }

  /** @type {<E extends keyof Events>(event: E, value: Events[E]) => void} */
  emit(event, value) {
    for (const callback of this.#callbacks.get(event) ?? []) {
      try {
        callback(value);
      } catch (error) {
        console.error(`canvasbus: a ${event} callback failed`, error);
      }
    }
  }

  /**
   * Resolves once the condition holds. It is tried now, and after each of these events.
   * @type {(events: (keyof Events)[], condition: () => boolean) => Promise<void>}
   */
  until(events, condition) {
    return new Promise((resolve) => {
      const check = () => {
        if (!condition()) return;
        for (const stop of stops) stop();
        resolve();
      };
      const stops = events.map((event) => this.add(event, check));
      check();
    });
  }
}

/**
 * @template T
 * @typedef {{ promise: Promise<T>, resolve: (value: T) => void, reject: (error: Error) => void }} Deferred
 */

/**
 * A promise that is settled from outside, and that nobody has to await.
 * @template T
 * @returns {Deferred<T>}
 */
export function defer() {
  const deferred = /** @type {Deferred<T>} */ ({});
  deferred.promise = new Promise((resolve, reject) => Object.assign(deferred, { resolve, reject }));
  deferred.promise.catch(() => {});
  return deferred;
}
