"""The embedded store: one SQLite file, used by one process, on one thread."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import wraps
from importlib.resources import files
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from canvasbus.core.document import FORMAT_VERSION, Snapshot
from canvasbus.core.errors import NotFoundError, StorageError
from canvasbus.core.log import Batch, Position
from canvasbus_server.store.contract import SERVER, Append, Follower, Outcome, Page, Store

P = ParamSpec("P")
T = TypeVar("T")

_ROWS_PER_INSERT = 1_000
_JOURNAL_ROWS = 20_000


def _on_its_thread(
    method: Callable[Concatenate["SqliteStore", P], T],
) -> Callable[Concatenate["SqliteStore", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(store: "SqliteStore", /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(store.thread, lambda: method(store, *args, **kwargs))
        except (sqlite3.Error, OSError) as error:
            raise StorageError(f"the database failed: {error}") from error

    return call


class SqliteStore(Store):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.thread = ThreadPoolExecutor(1, "canvasbus-sqlite")
        self._db: sqlite3.Connection
        self._heads: dict[str, Position] = {}
        self._journal_rows = 1  # A crash may have left some.
        self._slots: dict[str, dict[str, float]] = {}

    @_on_its_thread
    def open(self, follower: Follower) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._db = sqlite3.connect(self._folder / "canvasbus.db", timeout=0, isolation_level=None)
        try:
            # The exclusive lock lasts as long as the process, however that ends.
            self._db.executescript("PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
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

    @_on_its_thread
    def create(self, doc: str, snapshot: Snapshot) -> bool:
        with self._transaction():
            insert = "INSERT OR IGNORE INTO documents VALUES (?, ?, ?, ?)"
            created = self._db.execute(insert, (doc, *snapshot.position)).rowcount > 0
            if created:
                self._write_parts(doc, snapshot)
        return created

    @_on_its_thread
    def delete(self, doc: str) -> bool:
        self._file_journal()
        self._heads.pop(doc, None)
        with self._transaction():
            for table in ("log", "snapshot_parts", "blobs"):
                self._db.execute(f"DELETE FROM {table} WHERE doc = ?", (doc,))
            return self._db.execute("DELETE FROM documents WHERE doc = ?", (doc,)).rowcount > 0

    @_on_its_thread
    def list_documents(self, after: str, limit: int) -> list[tuple[str, int]]:
        self._file_journal()
        query = """SELECT doc, coalesce((SELECT max(last) FROM log WHERE log.doc = documents.doc), revision)
                   FROM documents WHERE doc > ? ORDER BY doc LIMIT ?"""
        return self._db.execute(query, (after, limit)).fetchall()

    @_on_its_thread
    def load(self, doc: str) -> Snapshot | None:
        if (position := self._snapshot_position(doc)) is None:
            return None
        parts = self._db.execute("SELECT data FROM snapshot_parts WHERE doc = ? ORDER BY part", (doc,))
        return Snapshot(position, [data for (data,) in parts])

    @_on_its_thread
    def read(self, doc: str, after: int, max_bytes: int) -> Page | None:
        if (head := self._head(doc)) is None:
            return None
        page = Page(head, [])
        if after >= head.revision:
            return page
        self._file_journal()
        query = "SELECT after, last, parent, hash, data FROM log WHERE doc = ? AND last > ? ORDER BY last"
        with closing(self._db.execute(query, (doc, after))) as rows:
            for row in rows:
                page.batches.append(Batch(*row))
                if (max_bytes := max_bytes - len(row[-1])) <= 0:
                    break
        return page

    @_on_its_thread
    def append(self, appends: Sequence[Append]) -> Sequence[Outcome]:
        if self._journal_rows > _JOURNAL_ROWS:
            self._file_journal()
        outcomes: list[Outcome] = []
        values: list[object] = []
        try:
            for doc, head, batch, _ in appends:
                if head != (self._heads.get(doc) or self._head(doc)):
                    outcomes.append(Outcome.BEHIND)
                    continue
                outcomes.append(Outcome.DONE)
                if batch is not None:
                    values.append(doc)
                    values += batch
                    self._heads[doc] = Position(head.history, batch.last, batch.hash)
            self._journal_rows += len(values) // 6
            self._insert(values)
        except sqlite3.Error:
            self._heads.clear()
            raise
        return outcomes

    def _insert(self, values: list[object]) -> None:
        """One statement for many rows: each one gives up the interpreter lock, and must wait to get it back."""
        step = _ROWS_PER_INSERT * 6
        if len(values) > step:
            with self._transaction():
                for at in range(0, len(values), step):
                    self._insert(values[at : at + step])
        elif values:
            self._db.execute("INSERT INTO journal VALUES " + ("(?,?,?,?,?,?)," * (len(values) // 6))[:-1], values)

    @_on_its_thread
    def compact(self, doc: str, snapshot: Snapshot, keep_after: int) -> None:
        self._file_journal()
        stored, (history, revision, batch_hash) = self._snapshot_position(doc), snapshot.position
        passed = "SELECT 1 FROM log WHERE doc = ? AND last = ? AND hash = ?"
        if stored is None or stored.history != history or stored.revision > revision:
            return
        if not self._db.execute(passed, (doc, revision, batch_hash)).fetchone():
            return
        with self._transaction():
            self._write_parts(doc, snapshot)
            self._db.execute("UPDATE documents SET revision = ?, hash = ? WHERE doc = ?", (revision, batch_hash, doc))
            self._db.execute("DELETE FROM log WHERE doc = ? AND last <= ?", (doc, min(keep_after, revision)))

    @_on_its_thread
    def put_blob(self, doc: str, kind: str, name: str, data: bytes) -> None:
        if doc != SERVER and self._snapshot_position(doc) is None:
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

    async def unfollow(self, doc: str) -> None:
        await asyncio.get_running_loop().run_in_executor(self.thread, self._heads.pop, doc, None)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def _file_journal(self) -> None:
        if self._journal_rows:
            with self._transaction():
                self._db.execute("INSERT INTO log SELECT * FROM journal")
                self._db.execute("DELETE FROM journal")
            self._journal_rows = 0

    def _snapshot_position(self, doc: str) -> Position | None:
        rows = self._db.execute("SELECT history, revision, hash FROM documents WHERE doc = ?", (doc,)).fetchall()
        return Position(*rows[0]) if rows else None

    def _head(self, doc: str) -> Position | None:
        if doc not in self._heads:
            if (position := self._snapshot_position(doc)) is None:
                return None
            self._file_journal()
            query = "SELECT last, hash FROM log WHERE doc = ? ORDER BY last DESC LIMIT 1"
            rows = self._db.execute(query, (doc,)).fetchall()
            self._heads[doc] = Position(position.history, *rows[0]) if rows else position
        return self._heads[doc]

    def _write_parts(self, doc: str, snapshot: Snapshot) -> None:
        self._db.execute("DELETE FROM snapshot_parts WHERE doc = ?", (doc,))
        rows = ((doc, part, data) for part, data in enumerate(snapshot.parts))
        self._db.executemany("INSERT INTO snapshot_parts VALUES (?, ?, ?)", rows)
