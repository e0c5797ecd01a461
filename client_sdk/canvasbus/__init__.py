"""The canvasbus SDK: a live client, and a CommandBus that also works alone. See docs/python-sdk.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from canvasbus.agent import (
    Agent,
    AgentContext,
    Plan,
    PlannerPort,
    build_agent_context,
    compact_node_for_remote_agent,
    parse_remote_agent_plan,
)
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

if TYPE_CHECKING:
    from canvasbus.agent.chat import ChatPlanner
    from canvasbus.client.blocking import BlockingDocument, connect_blocking
    from canvasbus.client.http import HttpClient

__all__ = [
    "PEOPLE_GATES",
    "ActionIdConflictError",
    "Agent",
    "AgentContext",
    "BlockingDocument",
    "Bounds",
    "CanvasbusError",
    "ChatPlanner",
    "Command",
    "CommandBus",
    "Commit",
    "DisconnectedError",
    "ForbiddenError",
    "Gates",
    "HistoryGapError",
    "HttpClient",
    "InvalidError",
    "LiveDocument",
    "Node",
    "NotFoundError",
    "OutcomeUnknownError",
    "Plan",
    "PlannerPort",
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
    "build_agent_context",
    "compact_node_for_remote_agent",
    "connect",
    "connect_blocking",
    "parse_remote_agent_plan",
]
_IMPORTED_ON_USE = {
    "BlockingDocument": "client.blocking",
    "ChatPlanner": "agent.chat",
    "HttpClient": "client.http",
    "connect_blocking": "client.blocking",
}


def __getattr__(name: str) -> object:
    """These bring in an HTTP library or threads, which most programs should not have to wait for."""
    if name not in _IMPORTED_ON_USE:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_IMPORTED_ON_USE[name]}"), name)
