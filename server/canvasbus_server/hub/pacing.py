"""How long a document's edits wait for company. A batch costs a write to every socket, whatever its size."""

import time
from itertools import pairwise

_SAMPLE_SECONDS = 0.05
#: Pairs of processor load and seconds to hold a batch open: none when idle, one display frame at
#: moderate load, and more only when the alternative is to fall behind.
_HOLD_AT_LOAD = ((0.04, 0.0), (0.12, 0.017), (0.45, 0.017), (0.75, 0.06))
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.25


class Pacing:
    def __init__(self) -> None:
        self._sampled_at, self._used = time.monotonic(), time.process_time()
        self._load = self._hold = self._paused_until = 0.0
        self._pause = _SHORTEST_PAUSE

    def hold(self, now: float) -> float:
        if (elapsed := now - self._sampled_at) > _SAMPLE_SECONDS:
            used = time.process_time()
            self._load += ((used - self._used) / elapsed - self._load) * min(1, elapsed * 5)
            self._sampled_at, self._used, self._hold = now, used, _hold_for(self._load)
        return self._hold if now >= self._paused_until else 0.0

    def waited(self, now: float, *, in_vain: bool) -> None:
        """If nothing came during a wait, the senders were waiting for us: stop holding for a while."""
        if in_vain:
            self._paused_until, self._pause = now + self._pause, min(_LONGEST_PAUSE, self._pause * 2)
        else:
            self._pause = max(_SHORTEST_PAUSE, self._pause * 0.8)


def _hold_for(load: float) -> float:
    for (low, shortest), (high, longest) in pairwise(_HOLD_AT_LOAD):
        if load < high:
            return shortest + (longest - shortest) * max(0, load - low) / (high - low)
    return _HOLD_AT_LOAD[-1][1]
