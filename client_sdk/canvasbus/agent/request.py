"""What an agent is asked, what it may spend, and what it says on the way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from canvasbus.agent.context import MAXIMUM_BYTES, MAXIMUM_NODES
from canvasbus.core.errors import CanvasbusError
from canvasbus.core.nodes import Bounds

Stage = Literal["thinking", "replanning", "proposed"]


class AgentCancelledError(CanvasbusError):
    """The run was called off, and changed nothing. `reason` is `cancelled`, `superseded` or `rejected`."""

    code, status = "cancelled", 409

    @property
    def reason(self) -> str:
        return str(self.details["reason"])


@dataclass(frozen=True, slots=True)
class Budget:
    #: Plans that may meet a conflict. The one more try that an invalid reply gets is extra.
    attempts: int = 5
    #: For the whole run, apart from the time that a person takes over a proposal.
    seconds: float = 120
    #: After a conflict, about how long the area must be still before the next attempt.
    quiet_seconds: float = 0.5
    #: Calls to the planner at once, over all of an agent's runs. Others wait their turn.
    concurrency: int = 8
    maximum_nodes: int = MAXIMUM_NODES
    maximum_bytes: int = MAXIMUM_BYTES


class Progress(NamedTuple):
    """`detail` is for people: it names them, so it must not go to a model."""

    status: Stage
    revision: int
    area: Bounds | None
    detail: str | None = None
    #: What has just ended an attempt.
    setback: CanvasbusError | None = None


@dataclass(frozen=True, slots=True)
class Request:
    prompt: str
    selected: tuple[str, ...]
    region: Bounds | None
    on_progress: Callable[[Progress], object]
    recent: tuple[str, ...] = ()
    strict: bool = False
    task_id: str | None = None

    @property
    def has_area(self) -> bool:
        return bool(self.selected) or self.region is not None
