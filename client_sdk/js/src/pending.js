/** Edits that have no verdict yet. They are sent in order, and again after a reconnect, until they get one. */

import { stamped } from "./commands.js";
import { ActionIdConflictError, historyResetConflict } from "./errors.js";
import { defer } from "./events.js";
import { isSame } from "./values.js";

/** @import { Deferred } from "./events.js" */
/** @import { Replica } from "./replica.js" */
/** @import { Commit, Message } from "./types.js" */
/** @typedef {{ message: Message, verdict: Deferred<Commit>, place: number, firstSentAt?: number, isInFlight?: boolean }} Edit */

const MAX_IN_FLIGHT = 2000;

export class PendingEdits {
  /** @type {Map<string, Edit>} */
  edits = new Map();
  /** @type {Set<Edit>} */
  #unsent = new Set();
  #inFlight = 0;
  #added = 0;
  /** @type {Edit | undefined} */
  #latestCommitted;
  #replica;
  #send;

  /**
   * @param {Replica} replica
   * @param {(json: string) => void} send
   */
  constructor(replica, send) {
    this.#replica = replica;
    this.#send = send;
  }

  /** @type {(message: Message, user: string) => Promise<Commit>} */
  add(message, user) {
    const earlier = this.edits.get(message.actionId);
    if (earlier) {
      if (isSame(earlier.message, message)) return earlier.verdict.promise;
      throw new ActionIdConflictError("is already used by a pending edit", { path: "actionId" });
    }
    if (message.commands) this.#replica.predict(message.actionId, stamped(message.commands, user));
    /** @type {Edit} */
    const edit = { message, verdict: defer(), place: ++this.#added };
    this.edits.set(message.actionId, edit);
    this.#unsent.add(edit);
    return edit.verdict.promise;
  }

  /** @param {number} revision */
  sendMore(revision) {
    if (this.#inFlight >= MAX_IN_FLIGHT) return;
    for (const edit of this.#unsent) {
      this.#unsent.delete(edit);
      this.#send(JSON.stringify({ ...edit.message, sentAt: edit.firstSentAt }));
      edit.firstSentAt ??= revision;
      edit.isInFlight = true;
      if (++this.#inFlight >= MAX_IN_FLIGHT) return;
    }
  }

  onDisconnect() {
    this.#unsent = new Set(this.edits.values());
    this.#inFlight = 0;
    for (const edit of this.#unsent) edit.isInFlight = false;
  }

  /**
   * Revision numbers from before a reset of history may now mean something else.
   * @param {number} revision
   */
  onReset(revision) {
    for (const [actionId, edit] of this.edits) {
      if ("expectedRevision" in edit.message) edit.message.afterReset = true;
      if (edit.firstSentAt !== undefined) edit.firstSentAt = Math.min(edit.firstSentAt, revision);
      if ("revision" in edit.message) this.reject(actionId, historyResetConflict(revision));
    }
  }

  /**
   * Whether a commit of this user's is a pending edit. It may be another plan that another client gave the same id.
   * @param {Commit} commit
   */
  holds({ actionId, author, commands, label, expectedRevision }) {
    const sent = this.edits.get(actionId)?.message;
    if (!sent || sent.expectedRevision !== expectedRevision) return false;
    return !sent.commands || (sent.label === label && isSame(stamped(sent.commands, author), commands));
  }

  /** @param {Commit} commit */
  acknowledge(commit) {
    const edit = this.#remove(commit.actionId);
    if (edit && edit.place > (this.#latestCommitted?.place ?? 0)) this.#latestCommitted = edit;
    edit?.verdict.resolve(commit);
  }

  /** Lets the server refuse an edit that a later one has overtaken. */
  announceResends() {
    const sent = [...this.edits.values()].filter(({ firstSentAt }) => firstSentAt !== undefined);
    if (!sent.length) return;
    const inOrder = sent.concat(this.#latestCommitted ?? []).sort((a, b) => a.place - b.place);
    this.#send(JSON.stringify({ type: "resending", actionIds: inOrder.map(({ message }) => message.actionId) }));
  }

  /** @type {(actionId: string, error: Error) => void} */
  reject(actionId, error) {
    this.#remove(actionId)?.verdict.reject(error);
  }

  /** @param {string} actionId */
  #remove(actionId) {
    const edit = this.edits.get(actionId);
    if (!edit) return undefined;
    this.edits.delete(actionId);
    this.#unsent.delete(edit);
    this.#replica.forget(actionId);
    if (edit.isInFlight) this.#inFlight -= 1;
    return edit;
  }
}
