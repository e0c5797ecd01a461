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

_LULL = 0.002
_MIN_GATHER, _MAX_GATHER = 0.008, 0.036


class Writer(Protocol):
    def stage(self, now: float) -> Append: ...

    def settle(self, outcome: Outcome) -> None: ...


class Committer:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._ready: dict[Writer, None] = {}
        self._task: asyncio.Task[None] | None = None
        self._first_arrival = 0.0
        self._gather_until = 0.0
        self.arrivals = 0

    def schedule(self, writer: Writer) -> None:
        if not self._ready:
            self._first_arrival = time.monotonic()
        self._ready[writer] = None
        if self._task is None:
            self._task = self._services.spawn(self._run())

    async def drain(self) -> None:
        if self._task is not None:
            await asyncio.shield(self._task)

    async def _run(self) -> None:
        try:
            while self._ready:
                await self._gather()
                await self._flush()
        finally:
            self._task = None

    async def _gather(self) -> None:
        """Under load, let a group grow for a moment: each costs a disk sync and a write to every socket.

        The wait ends at the first lull, because then the senders are waiting for us.
        """
        seen = -1
        while self.arrivals != seen and time.monotonic() < self._gather_until:
            seen = self.arrivals
            await asyncio.sleep(_LULL)

    async def _flush(self) -> None:
        writers, self._ready = list(self._ready), {}
        started, first_arrival, now = time.monotonic(), self._first_arrival, time.time()
        appends = [writer.stage(now) for writer in writers]
        staged = time.monotonic()
        outcomes = await self._append(appends)
        stored = time.monotonic()
        commits = 0
        for writer, (_, _, batch, _), outcome in zip(writers, appends, outcomes, strict=True):
            if batch is not None and outcome is Outcome.DONE:
                commits += batch.last - batch.after
            try:
                writer.settle(outcome)
            except Exception:
                logger.exception("a batch could not be published")
        finished = time.monotonic()
        if commits > 1 or self._ready:
            work = finished - stored + staged - started
            self._gather_until = started + min(_MAX_GATHER, max(_MIN_GATHER, 3 * work))
        if commits:
            metrics = self._services.metrics
            metrics.commits.inc(commits)
            metrics.batch_size.observe(commits)
            metrics.append_seconds.observe(stored - staged)
            metrics.commit_seconds.observe(finished - first_arrival)

    async def _append(self, appends: Sequence[Append]) -> Sequence[Outcome]:
        try:
            return await self._services.store.append(appends)
        except Exception as error:
            logger.error("an append failed: %s", error, exc_info=not isinstance(error, StorageError))
            return [Outcome.FAILED] * len(appends)
