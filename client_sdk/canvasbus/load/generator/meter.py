"""The clock of a run, and what is measured against it. Times are `time.monotonic()`, which processes share."""

import math
from time import monotonic

from canvasbus.load.samples import Samples

_CONFLICTS = ("revision_conflict", "undo_conflict")
_BEFORE_THE_START = -1


class Meter:
    def __init__(self, slot_seconds: float) -> None:
        self._slot_seconds = slot_seconds
        self.start = self.end = math.inf
        self._samples = Samples()

    def take(self) -> Samples:
        """What has been measured since the last call."""
        samples, self._samples = self._samples, Samples()
        return samples

    def record(self, name: str, due: float) -> None:
        """Work that was due then is done now. It counts however late it ends, unless it was due in the warm-up."""
        if due >= self.start:
            self._samples.latencies[name][int((due - self.start) / self._slot_seconds)].add(monotonic() - due)

    def record_setup(self, name: str, began: float) -> None:
        self._samples.latencies[name][_BEFORE_THE_START].add(monotonic() - began)

    def count(self, name: str, at: float, times: int = 1) -> None:
        if self.start <= at < self.end:
            self._samples.counts[name][int((at - self.start) / self._slot_seconds)] += times

    def tally(self, name: str, times: int = 1) -> None:
        """Count something whenever it happens, before and after the measured time too."""
        self._samples.counts[name][_BEFORE_THE_START] += times

    def acknowledged(self, due: float) -> None:
        self.record("ack", due)
        self.count("acknowledged", monotonic())

    def rejected(self, code: str, message: str, due: float) -> None:
        if code in _CONFLICTS:
            self.count("conflicts", due)
        elif code == "outcome_unknown":
            self.tally("undecided")
        else:
            self.error(code, message)

    def error(self, code: str, message: str) -> None:
        self._samples.errors[code] += 1
        self._samples.first_errors.setdefault(code, message)

    def reconnected(self, dropped_at: float) -> None:
        self.tally("reconnects")
        self.record("rejoin", dropped_at)
