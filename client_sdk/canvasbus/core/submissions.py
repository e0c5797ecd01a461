"""What the CommandBus takes in and what it gives back."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired

import orjson
from pydantic import AfterValidator, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from canvasbus.core.commands import Command, stamped
from canvasbus.core.nodes import Bounds, Node
from canvasbus.core.values import STRICT, Count, Name, Text


def _upright(region: Bounds) -> Bounds:
    if region["minX"] > region["maxX"] or region["minY"] > region["maxY"]:
        raise ValueError("minX and minY must not exceed maxX and maxY")
    return region


Region = Annotated[Bounds, AfterValidator(_upright)]
NodeIds = Annotated[list[Name], Field(max_length=10_000, fail_fast=True)]


@with_config(STRICT)
class Scope(TypedDict, total=False):
    """The nodes and regions that a planner was shown."""

    nodes: NodeIds
    regions: Annotated[list[Region], Field(max_length=64, fail_fast=True)]


@with_config(STRICT)
class Action(TypedDict):
    actionId: Name
    label: NotRequired[Text]
    #: On a resend: the revision that the sender had when it first sent this.
    sentAt: NotRequired[Count]


@with_config(STRICT)
class Submission(Action):
    """A transaction: all of its commands or none."""

    type: NotRequired[Literal["submit"]]
    commands: Annotated[list[Command], Field(min_length=1, fail_fast=True)]
    expectedRevision: NotRequired[Count]
    scope: NotRequired[Scope]
    taskId: NotRequired[Name]
    #: On a resend: history was reset meanwhile, so `expectedRevision` no longer names what was seen.
    afterReset: NotRequired[bool]


@with_config(STRICT)
class Reversal(Action):
    """Undo the commit at `revision` or, without one, take one step along the sender's own stack."""

    type: Literal["undo", "redo"]
    revision: NotRequired[Count]
    partial: NotRequired[bool]


class Import(Action):
    """Checked commands that the server made from a file. Their number is not limited."""

    type: Literal["import"]
    commands: list[Command]


class Restore(Action):
    """Make the document equal to `nodes`. `source` says where they are from, such as `revision 7`."""

    type: Literal["restore"]
    source: str
    nodes: Mapping[str, Node]


AnySubmission = Submission | Reversal | Import | Restore
SUBMISSION = TypeAdapter(Submission)
REVERSAL = TypeAdapter(Reversal)


class CommitMessage(TypedDict):
    """A commit as it is stored and sent. `time` is in milliseconds since 1970."""

    type: Literal["commit"]
    revision: int
    time: int
    author: str
    actionId: str
    commands: list[Command]
    label: NotRequired[str]
    expectedRevision: NotRequired[int]
    agent: NotRequired[bool]
    requestedBy: NotRequired[str]
    undoes: NotRequired[int]


@dataclass(frozen=True, slots=True)
class Commit:
    """A commit as Python callers see it."""

    revision: int
    time: int
    author: str
    action_id: str
    commands: list[Command]
    label: str | None
    expected_revision: int | None
    agent: bool
    requested_by: str | None
    undoes: int | None

    @classmethod
    def from_wire(cls, message: CommitMessage) -> "Commit":
        return cls(
            message["revision"],
            message["time"],
            message["author"],
            message["actionId"],
            message["commands"],
            message.get("label"),
            message.get("expectedRevision"),
            message.get("agent", False),
            message.get("requestedBy"),
            message.get("undoes"),
        )


def _canonical(value: object) -> bytes:
    """Validation has already written every number in one way."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def fingerprint(submission: Mapping[str, Any]) -> int:
    """What a submission says that its commit does not. Most say nothing more, and cost nothing here."""
    get = submission.get
    if "commands" in submission:
        return zlib.crc32(_canonical(get("scope"))) if "scope" in submission else 0
    return zlib.crc32(_canonical((get("type"), get("revision"), get("partial", False), get("source"))))


def led_to(submission: Mapping[str, Any], commit: CommitMessage) -> bool:
    """Whether the submission agrees with everything that the commit shows of its own."""
    if submission.get("expectedRevision") != commit.get("expectedRevision"):
        return False
    return "commands" not in submission or (
        submission.get("label") == commit.get("label")
        and _canonical(stamped(submission["commands"], commit["author"])) == _canonical(commit["commands"])
    )
