"""Group commit: one durable write for the batches of every document that has something to store."""

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import Protocol

from canvasbus.core.errors import StorageError
from canvasbus_server.hub.services import Services
from canvasbus_server.store.contract import Append, Outcome

logger = logging.getLogger("canvasbus.hub")

_MAX_GROUP = 500


class Writer(Protocol):
    def stage(self, now: float) -> Append: ...

    def settle(self, outcome: Outcome) -> None: ...

    def abandon(self) -> None:
        """`stage` or `settle` met a bug, which must not take other documents with it."""


class Committer:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._waiting: list[Writer] = []
        self._waiting_since = 0.0
        self._task: asyncio.Task[None] | None = None

    def schedule(self, writer: Writer) -> None:
        if not self._waiting:
            self._waiting_since = time.monotonic()
        self._waiting.append(writer)
        if self._task is None:
            self._task = self._services.spawn(self._run())

    async def drain(self) -> None:
        if self._task is not None:
            await asyncio.shield(self._task)

    async def _run(self) -> None:
        try:
            while self._waiting:
                writers, self._waiting = self._waiting[:_MAX_GROUP], self._waiting[_MAX_GROUP:]
                await self._flush(writers, self._waiting_since)
        finally:
            self._task = None

    async def _flush(self, writers: list[Writer], oldest: float) -> None:
        now, appends = time.time(), {}
        for writer in writers:
            try:
                appends[writer] = writer.stage(now)
            except Exception:
                writer.abandon()
        staged = time.monotonic()
        outcomes = await self._append(list(appends.values()))
        stored = time.monotonic()
        commits = 0
        for (writer, (_, _, batch, _)), outcome in zip(appends.items(), outcomes, strict=True):
            if batch is not None and outcome is Outcome.DONE:
                commits += batch.last - batch.after
            try:
                writer.settle(outcome)
            except Exception:
                writer.abandon()
        if commits:
            metrics = self._services.metrics
            metrics.commits.inc(commits)
            metrics.batch_size.observe(commits)
            metrics.append_seconds.observe(stored - staged)
            metrics.commit_seconds.observe(time.monotonic() - oldest)

    async def _append(self, appends: Sequence[Append]) -> Sequence[Outcome]:
        try:
            return await self._services.store.append(appends)
        except Exception as error:
            logger.error("an append failed: %s", error, exc_info=not isinstance(error, StorageError))
            return [Outcome.FAILED] * len(appends)
