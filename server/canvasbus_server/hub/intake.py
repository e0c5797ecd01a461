"""Where a busy node's frames wait, so that each room's are handled together and become one batch.

They wait as bytes. Decoded, they would be six times the size, and cold by the time their turn came.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Hashable
from typing import Protocol

from canvasbus_server.hub.pacing import Pacing

logger = logging.getLogger("canvasbus.hub")
_FRAMES_PER_TURN = 200  # What is made of them still fits the processor's cache.


class Receiver(Protocol):
    def handle(self, frame: bytes) -> None: ...

    def abandon(self) -> None:
        """`handle` met a bug, which must not take other clients with it."""


Held = list[tuple[Receiver, bytes]]


class Intake:
    """A room's frames are handled in the order in which they came."""

    def __init__(self) -> None:
        self._pacing = Pacing()
        self._held: dict[Hashable, Held] = {}
        #: With the time that each room began to wait, longest first.
        self._queue: deque[tuple[float, Hashable, Held]] = deque()
        self._released_at = 0.0
        self._has_arrivals = False

    def add(self, room: Hashable, receiver: Receiver, frame: bytes) -> None:
        self._has_arrivals = True
        if held := self._held.get(room):
            held.append((receiver, frame))
            return
        now = time.monotonic()
        if not self._queue:
            tick, hold = self._pacing.at(now)
            if not hold and now >= self._released_at + tick:
                self._released_at = now
                _hand_over([(receiver, frame)])
                return
            self._wait(tick / 2)
        self._held[room] = held = [(receiver, frame)]
        self._queue.append((now, room, held))

    def release(self, room: Hashable) -> None:
        if held := self._held.pop(room, None):
            _hand_over(held)

    def _wait(self, seconds: float) -> None:
        self._has_arrivals = False
        asyncio.get_running_loop().call_later(seconds, self._after_waiting)

    def _after_waiting(self) -> None:
        now = time.monotonic()
        self._pacing.waited(now, in_vain=not self._has_arrivals)
        tick, _ = self._pacing.at(now)
        if (left := self._released_at + tick - now) > 0.001:
            self._wait(left)
        else:
            self._released_at = now
            self._release_due()

    def _release_due(self) -> None:
        tick, hold = self._pacing.at(time.monotonic())
        queue, count, due = self._queue, 0, self._released_at - hold
        while queue and queue[0][0] <= due and count < _FRAMES_PER_TURN:
            _, room, held = queue.popleft()
            if self._held.get(room) is held:
                count += len(held)
                self.release(room)
        if queue and queue[0][0] <= due:
            asyncio.get_running_loop().call_soon(self._release_due)
        elif queue:
            self._wait(max(0.001, self._released_at + tick / 2 - time.monotonic()))


def _hand_over(held: Held) -> None:
    for receiver, frame in held:
        try:
            receiver.handle(frame)
        except Exception:
            logger.exception("a frame could not be handled")
            receiver.abandon()
