"""Commits that are accepted but not yet stored, laid over the document that readers still see."""

from collections.abc import Iterator
from itertools import chain

from canvasbus.core.commands import Effects
from canvasbus.core.document import NO_TURNS, Document
from canvasbus.core.log import Batch, Entry
from canvasbus.core.nodes import Node
from canvasbus.core.stacks import Step, step_of

#: A commit that would be made: its log entry, its effects and its receipt key.
Draft = tuple[Entry, Effects, bytes]


class Staging:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.reset()

    def reset(self) -> None:
        """Drop what is staged and start again from the document."""
        self.entries: list[Entry] = []
        self.steps: list[Step] = []
        self._overlay: dict[str, Node | None] = {}
        self._receipts: dict[bytes, int] = {}
        self.revision = self.document.revision
        self.node_count = len(self.document.nodes)
        self.agent_turns = self.document.agent_turns

    def add(self, draft: Draft) -> None:
        entry, effects, key = draft
        self.entries.append(entry)
        self.steps.append(step_of(entry[0]))
        self._receipts[key] = self.revision = self.revision + 1
        for node_id, (before, after) in effects.items():
            self._overlay[node_id] = after
            if before is None or after is None:
                self.node_count += (before is None) - (after is None)
        self.agent_turns = self.agent_turns.after(entry[0]) if "agent" in entry[0] else NO_TURNS

    def seal(self) -> Batch:
        """Encode the entries and let go of them. Only `publish` or `reset` may follow."""
        entries, self.entries = self.entries, []
        return Batch.seal(entries, self.document.revision, self.document.hash)

    def publish(self, batch: Batch) -> None:
        """The sealed batch is stored: make it part of the document."""
        document = self.document
        for node_id, node in self._overlay.items():
            if node is None:
                document.nodes.pop(node_id, None)
            else:
                document.nodes[node_id] = node
        for key, revision in self._receipts.items():
            document.receipts.add(key, revision)
        document.stacks.record(self.steps)
        document.agent_turns = self.agent_turns
        document.advance(batch)
        self.reset()

    def node(self, node_id: str) -> Node | None:
        return self._overlay[node_id] if node_id in self._overlay else self.document.nodes.get(node_id)

    def all_nodes(self) -> dict[str, Node]:
        return {node_id: node for node_id, node in (self.document.nodes | self._overlay).items() if node}

    def receipt(self, key: bytes) -> int | None:
        return self._receipts.get(key) or self.document.receipts.find(key)

    def entry(self, revision: int) -> Entry | None:
        """None if the log no longer holds it. Raises NeedsRecall."""
        if revision > self.document.revision:
            return self.entries[revision - self.document.revision - 1]
        return self.document.log.entry(revision)

    def newest_first(self, after: int) -> Iterator[Entry]:
        staged = self.entries[max(0, after - self.document.revision) :]
        return chain(reversed(staged), self.document.log.newest_first(after))
