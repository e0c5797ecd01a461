/** One error class for each code on the wire, under one root. */

/** @import { Change, WireError } from "./types.js" */

export class CanvasbusError extends Error {
  static code = "internal";

  /**
   * @param {string} reason
   * @param {{ path?: string, [detail: string]: unknown }} [fields]
   */
  constructor(reason, { path, ...details } = {}) {
    super(path ? `${path}: ${reason}` : reason);
    this.name = new.target.name;
    this.code = new.target.code;
    /** The message without its path. */
    this.reason = reason;
    this.path = path;
    this.details = details;
  }
}

/** Malformed, or aimed at a node that is not there. */
export class InvalidError extends CanvasbusError {
  static code = "invalid";
}

/** Well formed, but against a gate or one of the host's rules. */
export class PolicyError extends CanvasbusError {
  static code = "policy";
}

export class TooLargeError extends CanvasbusError {
  static code = "too_large";
}

export class RateLimitedError extends CanvasbusError {
  static code = "rate_limited";

  /** Seconds to wait. */
  get retryAfter() {
    return Number(this.details.retryAfter ?? 1);
  }
}

class Conflict extends CanvasbusError {
  /** The document's revision when the conflict was found. */
  get revision() {
    return Number(this.details.revision);
  }

  get changes() {
    return /** @type {Change[]} */ (this.details.changes ?? []);
  }
}

/** The plan was made from a view that has since changed. */
export class RevisionConflictError extends Conflict {
  static code = "revision_conflict";
}

/** Someone has since changed a field that the undo would touch. */
export class UndoConflictError extends Conflict {
  static code = "undo_conflict";
}

/** The action id already belongs to a different plan. */
export class ActionIdConflictError extends CanvasbusError {
  static code = "action_id_conflict";
}

/** A resend too old to answer. It was not committed again. */
export class OutcomeUnknownError extends CanvasbusError {
  static code = "outcome_unknown";
}

export class UnauthenticatedError extends CanvasbusError {
  static code = "unauthenticated";
}

export class ForbiddenError extends CanvasbusError {
  static code = "forbidden";
}

export class NotFoundError extends CanvasbusError {
  static code = "not_found";
}

/** The model gave no plan. Safe to retry. */
export class ProviderError extends CanvasbusError {
  static code = "provider";
}

/** Not known to be saved. Resend with the same action id. */
export class StorageError extends CanvasbusError {
  static code = "storage";
}

/** The server could not be reached, or the connection ended before an answer. */
export class DisconnectedError extends CanvasbusError {
  static code = "disconnected";
}

const KINDS = [
  InvalidError,
  PolicyError,
  TooLargeError,
  RateLimitedError,
  RevisionConflictError,
  UndoConflictError,
  ActionIdConflictError,
  OutcomeUnknownError,
  UnauthenticatedError,
  ForbiddenError,
  NotFoundError,
  ProviderError,
  StorageError,
];

/**
 * @param {WireError} wire
 * @returns {CanvasbusError}
 */
export function errorFromWire({ code, message, ...fields }) {
  const Kind = KINDS.find((kind) => kind.code === code) ?? CanvasbusError;
  return new Kind(message, fields);
}

/** @param {number} revision */
export function historyResetConflict(revision) {
  return new RevisionConflictError("history was reset since this was planned", { revision, changes: [] });
}
