"""A document's dealings with the store besides appending: loading, catching up, recalling and compacting."""

import asyncio
import time
from collections.abc import AsyncIterator

from canvasbus.core.document import Document, Snapshot
from canvasbus.core.errors import NotFoundError, StorageError
from canvasbus.core.log import Batch
from canvasbus_server.hub.services import Services

_PAGE_BYTES = 512 * 1024
_MAX_RECALL_BYTES = 128 * 1024 * 1024
_RECALL_KEPT_SECONDS = 5
_MIN_BYTES_BETWEEN_SNAPSHOTS = 4 * 1024 * 1024
_LOAD_ATTEMPTS = 3
# After a snapshot, a busy document goes without another for this many times as long as it took.
_REST_FACTOR, _LONGEST_REST_SECONDS = 50, 5


class OutOfStepError(StorageError):
    """The log no longer continues this replica: history was reset, or trimmed past it."""

    def __init__(self) -> None:
        super().__init__("the document is being reloaded; try again")


def no_such_document(doc: str) -> NotFoundError:
    return NotFoundError(f"there is no document {doc!r}")


class Archive:
    def __init__(self, doc: str, document: Document, services: Services, snapshot_bytes: int) -> None:
        self._doc, self.document, self._services = doc, document, services
        self._snapshot_bytes = snapshot_bytes
        self._keep_log_until = self._rest_until = 0.0
        self._recalling = asyncio.Lock()
        #: What a load would have to replay, as far as this node is answerable for it.
        self.unsaved_commits = self.unsaved_bytes = 0

    @classmethod
    async def load(cls, doc: str, services: Services) -> "Archive":
        for _ in range(_LOAD_ATTEMPTS):
            if (snapshot := await services.store.load(doc)) is None:
                raise no_such_document(doc)
            document = Document(snapshot.position, remembered_actions=services.settings.remembered_actions)
            for _ in document.load(snapshot.parts):
                await asyncio.sleep(0)
            archive = cls(doc, document, services, sum(map(len, snapshot.parts)))
            try:
                async for batch in archive.missed_batches():
                    document.replay(batch)
                    archive.unsaved_commits += batch.last - batch.after
                    archive.unsaved_bytes += len(batch.data)
            except OutOfStepError:
                continue  # Another node compacted between the two reads.
            return archive
        raise StorageError(f"the stored log of {doc!r} does not continue its snapshot")

    async def missed_batches(self) -> AsyncIterator[Batch]:
        """What the store holds beyond the replica. The caller applies each before taking the next."""
        document = self.document
        while page := await self._services.store.read(self._doc, document.revision, _PAGE_BYTES):
            if page.head.history != document.history:
                raise OutOfStepError
            for batch in page.batches:
                if (batch.after, batch.parent) != (document.revision, document.hash):
                    raise OutOfStepError
                yield batch
            if document.position == page.head:
                return
            if not page.batches:
                raise OutOfStepError
        raise no_such_document(self._doc)

    async def recall(self, after: int) -> None:
        """Bring the commits after this revision back into memory for a while, or learn that they are gone."""
        log = self.document.log
        async with self._recalling:
            batches: list[Batch] = []
            reached, size = after, 0
            while log.floor <= reached < log.start:
                self._keep_log_until = float("inf")
                try:
                    page = await self._services.store.read(self._doc, reached, _PAGE_BYTES)
                finally:
                    self._keep_log_until = time.monotonic() + _RECALL_KEPT_SECONDS
                if page is None or page.head.history != self.document.history:
                    raise OutOfStepError
                if not page.batches:
                    break
                size += sum(len(batch.data) for batch in page.batches)
                if size > _MAX_RECALL_BYTES:
                    log.floor = min(log.start, page.batches[-1].last)
                    return
                batches += page.batches
                reached = batches[-1].last
            log.prepend(batches)
            if log.start > after >= log.floor:
                log.floor = log.start

    def trim_memory(self, max_bytes: int) -> None:
        if time.monotonic() > self._keep_log_until:
            self.document.log.trim(max_bytes)

    @property
    def needs_snapshot(self) -> bool:
        """Replay is kept about as cheap as reading the snapshot, so that writing snapshots stays linear."""
        commits = max(self._services.settings.snapshot_commits, len(self.document.nodes) // 4)
        size = max(_MIN_BYTES_BETWEEN_SNAPSHOTS, self._snapshot_bytes)
        return self.unsaved_commits >= commits or self.unsaved_bytes >= size

    @property
    def is_rested(self) -> bool:
        return time.monotonic() >= self._rest_until

    async def save_snapshot(self) -> None:
        started = time.monotonic()
        position, commits, size = self.document.position, self.unsaved_commits, self.unsaved_bytes
        keep_after = max(0, position.revision - self._services.settings.retained_commits)
        parts = []
        for part in self.document.dump(keep_after):
            parts.append(part)
            await asyncio.sleep(0)
        await self._services.store.compact(self._doc, Snapshot(position, parts), keep_after)
        self._snapshot_bytes = sum(map(len, parts))
        self.unsaved_commits -= commits
        self.unsaved_bytes -= size
        self._rest_until = started + min(_LONGEST_REST_SECONDS, (time.monotonic() - started) * _REST_FACTOR)
