"""One timer for the ticks of every client in a process."""

import asyncio
import heapq
import math
from itertools import count
from time import monotonic

from canvasbus.load.generator.meter import Meter

_BEAT_SECONDS, _PROBE_SECONDS = 0.001, 0.005


class Metronome:
    def __init__(self, meter: Meter) -> None:
        self._meter, self._loop = meter, asyncio.get_running_loop()
        self._waiting: list[tuple[float, int, asyncio.Future[None]]] = []
        self._numbers = count()
        self.last_beat = 0.0

    def until(self, due: float) -> "asyncio.Future[None]":
        """Done at that time and never before, or when the run ends."""
        waiter = self._loop.create_future()
        heapq.heappush(self._waiting, (due, next(self._numbers), waiter))
        return waiter

    async def run(self, *, measures_lag: bool) -> None:
        """`lag` is how late this process would have been for a tick at any moment."""
        meter, waiting, probe = self._meter, self._waiting, self._meter.start if measures_lag else math.inf
        while True:
            now = self.last_beat = monotonic()
            while probe < now and probe < meter.end:
                meter.record("lag", probe)
                probe += _PROBE_SECONDS
            while waiting and (waiting[0][0] <= now or now >= meter.end):
                if not (waiter := heapq.heappop(waiting)[2]).done():
                    waiter.set_result(None)
            await asyncio.sleep(_BEAT_SECONDS)
