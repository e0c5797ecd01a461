"""Group commit: one durable write for the batches of every document that has something to store."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Sequence
from typing import Protocol

from canvasbus.core.errors import StorageError
from canvasbus_server.hub.pacing import Pacing
from canvasbus_server.hub.services import Services
from canvasbus_server.store.contract import Append, Outcome

logger = logging.getLogger("canvasbus.hub")

_TICK = 0.006  # While batches are held, groups are at least this far apart.
_MAX_GROUP = 500


class Writer(Protocol):
    def stage(self, now: float) -> Append: ...

    def settle(self, outcome: Outcome) -> None: ...

    def abandon(self) -> None:
        """`stage` or `settle` met a bug, which must not take other documents with it."""


class Committer:
    def __init__(self, services: Services) -> None:
        self._services = services
        #: With the time that each began to wait, longest first.
        self._waiting: deque[tuple[float, Writer]] = deque()
        self._urgent: list[Writer] = []
        self._task: asyncio.Task[None] | None = None
        self._pacing = Pacing()
        self.arrivals = 0

    def schedule(self, writer: Writer, *, at_once: bool) -> None:
        if at_once:
            self._urgent.append(writer)
        else:
            self._waiting.append((time.monotonic(), writer))
        if self._task is None:
            self._task = self._services.spawn(self._run())

    async def drain(self) -> None:
        if self._task is not None:
            await asyncio.shield(self._task)

    async def _run(self) -> None:
        waiting, flushed_at = self._waiting, 0.0
        try:
            while waiting or self._urgent:
                now = time.monotonic()
                hold = self._pacing.hold(now)
                if hold and not self._urgent and now < max(waiting[0][0] + hold, flushed_at + _TICK):
                    arrivals = self.arrivals
                    await asyncio.sleep(_TICK / 2)
                    self._pacing.waited(time.monotonic(), in_vain=arrivals == self.arrivals)
                    continue
                writers, self._urgent = self._urgent, []
                oldest = waiting[0][0] if waiting else now
                while waiting and waiting[0][0] <= now - hold + _TICK / 2 and len(writers) < _MAX_GROUP:
                    writers.append(waiting.popleft()[1])
                flushed_at = now
                await self._flush(writers, oldest)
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
