"""Group commit: one durable write for the batches of every document that has something to store."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from canvasbus.core.errors import StorageError
from canvasbus_server.hub.services import Services
from canvasbus_server.store.contract import Append, Outcome

logger = logging.getLogger("canvasbus.hub")


class Writer(Protocol):
    def stage(self, now: float) -> Append: ...

    def settle(self, outcome: Outcome) -> None: ...

    def abandon(self) -> None:
        """`stage` or `settle` met a bug, which must not take other documents with it."""


class Committer:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._waiting: list[Writer] = []
        self._group: dict[Writer, Append] = {}
        self._waiting_since = 0.0
        self.is_appending = False
        #: Called after each append.
        self.on_free: Callable[[], None] = lambda: None
        self._task: asyncio.Task[None] | None = None

    def schedule(self, writer: Writer) -> None:
        if not self._waiting and not self._group:
            self._waiting_since = time.monotonic()
        self._waiting.append(writer)
        if self._task is None:
            self._task = self._services.spawn(self._run())

    async def drain(self) -> None:
        if self._task is not None:
            await asyncio.shield(self._task)

    def stage_waiting(self) -> None:
        """Add those who wait to the next group now. During an append they go on gathering submissions."""
        if self.is_appending:
            return
        now, writers, self._waiting = time.time(), self._waiting, []
        for writer in writers:
            try:
                self._group[writer] = writer.stage(now)
            except Exception:
                writer.abandon()

    async def _run(self) -> None:
        try:
            while self._waiting or self._group:
                self.stage_waiting()
                appends, self._group, self.is_appending = self._group, {}, True
                await self._flush(appends, self._waiting_since)
                self.is_appending = False
                self.on_free()
        finally:
            self._task = None

    async def _flush(self, appends: dict[Writer, Append], oldest: float) -> None:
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
