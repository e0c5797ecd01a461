/** What agents have been asked to do while this tab was open, with the reason for each re-plan. */

/** @import { LiveDocument, Task } from "canvasbus" */

/**
 * @typedef {Task & { agentName: string, statusText: string, reasons: string[], revertedBy?: number, redoneBy?: string }} Job
 * `revision` is the commit that holds its work. `revertedBy` is the commit that took that back.
 * A redo is a commit of the person who made it, `redoneBy`, and only they can revert that.
 */

const KEPT = 30;
const STATUS_TEXTS = {
  queued: "Waiting",
  thinking: "Thinking",
  replanning: "Planning again",
  proposed: "Waiting for approval",
  done: "Done",
  failed: "Failed",
  cancelled: "Cancelled",
};

export class Jobs {
  /** @type {Map<string, Job>} Oldest first. */
  all = new Map();
  /** Counts changes to jobs and proposals. */
  version = 0;
  #doc;
  #onChange;

  /**
   * @param {LiveDocument} doc
   * @param {() => void} onChange
   */
  constructor(doc, onChange) {
    this.#doc = doc;
    this.#onChange = onChange;
    doc.desk.tasks.forEach((task) => this.record(task));
    doc.on("task", (task) => this.record(task));
    doc.on("proposal", () => this.#changed());
    doc.on("commit", ({ revision, author, undoes }) => {
      for (const job of undoes === undefined ? [] : this.all.values()) {
        if (job.revision === undoes) job.revertedBy = revision;
        else if (job.revertedBy === undoes) Object.assign(job, { revision, revertedBy: undefined, redoneBy: author });
        this.#changed();
      }
    });
    doc.on("reload", ({ reset }) => {
      for (const job of reset ? this.all.values() : []) job.revision = job.revertedBy = undefined;
      this.#changed();
    });
  }

  /** @param {Task} task */
  record(task) {
    const before = this.all.get(task.id);
    const isRepeat = before?.status === task.status && before.detail === task.detail;
    const reason = task.status === "replanning" && !isRepeat ? [task.detail ?? "The board changed."] : [];
    this.all.set(task.id, {
      ...task,
      agentName: this.#doc.peers.get(task.agent)?.name ?? before?.agentName ?? "Agent",
      statusText: STATUS_TEXTS[task.status],
      reasons: [...(before?.reasons ?? []), ...reason].slice(-KEPT),
    });
    for (const id of [...this.all.keys()].slice(0, -KEPT)) this.all.delete(id);
    this.#changed();
  }

  #changed() {
    this.version += 1;
    this.#onChange();
  }
}
