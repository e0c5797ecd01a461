/** A client's copy of a document: what the server confirmed, with this client's pending edits laid over it. */

import { runCommands, targetOf } from "./commands.js";

/** @import { CanvasNode, Command } from "./types.js" */

/** @type {(nodes: Map<string, CanvasNode>, id: string, node: CanvasNode | undefined) => unknown} */
const put = (nodes, id, node) => (node ? nodes.set(id, node) : nodes.delete(id));

export class Replica {
  /** @type {Map<string, CanvasNode>} */
  confirmed = new Map();
  /** @type {Map<string, CanvasNode>} */
  #view = new Map();
  /** @type {Map<string, Command[]>} Stamped commands by action id, oldest first. */
  #pending = new Map();
  /** @type {Map<string, Set<string>>} For each node, the pending actions that name it, oldest first. */
  #claims = new Map();
  /** @type {Set<string>} Nodes whose place in the view must be worked out again. */
  #stale = new Set();
  /** @type {Set<string>} */
  #changed = new Set();

  /** The optimistic view. It is always the same Map. */
  get nodes() {
    if (this.#stale.size) this.#rebase();
    return this.#view;
  }

  /** The ids whose node in the view has changed since the last call. */
  takeChanges() {
    if (this.#stale.size) this.#rebase();
    const changed = this.#changed;
    this.#changed = new Set();
    return changed;
  }

  /** @param {CanvasNode[]} nodes */
  load(nodes) {
    this.confirmed.clear();
    for (const node of nodes) this.confirmed.set(node.id, node);
    for (const id of [...this.#view.keys(), ...this.confirmed.keys(), ...this.#claims.keys()]) this.#stale.add(id);
  }

  /**
   * @param {Command[]} commands Committed ones.
   * @param {string} [actionId] The pending edit that they are, if any.
   */
  confirm(commands, actionId) {
    const results = runCommands(commands, (id) => this.confirmed.get(id));
    // An edit with none before it lands just as it was predicted, so those after it need not run again.
    const isFirst = (/** @type {string} */ id) =>
      !this.#stale.has(id) && this.#claims.get(id)?.values().next().value === actionId;
    const wasPredicted = actionId !== undefined && [...results.keys()].every(isFirst);
    for (const [id, node] of results) {
      put(this.confirmed, id, node);
      if (!this.#claims.has(id)) this.#show(id, node);
      else if (!wasPredicted) this.#stale.add(id);
    }
    if (actionId !== undefined) this.#release(actionId);
  }

  /** @type {(actionId: string, commands: Command[]) => void} */
  predict(actionId, commands) {
    const view = this.nodes;
    this.#pending.set(actionId, commands);
    for (const id of commands.map(targetOf)) this.#claims.set(id, (this.#claims.get(id) ?? new Set()).add(actionId));
    for (const [id, node] of tryCommands(commands, (id) => view.get(id))) this.#show(id, node);
  }

  /**
   * A refused edit rolls back simply by being left out.
   * @param {string} actionId
   */
  forget(actionId) {
    for (const command of this.#pending.get(actionId) ?? []) this.#stale.add(targetOf(command));
    this.#release(actionId);
  }

  /** @param {string} actionId */
  #release(actionId) {
    for (const id of this.#pending.get(actionId)?.map(targetOf) ?? []) {
      const claims = this.#claims.get(id);
      if (claims?.delete(actionId) && !claims.size) this.#claims.delete(id);
    }
    this.#pending.delete(actionId);
  }

  /** Run again only the edits that touch a stale node, and those that share a node with them. */
  #rebase() {
    const stale = this.#stale;
    /** @type {Set<string>} */
    const affected = new Set();
    for (const id of stale) {
      for (const actionId of this.#claims.get(id) ?? []) {
        if (affected.has(actionId)) continue;
        affected.add(actionId);
        for (const command of this.#pending.get(actionId) ?? []) stale.add(targetOf(command));
      }
    }
    const scratch = new Map([...stale].map((id) => [id, this.confirmed.get(id)]));
    for (const [actionId, commands] of affected.size ? this.#pending : []) {
      if (!affected.has(actionId)) continue;
      for (const [id, node] of tryCommands(commands, (id) => scratch.get(id))) scratch.set(id, node);
    }
    for (const [id, node] of scratch) this.#show(id, node);
    stale.clear();
  }

  /** @type {(id: string, node: CanvasNode | undefined) => void} */
  #show(id, node) {
    if (this.#view.get(id) === node) return;
    put(this.#view, id, node);
    this.#changed.add(id);
  }
}

/**
 * An edit that does not fit is not shown, but the server still has the last word on it.
 * @type {typeof runCommands}
 */
function tryCommands(commands, lookup) {
  try {
    return runCommands(commands, lookup);
  } catch {
    return new Map();
  }
}
