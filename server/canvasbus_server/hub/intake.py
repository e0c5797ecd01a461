"""Where a busy node's frames wait, so that each room's are handled together and become one batch.

They wait as bytes. Decoded, they would be six times the size, and cold by the time their turn came.
"""

import asyncio
import logging
import time
from collections import deque
from typing import Protocol

from canvasbus_server.hub.committer import Committer
from canvasbus_server.hub.pacing import Pacing
from canvasbus_server.hub.room import Room

logger = logging.getLogger("canvasbus.hub")
_CROWD = 32
_TIMER_STEP = 0.001
_LONGEST_TURN = 0.004  # Longer turns would bunch rooms together.
_LONGEST_APPEND = 0.03  # Cursors and pings go on while the store is stalled.


class Receiver(Protocol):
    def handle(self, frame: bytes) -> None: ...

    def abandon(self) -> None:
        """`handle` met a bug, which must not take other clients with it."""


Held = list[tuple[Receiver, bytes]]


class Intake:
    """A room's frames are handled in the order in which they came."""

    def __init__(self, committer: Committer) -> None:
        self._committer, self._pacing = committer, Pacing()
        committer.on_free = self._after_append
        self._held: dict[Room, Held] = {}
        #: With the time that each room began to wait, longest first.
        self._queue: deque[tuple[float, Room, Held]] = deque()
        self._released_at = 0.0
        self._has_arrivals = self._is_overdue = False

    def add(self, room: Room, receiver: Receiver, frame: bytes) -> None:
        self._has_arrivals = True
        if held := self._held.get(room):
            held.append((receiver, frame))
            # At one write for each frame, a crowd has little more to gain, and its batch takes a while.
            if len(held) >= _CROWD and len(held) == max(_CROWD, len(room.audience.members)):
                self._queue.appendleft((0.0, room, held))
            return
        now = time.monotonic()
        if not self._queue:
            tick, hold = self._pacing.at(now)
            if not hold and now >= self._released_at + tick:
                self._released_at = now
                _hand_over([(receiver, frame)])
                return
            self._has_arrivals = False
            self._wait(tick / 2)
        self._held[room] = held = [(receiver, frame)]
        self._queue.append((now, room, held))

    def release(self, room: Room) -> None:
        if held := self._held.pop(room, None):
            _hand_over(held)

    def _wait(self, seconds: float) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, self._after_waiting)

    def _after_waiting(self) -> None:
        now = time.monotonic()
        self._pacing.waited(now, self._has_arrivals)
        self._has_arrivals = False
        tick, _ = self._pacing.at(now)
        if (left := self._released_at + tick - now) > _TIMER_STEP:
            self._wait(left)
        elif self._committer.is_appending:
            self._is_overdue = True
            self._timer = asyncio.get_running_loop().call_later(_LONGEST_APPEND, self._release_due)
        else:
            self._release_due()

    def _after_append(self) -> None:
        if self._is_overdue:
            self._timer.cancel()
            self._release_due()

    def _release_due(self) -> None:
        """Each room is staged as soon as it is decoded, while its objects are still in the processor's cache."""
        now = time.monotonic()
        (tick, hold), queue, self._is_overdue = self._pacing.at(now), self._queue, False
        while queue and queue[0][0] <= now - hold:
            if time.monotonic() > now + _LONGEST_TURN:
                self._wait(_TIMER_STEP)
                return
            _, room, held = queue.popleft()
            if self._held.get(room) is held:
                self.release(room)
                self._committer.stage_waiting()
        self._released_at = now
        if queue:
            self._wait(max(_TIMER_STEP, now + tick / 2 - time.monotonic()))


def _hand_over(held: Held) -> None:
    for receiver, frame in held:
        try:
            receiver.handle(frame)
        except Exception:
            logger.exception("a frame could not be handled")
            receiver.abandon()
