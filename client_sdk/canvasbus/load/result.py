"""What a run measured. `--json` prints these, with camelCase names. Latencies are in milliseconds."""

from typing import Literal

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

#: The series that a latency target applies to.
TARGETED = ("ack", "delivery", "presence")


class Record(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)


class Latency(Record):
    count: int
    p50: float
    p99: float
    p999: float
    max: float


class Load(Record):
    clients: int
    rooms: int
    writers_per_room: int
    rate: float
    nodes: int


class Throughput(Record):
    """Each second. Bytes are the payloads of WebSocket frames, over all clients."""

    offered: float
    acknowledged: float
    bytes_sent: float
    bytes_received: float


class Generator(Record):
    processes: int
    #: The busiest process's share of one core.
    cpu: float
    microseconds_per_edit: float | None
    lag: Latency
    #: Why the figures say more about the generator than about the server, if they do.
    bottleneck: str | None


class Server(Record):
    #: In cores.
    cpu: float
    microseconds_per_edit: float | None
    memory_bytes: int


class History(Record):
    ok: bool
    counts: dict[str, int]
    faults: dict[str, int]
    examples: dict[str, list[str]]


class Timeline(Record):
    """A value for each step. A latency is at the time that its work was due, and None if none was."""

    step: float
    offered: list[float]
    acknowledged: list[float]
    latency: dict[str, list[Latency | None]]
    #: Pairs of a second and bytes.
    server_memory: list[tuple[float, int]]


class Result(Record):
    format: Literal[1] = 1
    ok: bool = True
    #: Why it is not ok.
    failures: list[str] = []
    scenario: str
    seed: int
    urls: list[str]
    load: Load
    seconds: float
    interrupted: bool = False
    connections: int = 0
    throughput: Throughput
    latency: dict[str, Latency]
    counts: dict[str, int]
    errors: dict[str, int]
    error_examples: dict[str, str]
    generator: Generator
    server: Server | None
    history: History
    timeline: Timeline

    @property
    def worst_p99(self) -> float | None:
        return max((self.latency[name].p99 for name in TARGETED if name in self.latency), default=None)


class Ramp(Record):
    format: Literal[1] = 1
    ok: bool
    #: The step with the most clients that met the thresholds, and what kept it from going higher.
    best: Result | None
    limit: str
    interrupted: bool
    steps: list[Result]

    @property
    def shown(self) -> Result:
        """The step that a report gives in full."""
        return self.best if self.best and self.ok else self.steps[-1]
