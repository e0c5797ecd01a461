"""What the HTTP API answers. The server's OpenAPI document is made from the same types."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from canvasbus.core.commands import Command
from canvasbus.core.nodes import Node

Format = Literal["json", "excalidraw", "jsoncanvas"]


class DocumentInfo(TypedDict):
    id: str
    revision: int


class DocumentList(TypedDict):
    docs: list[DocumentInfo]
    more: bool


class DocumentState(TypedDict):
    revision: int
    nodes: list[Node]


class ListedCommit(TypedDict):
    """A commit in the feed. It has either `commands` or `commandCount`."""

    type: Literal["commit"]
    revision: int
    time: int
    author: str
    actionId: str
    commands: NotRequired[list[Command]]
    commandCount: NotRequired[int]
    label: NotRequired[str]
    expectedRevision: NotRequired[int]
    agent: NotRequired[bool]
    requestedBy: NotRequired[str]
    undoes: NotRequired[int]


class Feed(TypedDict):
    """`oldest` is the first commit that is kept. `history` changes when revisions come to mean something else."""

    commits: list[ListedCommit]
    revision: int
    oldest: int
    more: bool
    history: str


class Version(TypedDict):
    name: str
    revision: int
    author: str
    time: int


class Imported(TypedDict):
    """`renamed` has the new id of each node whose own was taken."""

    revision: int
    format: Format
    nodeCount: int
    renamed: dict[str, str]


class Restored(TypedDict):
    docs: list[DocumentInfo]
