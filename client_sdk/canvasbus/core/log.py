"""Batches of commits as they are stored, and the recent ones that a document keeps at hand."""

import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from canvasbus.core.commands import Replaced
from canvasbus.core.submissions import CommitMessage

#: A commit, what each of its commands replaced, and the fingerprint of what else its submission said.
Entry = tuple[CommitMessage, list[Replaced], int]


class Position(NamedTuple):
    """A revision and the history that led to it: after a restore, the number alone can mean something else."""

    history: str
    revision: int
    hash: int


class Batch(NamedTuple):
    """The commits after revision `after`, up to `last`. `hash` chains `data` onto `parent`.

    `data` is two lines of JSON: the commits just as clients get them, and then the rest of the entries.
    """

    after: int
    last: int
    parent: int
    hash: int
    data: bytes

    @classmethod
    def seal(cls, entries: list[Entry], after: int, parent: int) -> "Batch":
        commits, replaced, marks = zip(*entries, strict=True)
        data = b"%b\n%b" % (orjson.dumps(commits), orjson.dumps((replaced, marks)))
        return cls(after, after + len(entries), parent, zlib.crc32(data, parent), data)

    def entries(self, decode: Callable[[bytes], Any] = orjson.loads) -> list[Entry]:
        commits, _, rest = self.data.partition(b"\n")
        return list(zip(decode(commits), *decode(rest), strict=True))

    def is_intact(self) -> bool:
        return zlib.crc32(self.data, self.parent) == self.hash


class NeedsRecall(Exception):
    """The commits after this revision are in the store but not in memory. Fetch them and ask again."""

    def __init__(self, after: int) -> None:
        self.after = after


class RecentLog:
    """The newest batches, left encoded: few are ever read, and bytes cost the garbage collector nothing."""

    def __init__(self, revision: int, chain_hash: int) -> None:
        self.batches: deque[Batch] = deque()
        self.size = 0
        #: Every commit after `start` is in memory. None up to `floor` can be had at all.
        self.start, self._start_hash = revision, chain_hash
        self.floor = 0

    def append(self, batch: Batch) -> None:
        self.batches.append(batch)
        self.size += len(batch.data)

    def prepend(self, batches: Sequence[Batch]) -> None:
        for batch in reversed(batches):
            if (batch.last, batch.hash) == (self.start, self._start_hash):
                self.batches.appendleft(batch)
                self.size += len(batch.data)
                self.start, self._start_hash = batch.after, batch.parent

    def trim(self, max_bytes: int) -> None:
        while self.size > max_bytes:
            batch = self.batches.popleft()
            self.size -= len(batch.data)
            self.start, self._start_hash = batch.last, batch.hash

    def reaches(self, after: int) -> bool:
        """Whether every commit after this revision can be read. Raises NeedsRecall if only the store knows."""
        if self.floor <= after < self.start:
            raise NeedsRecall(after)
        return after >= self.start

    def batches_since(self, after: int) -> list[Batch]:
        """Oldest first."""
        found = []
        for batch in reversed(self.batches):
            if batch.last <= after:
                break
            found.append(batch)
        return found[::-1]

    def newest_first(self, after: int) -> Iterator[Entry]:
        for batch in reversed(self.batches_since(after)):
            yield from reversed(batch.entries()[max(0, after - batch.after) :])

    def entry(self, revision: int) -> Entry | None:
        if not self.reaches(revision - 1):
            return None
        batch = next(batch for batch in reversed(self.batches) if batch.after < revision)
        return batch.entries()[revision - batch.after - 1]
