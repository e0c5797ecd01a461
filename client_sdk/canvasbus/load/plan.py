"""Everything that defines one run."""

import secrets
from dataclasses import dataclass, field
from itertools import pairwise

from canvasbus.load.script import Shape

_MOST_SLOTS, _SHORTEST_SLOT = 240, 0.25


def new_prefix() -> str:
    """What the ids of one run's documents start with."""
    return f"load-{secrets.token_hex(6)}"


@dataclass(frozen=True, slots=True)
class RunPlan:
    #: A built-in scenario's name, or a script's path. Each generator process loads it afresh.
    scenario: str
    shape: Shape
    urls: tuple[str, ...]
    seed: int = 0
    processes: int = 1
    warmup: float = 1
    #: How many seconds the server may take to answer or recover before the run gives up on it.
    patience: float = 30
    #: Whether scripts that ask for a light client get the whole SDK.
    sdk_only: bool = False
    prefix: str = field(default_factory=new_prefix)

    @property
    def slot_seconds(self) -> float:
        """The step of the timeline."""
        return _SHORTEST_SLOT * -(-self.shape.seconds // (_SHORTEST_SLOT * _MOST_SLOTS))

    def doc(self, room: int, generation: int = 0) -> str:
        return f"{self.prefix}-{room}-{generation}"

    def shares(self) -> list[range]:
        """The clients of each process. Deliveries are timed within a process, so none gets a lone client."""
        shape = self.shape
        processes = max(1, min(self.processes, shape.clients // 2))
        unit, units = (shape.seats, shape.rooms) if shape.rooms >= processes else (1, shape.clients)
        cuts = [min(shape.clients, unit * (units * index // processes)) for index in range(processes + 1)]
        return [range(start, end) for start, end in pairwise(cuts)]
