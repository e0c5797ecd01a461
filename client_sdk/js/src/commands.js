/** What the three commands do to nodes. tests/vectors holds this file and the Python core to the same results. */

import { InvalidError } from "./errors.js";

/** @import { CanvasNode, Command, NewNode, Patch } from "./types.js" */

/** @type {(command: Command) => string} */
export const targetOf = (command) => (command.type === "create" ? command.node.id : command.id);

/**
 * A whole node that names its author.
 * @type {(node: NewNode, author: string) => CanvasNode}
 */
export function stamp({ id, kind, bounds, rotation = 0, zIndex = 0, payload = {}, protected: isProtected }, author) {
  return { id, kind, bounds, rotation, zIndex, payload, createdBy: author, ...(isProtected && { protected: true }) };
}

/**
 * The commands as they are committed.
 * @type {(commands: Command[], author: string) => Command[]}
 */
export function stamped(commands, author) {
  return commands.map((command) =>
    command.type === "create" ? { type: "create", node: stamp(command.node, author) } : command,
  );
}

/** @type {(node: CanvasNode, patch: Patch, unset?: string[]) => CanvasNode} */
export function patched(node, patch, unset = []) {
  const result = { ...node, ...patch };
  if (unset.length || "payload" in patch) {
    result.payload = { ...node.payload, ...patch.payload };
    for (const key of unset) delete result.payload[key];
  }
  if ("protected" in patch && !patch.protected) delete result.protected;
  return result;
}

/**
 * Apply stamped commands to a scratch view. Throws InvalidError if one does not fit the document.
 * @param {Command[]} commands
 * @param {(id: string) => CanvasNode | undefined} lookup
 * @returns {Map<string, CanvasNode | undefined>} Each node that they touch as it ends up, undefined if deleted.
 */
export function runCommands(commands, lookup) {
  const results = new Map();
  commands.forEach((command, index) => {
    const id = targetOf(command);
    const node = results.has(id) ? results.get(id) : lookup(id);
    if (command.type === "create") {
      if (node) throw new InvalidError(`node '${id}' already exists`, { path: `commands[${index}].node.id` });
      results.set(id, command.node);
    } else if (!node) {
      throw new InvalidError(`node '${id}' does not exist`, { path: `commands[${index}].id` });
    } else {
      results.set(id, command.type === "update" ? patched(node, command.patch, command.unset) : undefined);
    }
  });
  return results;
}
