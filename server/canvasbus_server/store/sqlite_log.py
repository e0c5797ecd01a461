"""The logs of all documents in one SQLite file.

A row for each batch would make a group commit dirty a page for every document in it. So a group is one
row of `journal`, and its batches stay in memory until a run of them is filed as one row of `segments`.
"""

import math
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain, takewhile

import msgpack

from canvasbus.core.log import Batch, Position

_SEGMENT_BYTES = 64 * 1024
_JOURNAL_ROWS = 256


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


@dataclass(slots=True)
class _Run:
    """A document's batches that are only in the journal, from this row of it on."""

    first_row: int
    batches: list[Batch]
    size: int = 0


class SqliteLog:
    """If a write fails, memory may disagree with the file: make a new one."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.heads: dict[str, Position] = {}
        self._runs: dict[str, _Run] = {}  # Oldest first.
        self._full: dict[str, None] = {}
        self._row = 0
        for self._row, packed in db.execute("SELECT * FROM journal ORDER BY sequence").fetchall():
            group = {doc: Batch(*fields) for doc, fields in msgpack.unpackb(packed).items()}
            self._hold({doc: batch for doc, batch in group.items() if self._is_unfiled(doc, batch)})

    def _is_unfiled(self, doc: str, batch: Batch) -> bool:
        head = self.head(doc)
        return head is not None and head.revision == batch.after

    def snapshot_position(self, doc: str) -> Position | None:
        rows = self._db.execute("SELECT history, revision, hash FROM documents WHERE doc = ?", (doc,)).fetchall()
        return Position(*rows[0]) if rows else None

    def head(self, doc: str) -> Position | None:
        if doc not in self.heads:
            if (position := self.snapshot_position(doc)) is None:
                return None
            query = "SELECT last, hash FROM segments WHERE doc = ? ORDER BY last DESC LIMIT 1"
            rows = self._db.execute(query, (doc,)).fetchall()
            self.heads[doc] = Position(position.history, *rows[0]) if rows else position
        return self.heads[doc]

    def forget(self, doc: str) -> None:
        if doc not in self._runs:
            self.heads.pop(doc, None)

    def batches(self, doc: str, after: int) -> Iterator[Batch]:
        query = "SELECT batches FROM segments WHERE doc = ? AND last > ? ORDER BY last"
        with closing(self._db.execute(query, (doc, after))) as rows:
            for (packed,) in rows:
                yield from (Batch(*fields) for fields in msgpack.unpackb(packed) if fields[1] > after)
        if run := self._runs.get(doc):
            yield from (batch for batch in run.batches if batch.last > after)

    def append(self, group: dict[str, Batch]) -> None:
        """The heads of these documents have been looked up, and each batch continues its head."""
        self._row += 1
        due = self._due(budget=self._hold(group) * 3 // 2)
        for doc in due:
            group.pop(doc, None)  # What is filed now, such as a large import, need not be written twice.
        with transaction(self._db) if due else nullcontext():
            self._db.execute("INSERT INTO journal VALUES (?, ?)", (self._row, msgpack.packb(group)))
            if due:
                self._file(due)

    def trim(self, doc: str, keep_after: int) -> None:
        """Inside a transaction: drop the batches that end at or before this revision."""
        self._file([doc])
        self._db.execute("DELETE FROM segments WHERE doc = ? AND last <= ?", (doc, keep_after))
        query = "SELECT last, batches FROM segments WHERE doc = ? ORDER BY last LIMIT 1"
        for last, packed in self._db.execute(query, (doc,)).fetchall():
            kept = msgpack.packb([fields for fields in msgpack.unpackb(packed) if fields[1] > keep_after])
            self._db.execute("UPDATE segments SET batches = ? WHERE doc = ? AND last = ?", (kept, doc, last))

    def delete(self, doc: str) -> None:
        """Inside a transaction. The journal is emptied, so that it cannot feed a later document of this name."""
        self._file(list(self._runs))
        self._db.execute("DELETE FROM segments WHERE doc = ?", (doc,))
        self.heads.pop(doc, None)

    def write_segments(self, doc: str, batches: Sequence[Batch]) -> None:
        count = 1 + sum(len(batch.data) for batch in batches) // (2 * _SEGMENT_BYTES)
        step = max(1, math.ceil(len(batches) / count))
        for at in range(0, len(batches), step):
            run = batches[at : at + step]
            segment = doc, run[-1].last, run[-1].hash, msgpack.packb(run)
            self._db.execute("INSERT INTO segments VALUES (?, ?, ?, ?)", segment)

    def _hold(self, group: dict[str, Batch]) -> int:
        """Returns the bytes added."""
        heads, runs, added = self.heads, self._runs, 0
        for doc, batch in group.items():
            heads[doc] = Position(heads[doc].history, batch.last, batch.hash)
            run = runs.get(doc) or runs.setdefault(doc, _Run(self._row, []))
            run.batches.append(batch)
            run.size += len(batch.data)
            added += len(batch.data)
            if run.size > _SEGMENT_BYTES:
                self._full[doc] = None
        return added

    def _due(self, budget: int) -> list[str]:
        """The runs to file now. A little more is filed than was added, so no append has much to do."""
        due = []
        old = takewhile(lambda doc: self._runs[doc].first_row < self._row - _JOURNAL_ROWS, self._runs)
        for doc in chain(old, self._full):
            due.append(doc)
            if (budget := budget - self._runs[doc].size) <= 0:
                break
        return due

    def _file(self, docs: list[str]) -> None:
        for doc in docs:
            self._full.pop(doc, None)
            if run := self._runs.pop(doc, None):
                self.write_segments(doc, run.batches)
        needed_from = next((run.first_row for run in self._runs.values()), self._row + 1)
        self._db.execute("DELETE FROM journal WHERE sequence < ?", (needed_from,))
