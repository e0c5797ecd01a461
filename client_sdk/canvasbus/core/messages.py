"""What clients send on a WebSocket, and the records that the server shares. See docs/protocol.md."""

from enum import IntEnum
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from canvasbus.core.commands import Command
from canvasbus.core.nodes import Bounds
from canvasbus.core.submissions import NodeIds, Region, Reversal, Scope, Submission
from canvasbus.core.values import STRICT, Count, JsonObject, Name, Text

#: How many edits a client sends ahead of their verdicts.
MAX_IN_FLIGHT = 2_000
Message = dict[str, Any]
Token = Annotated[str, Field(max_length=16_384)]
TaskStatus = Literal["queued", "thinking", "replanning", "proposed", "done", "failed", "cancelled"]
ProposalStatus = Literal["pending", "accepted", "rejected", "refused", "withdrawn"]
OPEN_STATUSES = frozenset({"queued", "thinking", "replanning", "proposed", "pending"})


class Close(IntEnum):
    """Why the server closed a socket. Reconnect after any code outside 4400 to 4499."""

    RESTARTING = 1012
    TRY_LATER = 1013
    TOKEN_EXPIRED = 4001
    RELOADING = 4002
    INVALID = 4400
    UNAUTHENTICATED = 4401
    FORBIDDEN = 4403
    NOT_FOUND = 4404

    @staticmethod
    def is_final(code: int) -> bool:
        return 4400 <= code < 4500


@with_config(STRICT)
class WirePosition(TypedDict):
    history: Name
    revision: Count
    hash: Count


@with_config(STRICT)
class Hello(TypedDict):
    type: Literal["hello"]
    token: NotRequired[Token]
    position: NotRequired[WirePosition]
    clientId: NotRequired[Name]
    create: NotRequired[bool]


@with_config(STRICT)
class Refresh(TypedDict):
    type: Literal["refresh"]
    token: Token


@with_config(STRICT)
class Ping(TypedDict):
    type: Literal["ping"]


@with_config(STRICT)
class Resending(TypedDict):
    """The order of the edits that follow, and of the sender's latest that committed."""

    type: Literal["resending"]
    actionIds: Annotated[list[Name], Field(max_length=MAX_IN_FLIGHT + 1, fail_fast=True)]


@with_config(STRICT)
class SetPresence(TypedDict):
    type: Literal["presence"]
    state: JsonObject


@with_config(STRICT)
class Watch(TypedDict):
    type: Literal["watch"]
    watchId: Name
    expectedRevision: Count
    scope: NotRequired[Scope]


@with_config(STRICT)
class Unwatch(TypedDict):
    type: Literal["unwatch"]
    watchId: Name


@with_config(STRICT)
class AssignTask(TypedDict):
    type: Literal["assign"]
    id: Name
    prompt: Annotated[Text, Field(min_length=1)]
    agent: NotRequired[Name]
    selectedIds: NotRequired[NodeIds]
    region: NotRequired[Region]


@with_config(STRICT)
class ReportTask(TypedDict):
    type: Literal["report"]
    id: Name
    status: Literal["thinking", "replanning", "proposed", "done", "failed", "cancelled"]
    detail: NotRequired[Text]
    area: NotRequired[Region]
    revision: NotRequired[Count]


@with_config(STRICT)
class Propose(TypedDict):
    type: Literal["propose"]
    id: Name
    submission: Submission


@with_config(STRICT)
class Decide(TypedDict):
    """Cancel a task; accept, reject or withdraw a proposal."""

    type: Literal["cancel", "accept", "reject", "withdraw"]
    id: Name


DeskMessage = AssignTask | ReportTask | Propose | Decide
ClientMessage = Submission | Reversal | Hello | Refresh | Ping | Resending | SetPresence | Watch | Unwatch | DeskMessage


class Peer(TypedDict):
    """One connected client. `id` stays the same when that client reconnects."""

    id: str
    user: str
    name: str
    role: str


class Task(TypedDict):
    id: str
    agent: str
    requester: str
    prompt: str
    status: TaskStatus
    selectedIds: NotRequired[list[str]]
    region: NotRequired[Bounds]
    detail: NotRequired[str]
    area: NotRequired[Bounds]
    revision: NotRequired[int]


class Proposal(TypedDict):
    id: str
    agent: str
    author: str
    commands: list[Command]
    status: ProposalStatus
    label: NotRequired[str]
    taskId: NotRequired[str]
    decidedBy: NotRequired[str]
    revision: NotRequired[int]
    error: NotRequired[dict[str, Any]]
