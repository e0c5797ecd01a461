"""What the checker found."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal[
    "lost",  # Acknowledged, not in the log, and the client was never told.
    "lost_reported",  # The same, in a tail that the client was told had been reset.
    "repeated",
    "reordered",
    "gap",
    "diverged",
    "rejected_landed",
    "stale_plan",
    "broken_log",
    "replica",
    "behind",  # A client had not caught up, or was closed, at the end.
    "unanswered",
    "unchecked",  # The evidence is missing, so nothing can be said either way.
]
_EXAMPLES_OF_A_KIND = 5


@dataclass
class Verdict:
    #: How often each kind of fault was found.
    faults: Counter[Kind] = field(default_factory=Counter)
    examples: dict[Kind, list[str]] = field(default_factory=dict)
    #: How much was looked at, such as `commits` and `acknowledged`.
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def ok(self) -> bool:
        return not self.faults

    def fault(self, kind: Kind, example: str, times: int = 1) -> None:
        self.faults[kind] += times
        if len(examples := self.examples.setdefault(kind, [])) < _EXAMPLES_OF_A_KIND:
            examples.append(example)

    def merge(self, other: "Verdict") -> None:
        self.faults += other.faults
        self.counts += other.counts
        for kind, examples in other.examples.items():
            self.examples[kind] = [*self.examples.get(kind, ()), *examples][:_EXAMPLES_OF_A_KIND]

    def to_json(self) -> dict[str, Any]:
        return {"ok": self.ok, "counts": dict(self.counts), "faults": dict(self.faults), "examples": self.examples}

    def __str__(self) -> str:
        counts = ", ".join(f"{count:,} {name}" for name, count in self.counts.items())
        faults = (f"{kind} ({count:,}): {self.examples[kind][0]}" for kind, count in self.faults.items())
        return "\n".join([f"{'correct' if self.ok else 'FAILED'}: {counts}", *faults])
