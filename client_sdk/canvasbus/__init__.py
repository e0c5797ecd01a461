"""The canvasbus SDK: a live client, and a CommandBus that also works alone. See docs/python-sdk.md."""

from canvasbus.client.document import LiveDocument, connect
from canvasbus.client.events import HistoryGapError
from canvasbus.core.bus import CommandBus
from canvasbus.core.commands import Command
from canvasbus.core.errors import (
    ActionIdConflictError,
    CanvasbusError,
    DisconnectedError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    OutcomeUnknownError,
    PolicyError,
    ProviderError,
    RateLimitedError,
    RevisionConflictError,
    StorageError,
    TooLargeError,
    UnauthenticatedError,
    UndoConflictError,
)
from canvasbus.core.nodes import Bounds, Node, box
from canvasbus.core.policy import PEOPLE_GATES, Gates, Policy
from canvasbus.core.rights import Principal
from canvasbus.core.submissions import Commit, Scope

__all__ = [
    "PEOPLE_GATES",
    "ActionIdConflictError",
    "Bounds",
    "CanvasbusError",
    "Command",
    "CommandBus",
    "Commit",
    "DisconnectedError",
    "ForbiddenError",
    "Gates",
    "HistoryGapError",
    "InvalidError",
    "LiveDocument",
    "Node",
    "NotFoundError",
    "OutcomeUnknownError",
    "Policy",
    "PolicyError",
    "Principal",
    "ProviderError",
    "RateLimitedError",
    "RevisionConflictError",
    "Scope",
    "StorageError",
    "TooLargeError",
    "UnauthenticatedError",
    "UndoConflictError",
    "box",
    "connect",
]
