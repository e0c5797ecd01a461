"""How long frames wait for company. A batch costs a write to every socket, and a group a sync, whatever their size."""

import time
from itertools import pairwise

_SAMPLE_SECONDS = 0.05
#: Processor load, the seconds between groups, and the seconds that a room's first frame is held. Nothing waits
#: when idle. Moderate load costs less than a display frame, and more is spent only rather than fall behind.
_STEPS = ((0.04, 0.0, 0.0), (0.1, 0.013, 0.0), (0.5, 0.013, 0.0), (0.8, 0.009, 0.06))
_SILENCE_SECONDS = 0.004
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.25


class Pacing:
    def __init__(self) -> None:
        self._sampled_at, self._used = time.monotonic(), time.process_time()
        self._load = self._heard_at = self._paused_until = 0.0
        self._pace = 0.0, 0.0
        self._pause = _SHORTEST_PAUSE

    def at(self, now: float) -> tuple[float, float]:
        """The tick and the hold."""
        if (elapsed := now - self._sampled_at) > _SAMPLE_SECONDS:
            used = time.process_time()
            self._load += ((used - self._used) / elapsed - self._load) * min(1, elapsed * 5)
            self._sampled_at, self._used, self._pace = now, used, _pace_for(self._load)
        return self._pace if now >= self._paused_until else (0.0, 0.0)

    def waited(self, now: float, has_arrivals: bool) -> None:
        """If nothing came during a wait, the senders were waiting for us: stop holding for a while."""
        if has_arrivals:
            self._heard_at, self._pause = now, max(_SHORTEST_PAUSE, self._pause * 0.8)
        elif now - self._heard_at > _SILENCE_SECONDS:
            self._paused_until, self._pause = now + self._pause, min(_LONGEST_PAUSE, self._pause * 2)


def _pace_for(load: float) -> tuple[float, float]:
    for (low, tick, hold), (high, next_tick, next_hold) in pairwise(_STEPS):
        if load < high:
            share = max(0, load - low) / (high - low)
            return tick + (next_tick - tick) * share, hold + (next_hold - hold) * share
    return _STEPS[-1][1:]
