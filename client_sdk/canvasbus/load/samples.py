"""Measurements over time, in a form that adds up across processes."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

_STEPS = 100  # Buckets for each factor of e, so a bucket is 1% wide.
_SHORTEST = 1e-6


class Histogram:
    __slots__ = ("buckets", "longest")

    def __init__(self, parts: Iterable["Histogram"] = ()) -> None:
        self.buckets: defaultdict[int, int] = defaultdict(int)
        self.longest = 0.0
        for part in parts:
            self.merge(part)

    def add(self, seconds: float) -> None:
        self.buckets[math.ceil(math.log(seconds + _SHORTEST) * _STEPS)] += 1
        if seconds > self.longest:
            self.longest = seconds

    def merge(self, other: "Histogram") -> None:
        for bucket, count in other.buckets.items():
            self.buckets[bucket] += count
        self.longest = max(self.longest, other.longest)

    @property
    def count(self) -> int:
        return sum(self.buckets.values())

    def quantile(self, share: float) -> float:
        """In seconds, and never too low."""
        left = math.ceil(share * self.count)
        for bucket in sorted(self.buckets):
            left -= self.buckets[bucket]
            if left <= 0:
                return min(self.longest, math.exp(bucket / _STEPS))
        return 0.0


@dataclass
class Samples:
    """Each series is by slot of the timeline. A latency belongs to the slot in which its work was due."""

    latencies: defaultdict[str, defaultdict[int, Histogram]] = field(
        default_factory=lambda: defaultdict(partial(defaultdict, Histogram))
    )
    counts: defaultdict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    errors: Counter[str] = field(default_factory=Counter)
    first_errors: dict[str, str] = field(default_factory=dict)

    def merge(self, other: "Samples") -> None:
        for name, slots in other.latencies.items():
            for slot, histogram in slots.items():
                self.latencies[name][slot].merge(histogram)
        for name, counts in other.counts.items():
            self.counts[name].update(counts)
        self.errors.update(other.errors)
        self.first_errors = other.first_errors | self.first_errors

    def total(self, name: str) -> int:
        return self.counts[name].total() if name in self.counts else 0

    def overall(self, name: str) -> Histogram:
        return Histogram(self.latencies.get(name, {}).values())
