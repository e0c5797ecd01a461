"""What the runner and its generator processes tell each other, as pickles on private pipes."""

import pickle
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from canvasbus.load.history.witness import Witness
from canvasbus.load.plan import RunPlan
from canvasbus.load.samples import Samples

LENGTH_BYTES = 8
#: Shorter logs are read after the run, so that reading them does not disturb it.
FOLLOWED_FROM = 1_000


class Assignment(NamedTuple):
    plan: RunPlan
    #: A token for each client, by its index.
    tokens: dict[int, str]
    #: Set apart from the writers, so that its being late is no part of their latency.
    is_apart: bool


class Window(NamedTuple):
    """The measured time. It is sent again with an earlier end to stop a run."""

    start: float
    end: float


class Settle(NamedTuple):
    """The revision that each document ended at."""

    revisions: dict[str, int]


class Opening(NamedTuple):
    doc: str


class Failure(NamedTuple):
    """The run cannot start. `error` is in the wire form."""

    error: dict[str, object]


class Phase(IntEnum):
    JOINING = 0
    READY = 1
    QUIET = 2
    DONE = 3


class Usage(NamedTuple):
    """One process over the measured time."""

    cpu_seconds: float = 0
    bytes_sent: int = 0
    bytes_received: int = 0


@dataclass
class Report:
    phase: Phase = Phase.JOINING
    connections: int = 0
    usage: Usage = field(default_factory=Usage)
    revisions: dict[str, int] = field(default_factory=dict)
    #: These hold only what is new since the last report.
    samples: Samples = field(default_factory=Samples)
    witnesses: list[Witness] = field(default_factory=list)
    retired: list[tuple[int, int]] = field(default_factory=list)


def framed(message: object) -> bytes:
    data = pickle.dumps(message)
    return len(data).to_bytes(LENGTH_BYTES) + data
