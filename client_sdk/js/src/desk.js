/** Tasks for agents and proposals from them, as a client sees them: `doc.desk`. */

import { DisconnectedError, NotFoundError, errorFromWire } from "./errors.js";
import { defer } from "./events.js";
import { newId } from "./values.js";

/** @import { Deferred, Listeners } from "./events.js" */
/** @import { Bounds, Command, Message, Proposal, SubmitOptions, Task } from "./types.js" */

const OPEN_STATUSES = new Set(["queued", "thinking", "replanning", "proposed", "pending"]);
const ANSWER_SECONDS = 10;
const REANNOUNCE_SECONDS = 3;
const FINISHED_KEPT = 256;
const ENDED_BY_LOSS = {
  task: { status: "failed", detail: "The connection was lost." },
  proposal: { status: "withdrawn" },
};

/** @type {(item: Task | Proposal) => boolean} */
export const isOpen = (item) => OPEN_STATUSES.has(item.status);

/** Follows the server's records. */
export class Ledger {
  /** @type {{ task: Map<string, Task>, proposal: Map<string, Proposal> }} */
  open = { task: new Map(), proposal: new Map() };
  /** @type {Map<string, Task | Proposal>} */
  #finished = new Map();
  /** @type {Map<string, (Deferred<any> & { skipsProgress: boolean })[]>} */
  #waiters = new Map();
  /** @type {Set<string>} */
  #unconfirmed = new Set();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #sweep;
  #listeners;

  /** @param {Listeners} listeners */
  constructor(listeners) {
    this.#listeners = listeners;
  }

  /** @param {string} id */
  find(id) {
    return this.open.task.get(id) ?? this.open.proposal.get(id) ?? this.#finished.get(id);
  }

  /**
   * The item's next record, or the error that the server answers about it.
   * @param {string} id
   */
  nextNews(id, skipsProgress = false) {
    const waiter = { ...defer(), skipsProgress };
    this.#waiters.set(id, [...(this.#waiters.get(id) ?? []), waiter]);
    return waiter.promise;
  }

  /** @type {(id: string, news: any) => void} */
  tell(id, news) {
    const waiters = this.#waiters.get(id) ?? [];
    const kept = waiters.filter(({ skipsProgress }) => skipsProgress && isOpen(news));
    for (const waiter of waiters) if (!kept.includes(waiter)) waiter.resolve(news);
    if (kept.length) this.#waiters.set(id, kept);
    else this.#waiters.delete(id);
  }

  /** @type {(kind: "task" | "proposal", record: any) => void} */
  onRecord(kind, record) {
    this.#unconfirmed.delete(record.id);
    if (isOpen(record)) {
      this.open[kind].set(record.id, record);
    } else {
      this.open[kind].delete(record.id);
      this.#finished.set(record.id, record);
      const [oldest] = this.#finished.keys();
      if (this.#finished.size > FINISHED_KEPT) this.#finished.delete(oldest);
    }
    this.tell(record.id, record);
    this.#listeners.emit(kind, record);
  }

  /**
   * This client's own items ended with its socket. The server will repeat the others if they are open.
   * @param {string} peerId
   */
  onDisconnect(peerId) {
    this.#unconfirmed = new Set([...this.open.task.keys(), ...this.open.proposal.keys()]);
    this.end([...this.#unconfirmed].filter((id) => this.find(id)?.agent === peerId));
  }

  onRejoin() {
    if (this.#unconfirmed.size) this.#sweep = setTimeout(() => this.end(), REANNOUNCE_SECONDS * 1000);
  }

  end(ids = [...this.#unconfirmed]) {
    clearTimeout(this.#sweep);
    for (const id of ids) {
      const kind = this.open.task.has(id) ? "task" : "proposal";
      this.onRecord(kind, { ...this.find(id), ...ENDED_BY_LOSS[kind] });
    }
  }
}

export class Desk {
  #ledger;
  #send;

  /**
   * @param {Ledger} ledger
   * @param {(message: Message) => void} send
   */
  constructor(ledger, send) {
    this.#ledger = ledger;
    this.#send = send;
    /** @type {ReadonlyMap<string, Task>} The open ones. */
    this.tasks = ledger.open.task;
    /** @type {ReadonlyMap<string, Proposal>} The open ones. */
    this.proposals = ledger.open.proposal;
  }

  /**
   * Give a task to an agent, named by user or peer id, or to the first that takes tasks.
   * @param {string} prompt
   * @param {{ selected?: Iterable<string>, region?: Bounds, agent?: string }} [options]
   * @returns {Promise<Task>}
   */
  assign(prompt, { selected = [], region, agent } = {}) {
    const ids = [...selected];
    return this.#ask({ type: "assign", id: newId(), prompt, selectedIds: ids.length ? ids : undefined, region, agent });
  }

  /** @type {(id: string) => Promise<Task>} */
  cancel(id) {
    return this.#ask({ type: "cancel", id });
  }

  /**
   * Rejects with what the plan's second check found, such as a RevisionConflictError.
   * @param {string} id
   * @returns {Promise<Proposal>}
   */
  async accept(id) {
    const proposal = await this.#ask({ type: "accept", id });
    if (proposal.error) throw errorFromWire(proposal.error);
    if (proposal.status !== "accepted") throw new NotFoundError(`the proposal was ${proposal.status} first`);
    return proposal;
  }

  /** @type {(id: string) => Promise<Proposal>} */
  reject(id) {
    return this.#ask({ type: "reject", id });
  }

  /**
   * For agents. Rejects with what committing it now would.
   * @type {(submission: SubmitOptions & { commands: Command[] }) => Promise<Proposal>}
   */
  propose(submission) {
    return this.#ask({ type: "propose", id: newId(), submission: { actionId: newId(), ...submission } });
  }

  /** @param {string} id */
  withdraw(id) {
    if (this.proposals.has(id)) this.#send({ type: "withdraw", id });
  }

  /**
   * For agents. Does nothing once the task is over.
   * @param {string} id
   * @param {Exclude<Task["status"], "queued">} status
   * @param {Pick<Task, "detail" | "area" | "revision">} [fields]
   */
  report(id, status, fields) {
    if (this.tasks.has(id)) this.#send({ type: "report", id, status, ...fields });
  }

  /**
   * Wait for a task or a proposal to end.
   * @param {string} id
   */
  async outcome(id) {
    for (let record = this.#ledger.find(id); record; record = this.#ledger.find(id)) {
      if (!isOpen(record)) return record;
      await this.#ledger.nextNews(id);
    }
    throw new NotFoundError(`there is no task or proposal '${id}'`);
  }

  /** @type {(message: Message) => Promise<any>} */
  async #ask(message) {
    this.#send(message);
    const silence = new DisconnectedError(`no answer to ${message.type} came within ${ANSWER_SECONDS} s`);
    const timer = setTimeout(() => this.#ledger.tell(message.id, silence), ANSWER_SECONDS * 1000);
    const news = await this.#ledger.nextNews(message.id, message.type === "cancel");
    clearTimeout(timer);
    if (news instanceof Error) throw news;
    return news;
  }
}
