"""A document's durable state: its nodes, its place in history, and what validation needs to remember."""

import secrets
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import orjson

from canvasbus.core.commands import Effects, Lookup, replay_commands, rewind_commands
from canvasbus.core.errors import StorageError
from canvasbus.core.log import Batch, Entry, Position, RecentLog
from canvasbus.core.nodes import Node
from canvasbus.core.receipts import DEFAULT_CAPACITY, Receipts, receipt_key
from canvasbus.core.stacks import UndoStacks, step_of
from canvasbus.core.submissions import CommitMessage

FORMAT_VERSION = 1
_NODES_PER_PART = 2_000
_AGENT_PAUSE_MS = 30_000


class Snapshot(NamedTuple):
    """A document at one position, in parts small enough to encode and decode between other work."""

    position: Position
    parts: Sequence[bytes]


class AgentTurns(NamedTuple):
    """How often agents have answered one another since a person last acted."""

    turns: int = 0
    author: str = ""
    time: int = 0

    def seconds_to_clear(self, now: int) -> float:
        return max(0, self.time + _AGENT_PAUSE_MS - now) / 1000

    def after(self, commit: CommitMessage) -> "AgentTurns":
        if "agent" not in commit or "requestedBy" in commit:
            return NO_TURNS
        turns = self.turns if self.seconds_to_clear(commit["time"]) else 0
        if commit["author"] == self.author:
            return self._replace(turns=turns)
        return AgentTurns(turns + 1, commit["author"], commit["time"])


NO_TURNS = AgentTurns()


def rewind(entries: Iterable[Entry], lookup: Lookup) -> Iterator[tuple[CommitMessage, Effects]]:
    """The effects of each entry, newest first. `lookup` gives the nodes as the newest left them."""
    earlier: dict[str, Node | None] = {}

    def as_then(node_id: str) -> Node | None:
        return earlier[node_id] if node_id in earlier else lookup(node_id)

    for commit, replaced, _ in entries:
        effects = rewind_commands(commit["commands"], replaced, as_then)
        for node_id, (before, _) in effects.items():
            earlier[node_id] = before
        yield commit, effects


class Document:
    def __init__(self, position: Position | None = None, *, remembered_actions: int = DEFAULT_CAPACITY) -> None:
        if position is None:
            history = secrets.token_hex(8)
            position = Position(history, 0, zlib.crc32(history.encode()))
        self.history, self.revision, self.hash = position
        self.nodes: dict[str, Node] = {}
        self.log = RecentLog(self.revision, self.hash)
        self.receipts = Receipts(remembered_actions)
        self.stacks = UndoStacks()
        self.agent_turns = NO_TURNS

    @property
    def position(self) -> Position:
        return Position(self.history, self.revision, self.hash)

    def advance(self, batch: Batch) -> None:
        """Move to the end of a batch whose commits have been applied."""
        self.revision, self.hash = batch.last, batch.hash
        self.log.append(batch)

    def replay(self, batch: Batch) -> list[Entry]:
        """Apply a batch from the log. Policy is never run again."""
        if (batch.after, batch.parent) != (self.revision, self.hash) or not batch.is_intact():
            raise StorageError(f"the stored log is damaged after revision {self.revision}")
        entries = batch.entries()
        for commit, _, _ in entries:
            replay_commands(commit["commands"], self.nodes)
            self.receipts.add(receipt_key(commit["author"], commit["actionId"]), commit["revision"])
            self.agent_turns = self.agent_turns.after(commit)
        self.stacks.record(step_of(commit) for commit, _, _ in entries)
        self.advance(batch)
        return entries

    def dump(self, floor: int = 0) -> Iterator[bytes]:
        """Snapshot parts for the present position, whenever they are drawn. The log will start at `floor`."""
        header = {"format": FORMAT_VERSION, "stacks": self.stacks.dump(floor), "turns": [*self.agent_turns]}
        nodes = list(self.nodes.values())
        node_parts = (orjson.dumps(nodes[at : at + _NODES_PER_PART]) for at in range(0, len(nodes), _NODES_PER_PART))
        return chain([orjson.dumps(header), self.receipts.dump()], node_parts)

    def load(self, parts: Sequence[bytes]) -> Iterator[None]:
        """Fill a new document from snapshot parts, one for each step of the iterator."""
        header: dict[str, Any] = orjson.loads(parts[0])
        if header["format"] != FORMAT_VERSION:
            raise StorageError(f"the document is stored in format {header['format']}; upgrade canvasbus to open it")
        self.stacks.load(header["stacks"])
        self.agent_turns = AgentTurns(*header["turns"])
        self.receipts.load(parts[1])
        for part in parts[2:]:
            self.nodes.update((node["id"], node) for node in orjson.loads(part))
            yield
