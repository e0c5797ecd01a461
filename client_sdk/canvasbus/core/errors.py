"""Every error that crosses the wire, under one root.

CanvasbusError
    InvalidError, PolicyError, TooLargeError, RateLimitedError
    RevisionConflictError, ActionIdConflictError, UndoConflictError, OutcomeUnknownError
    UnauthenticatedError, ForbiddenError, NotFoundError
    ProviderError, StorageError
    DisconnectedError (raised by the client alone)
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from typing_extensions import TypedDict


class Change(TypedDict):
    """What one author did to one node. `fields` holds names such as `bounds` and `payload.fill`."""

    id: str
    author: str
    revision: int
    type: str
    fields: list[str]


class CanvasbusError(Exception):
    """`details` are extra fields of the wire form, so their names are camelCase."""

    code: ClassVar[str] = "internal"
    status: int = 500
    is_recorded = False

    def __init__(self, message: str, *, path: str | None = None, **details: Any) -> None:
        super().__init__(f"{path}: {message}" if path else message)
        self.message = message
        self.path = path
        self.details = details

    def to_wire(self) -> dict[str, Any]:
        where = {"path": self.path} if self.path else {}
        return {"code": self.code, "message": self.message, **where, **self.details}


class InvalidError(CanvasbusError):
    """Malformed, or aimed at a node that is not there."""

    code, status = "invalid", 422


class PolicyError(CanvasbusError):
    """Well formed, but against a gate or one of the host's rules."""

    code, status = "policy", 422


class TooLargeError(CanvasbusError):
    code, status = "too_large", 413


class RateLimitedError(CanvasbusError):
    code, status = "rate_limited", 429

    @property
    def retry_after(self) -> float:
        """Seconds to wait."""
        return float(self.details.get("retryAfter", 1))


class _Conflict(CanvasbusError):
    status = 409

    @property
    def revision(self) -> int:
        """The document's revision when the conflict was found."""
        return int(self.details["revision"])

    @property
    def changes(self) -> list[Change]:
        return list(self.details.get("changes", ()))


class RevisionConflictError(_Conflict):
    """The plan was made from a view that has since changed."""

    code = "revision_conflict"


class UndoConflictError(_Conflict):
    """Someone has since changed a field that the undo would touch."""

    code = "undo_conflict"


class ActionIdConflictError(CanvasbusError):
    """The action id already belongs to a different plan."""

    code, status = "action_id_conflict", 409


class OutcomeUnknownError(CanvasbusError):
    """A resend too old to answer. It was not committed again."""

    code, status = "outcome_unknown", 409


class UnauthenticatedError(CanvasbusError):
    code, status = "unauthenticated", 401


class ForbiddenError(CanvasbusError):
    code, status = "forbidden", 403


class NotFoundError(CanvasbusError):
    code, status = "not_found", 404


class ProviderError(CanvasbusError):
    """The model gave no plan. Safe to retry."""

    code, status = "provider", 502


class StorageError(CanvasbusError):
    """Not known to be saved. Resend with the same action id."""

    code, status = "storage", 503


class DisconnectedError(CanvasbusError):
    """The server could not be reached, or the connection ended before an answer."""

    code, status = "disconnected", 503


_BY_CODE = {kind.code: kind for kind in (*CanvasbusError.__subclasses__(), *_Conflict.__subclasses__())}
del _BY_CODE[CanvasbusError.code]


def error_from_wire(wire: Mapping[str, Any]) -> CanvasbusError:
    fields = dict(wire)
    return _BY_CODE.get(fields.pop("code"), CanvasbusError)(**fields)
