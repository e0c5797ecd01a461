"""What makes a run pass."""

from dataclasses import dataclass

from canvasbus.load.result import TARGETED, Result


@dataclass(frozen=True, slots=True)
class Thresholds:
    #: In milliseconds.
    max_p99: float | None = None
    #: Acknowledged edits a second.
    min_rate: float | None = None
    max_errors: int = 0

    def apply(self, result: Result) -> None:
        failures = result.failures
        if not result.history.ok:
            failures.append(f"the history check found: {', '.join(result.history.faults)}")
        if (errors := sum(result.errors.values())) > self.max_errors:
            failures.append(f"{errors:,} errors are over the limit of {self.max_errors:,}")
        if missed := result.counts.get("missed"):
            failures.append(f"{missed:,} ticks were never run, because their scripts fell behind the schedule")
        if self.min_rate is not None and (rate := result.throughput.acknowledged) < self.min_rate:
            failures.append(f"{rate:,.0f} edits a second are under the minimum of {self.min_rate:,.0f}")
        if self.max_p99 is not None:
            if result.worst_p99 is None:
                failures.append("no edit was timed, so the latency target was not tested")
            for name in TARGETED:
                if name in result.latency and (p99 := result.latency[name].p99) > self.max_p99:
                    failures.append(f"{name} p99 of {p99:,.1f} ms is over the limit of {self.max_p99:,g} ms")
        result.ok = not failures
