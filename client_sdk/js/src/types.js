/** The records that cross the wire. */

/** @typedef {{ minX: number, minY: number, maxX: number, maxY: number }} Bounds */
/** @typedef {Record<string, any>} Payload */
/** @typedef {Record<string, any>} Message */

/**
 * A node in a document. It is replaced on every change, never changed in place.
 * @typedef {object} CanvasNode
 * @property {string} id
 * @property {string} kind
 * @property {Bounds} bounds
 * @property {number} rotation Radians, about the centre.
 * @property {number} zIndex
 * @property {Payload} payload
 * @property {string} createdBy
 * @property {boolean} [protected] Present only while it is true.
 */

/** @typedef {Partial<Omit<CanvasNode, "id" | "createdBy">>} Patch */
/** @typedef {Pick<CanvasNode, "id" | "kind" | "bounds"> & Partial<CanvasNode>} NewNode */

/**
 * @typedef {{ type: "create", node: NewNode }
 *   | { type: "update", id: string, patch: Patch, unset?: string[] }
 *   | { type: "delete", id: string }} Command
 */

/** @typedef {{ nodes?: string[], regions?: Bounds[] }} Scope */

/**
 * @typedef {object} SubmitOptions
 * @property {string} [label] Shown in history.
 * @property {number} [expectedRevision] Refuse the plan if what it was made from has changed since.
 * @property {Scope} [scope]
 * @property {string} [actionId]
 * @property {string} [taskId]
 */

/**
 * @typedef {object} Commit
 * @property {number} revision
 * @property {number} time Milliseconds since 1970.
 * @property {string} author
 * @property {string} actionId
 * @property {Command[]} commands
 * @property {string} [label]
 * @property {number} [expectedRevision]
 * @property {boolean} [agent]
 * @property {string} [requestedBy]
 * @property {number} [undoes]
 */

/** @typedef {{ id: string, author: string, revision: number, type: string, fields: string[] }} Change */
/** @typedef {"viewer" | "editor" | "agent" | "admin"} Role */
/** @typedef {{ id: string, user: string, name: string, role: Role }} Identity */
/** @typedef {Identity & { state: Record<string, unknown> }} Peer `state` is another user's input: check it. */
/** @typedef {{ code: string, message: string, path?: string, [detail: string]: unknown }} WireError */

/**
 * @typedef {object} Limits
 * @property {number} frameBytes
 * @property {number} presenceBytes
 * @property {number} messagesPerSecond
 * @property {number} heartbeatSeconds
 * @property {number} commands
 * @property {number} payloadBytes
 */

/**
 * @typedef {object} Task
 * @property {string} id
 * @property {string} agent A peer id.
 * @property {string} requester
 * @property {string} prompt
 * @property {"queued" | "thinking" | "replanning" | "proposed" | "done" | "failed" | "cancelled"} status
 * @property {string[]} [selectedIds]
 * @property {Bounds} [region]
 * @property {string} [detail]
 * @property {Bounds} [area]
 * @property {number} [revision]
 */

/**
 * @typedef {object} Proposal
 * @property {string} id
 * @property {string} agent A peer id.
 * @property {string} author
 * @property {Command[]} commands
 * @property {"pending" | "accepted" | "rejected" | "refused" | "withdrawn"} status
 * @property {string} [label]
 * @property {string} [taskId]
 * @property {string} [decidedBy]
 * @property {number} [revision]
 * @property {WireError} [error]
 */

/** @typedef {"connecting" | "live" | "closed"} Status */

/**
 * A token, or a function that fetches one whenever it is needed. `expired` says that the server has just
 * refused the last one for its age. No token leaves the login to the host's cookie.
 * @typedef {string | ((need: { expired: boolean }) => string | undefined | Promise<string | undefined>)} TokenSource
 */

export {};
