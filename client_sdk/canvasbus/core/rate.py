"""A token bucket. The server refuses with it, and the client paces itself with the same one."""

import time

BURST_SECONDS = 4


class RateLimit:
    __slots__ = ("_allowance", "_checked_at", "per_second")

    def __init__(self, per_second: float) -> None:
        self.per_second = per_second
        self._allowance = per_second * BURST_SECONDS
        self._checked_at = time.monotonic()

    def take(self) -> float:
        """Spend one token and return 0, or return the seconds until there is one."""
        now = time.monotonic()
        self._allowance += (now - self._checked_at) * self.per_second
        self._checked_at = now
        if self._allowance > self.per_second * BURST_SECONDS:
            self._allowance = self.per_second * BURST_SECONDS
        elif self._allowance < 1:
            return (1 - self._allowance) / self.per_second
        self._allowance -= 1
        return 0.0
