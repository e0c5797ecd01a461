"""The embedded store: one SQLite file, used by one process, on one thread."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, wraps
from importlib.resources import files
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from canvasbus.core.document import FORMAT_VERSION, Snapshot
from canvasbus.core.errors import NotFoundError, StorageError
from canvasbus_server.store.contract import SERVER, Append, Follower, Outcome, Page, Store, StoredDocument
from canvasbus_server.store.sqlite_log import SqliteLog, transaction

P = ParamSpec("P")
T = TypeVar("T")

_PRAGMAS = """
    PRAGMA locking_mode = EXCLUSIVE;  -- The lock lasts as long as the process, however that ends.
    PRAGMA page_size = 16384;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = FAST;  -- Some builds write zeros over every freed page.
    PRAGMA wal_autocheckpoint = 256;
    PRAGMA journal_size_limit = 16777216;
"""


def _on_its_thread(
    method: Callable[Concatenate["SqliteStore", P], T],
) -> Callable[Concatenate["SqliteStore", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(store: "SqliteStore", /, *args: P.args, **kwargs: P.kwargs) -> T:
        def run() -> T:
            try:
                return method(store, *args, **kwargs)
            except (sqlite3.Error, OSError) as error:
                vars(store).pop("_log", None)  # What it holds in memory is read from the file again.
                raise StorageError(f"the database failed: {error}") from error

        return await asyncio.get_running_loop().run_in_executor(store.thread, run)

    return call


class SqliteStore(Store):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.thread = ThreadPoolExecutor(1, "canvasbus-sqlite")
        self._db: sqlite3.Connection
        self._slots: dict[str, dict[str, float]] = {}

    @cached_property
    def _log(self) -> SqliteLog:
        return SqliteLog(self._db)

    @_on_its_thread
    def open(self, follower: Follower) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._db = sqlite3.connect(self._folder / "canvasbus.db", timeout=0, isolation_level=None)
        try:
            self._db.executescript(_PRAGMAS)
            if (stored := self._db.execute("PRAGMA user_version").fetchone()[0]) not in (0, FORMAT_VERSION):
                raise StorageError(f"{self._folder} holds data in format {stored}; upgrade canvasbus to open it")
            schema = files(__package__).joinpath("schema.sql").read_text()
            self._db.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version={FORMAT_VERSION}; COMMIT")
        except (sqlite3.Error, StorageError) as error:
            self._db.close()
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                raise
            raise StorageError(
                f"another canvasbus process is using {self._folder}: stop it, choose another --data folder, "
                "or use --redis to run several"
            ) from None

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self.thread, self._db.close)
        self.thread.shutdown()

    async def create(self, doc: str, snapshot: Snapshot) -> bool:
        return await self.install(doc, StoredDocument(snapshot, (), ()), replace=False)

    @_on_its_thread
    def install(self, doc: str, stored: StoredDocument, *, replace: bool) -> bool:
        exists = self._log.snapshot_position(doc) is not None
        if exists and not replace:
            return False
        with transaction(self._db):
            if exists:
                self._remove(doc)
            self._db.execute("INSERT INTO documents VALUES (?, ?, ?, ?)", (doc, *stored.snapshot.position))
            self._write_parts(doc, stored.snapshot)
            self._log.write_segments(doc, stored.batches)
            self._db.executemany("INSERT INTO blobs VALUES (?, ?, ?, ?)", ((doc, *blob) for blob in stored.blobs))
        return True

    @_on_its_thread
    def delete(self, doc: str) -> bool:
        with transaction(self._db):
            return self._remove(doc)

    def _remove(self, doc: str) -> bool:
        self._log.delete(doc)
        self._db.execute("DELETE FROM snapshot_parts WHERE doc = ?", (doc,))
        self._db.execute("DELETE FROM blobs WHERE doc = ?", (doc,))
        return self._db.execute("DELETE FROM documents WHERE doc = ?", (doc,)).rowcount > 0

    @_on_its_thread
    def list_documents(self, after: str, limit: int) -> list[tuple[str, int]]:
        query = """SELECT doc, coalesce((SELECT max(last) FROM segments WHERE doc = documents.doc), revision)
                   FROM documents WHERE doc > ? ORDER BY doc LIMIT ?"""
        heads, rows = self._log.heads, self._db.execute(query, (after, limit))
        return [(doc, heads[doc].revision if doc in heads else filed) for doc, filed in rows]

    @_on_its_thread
    def load(self, doc: str) -> Snapshot | None:
        if (position := self._log.snapshot_position(doc)) is None:
            return None
        parts = self._db.execute("SELECT data FROM snapshot_parts WHERE doc = ? ORDER BY part", (doc,))
        return Snapshot(position, [data for (data,) in parts])

    @_on_its_thread
    def read(self, doc: str, after: int, max_bytes: int) -> Page | None:
        if (head := self._log.head(doc)) is None:
            return None
        page = Page(head, [])
        for batch in self._log.batches(doc, after):
            page.batches.append(batch)
            if (max_bytes := max_bytes - len(batch.data)) <= 0:
                break
        return page

    @_on_its_thread
    def append(self, appends: Sequence[Append]) -> Sequence[Outcome]:
        log, outcomes, group = self._log, [Outcome.DONE] * len(appends), {}
        for at, (doc, head, batch, _) in enumerate(appends):
            if head != (log.heads.get(doc) or log.head(doc)):
                outcomes[at] = Outcome.BEHIND
            elif batch is not None:
                group[doc] = batch
        if group:
            log.append(group)
        return outcomes

    @_on_its_thread
    def compact(self, doc: str, snapshot: Snapshot, keep_after: int) -> None:
        stored, (history, revision, batch_hash) = self._log.snapshot_position(doc), snapshot.position
        if stored is None or stored.history != history or stored.revision > revision:
            return
        batch = next(self._log.batches(doc, revision - 1), None)
        if batch is None or (batch.last, batch.hash) != (revision, batch_hash):
            return
        with transaction(self._db):
            self._write_parts(doc, snapshot)
            self._db.execute("UPDATE documents SET revision = ?, hash = ? WHERE doc = ?", (revision, batch_hash, doc))
            self._log.trim(doc, min(keep_after, revision))

    @_on_its_thread
    def put_blob(self, doc: str, kind: str, name: str, data: bytes) -> None:
        if doc != SERVER and self._log.snapshot_position(doc) is None:
            raise NotFoundError(f"there is no document {doc!r}")
        self._db.execute("INSERT OR REPLACE INTO blobs VALUES (?, ?, ?, ?)", (doc, kind, name, data))

    @_on_its_thread
    def get_blob(self, doc: str, kind: str, name: str) -> bytes | None:
        query = "SELECT data FROM blobs WHERE doc = ? AND kind = ? AND name = ?"
        rows: list[tuple[bytes]] = self._db.execute(query, (doc, kind, name)).fetchall()
        return rows[0][0] if rows else None

    @_on_its_thread
    def list_blobs(self, doc: str, kind: str) -> dict[str, int]:
        return dict(self._db.execute("SELECT name, length(data) FROM blobs WHERE doc = ? AND kind = ?", (doc, kind)))

    @_on_its_thread
    def delete_blob(self, doc: str, kind: str, name: str) -> bool:
        query = "DELETE FROM blobs WHERE doc = ? AND kind = ? AND name = ?"
        return self._db.execute(query, (doc, kind, name)).rowcount > 0

    async def claim_slot(self, pool: str, holder: str, limit: int, seconds: float) -> float:
        now = time.monotonic()
        self._slots = {name: held for name, held in self._slots.items() if max(held.values(), default=0) > now}
        held = self._slots[pool] = {who: until for who, until in self._slots.get(pool, {}).items() if until > now}
        if len(held) >= limit:
            return min(held.values()) - now
        held[holder] = now + seconds
        return 0.0

    async def release_slot(self, pool: str, holder: str) -> None:
        self._slots.get(pool, {}).pop(holder, None)

    @_on_its_thread
    def unfollow(self, doc: str) -> None:
        self._log.forget(doc)

    def _write_parts(self, doc: str, snapshot: Snapshot) -> None:
        self._db.execute("DELETE FROM snapshot_parts WHERE doc = ?", (doc,))
        rows = ((doc, part, data) for part, data in enumerate(snapshot.parts))
        self._db.executemany("INSERT INTO snapshot_parts VALUES (?, ?, ?)", rows)
