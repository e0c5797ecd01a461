"""A scenario: the script that each client runs, and the shape of the load."""

import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from canvasbus.core.errors import InvalidError
from canvasbus.core.rights import Role

if TYPE_CHECKING:
    from canvasbus.load.generator.client import Client

Script = Callable[["Client"], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Shape:
    clients: int = 20
    #: Clients to a document. None puts all of them in one.
    room_size: int | None = None
    #: How many of a room's clients write. None means all.
    writers: int | None = None
    #: Ticks a second for each client.
    rate: float = 1
    #: Nodes that each document starts with, named `n0`, `n1` and so on.
    nodes: int = 0
    seconds: float = 10

    def __post_init__(self) -> None:
        for name in ("clients", "room_size", "rate", "seconds"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InvalidError("must be more than 0", path=name)

    def overridden(self, **options: Any) -> "Shape":
        return replace(self, **{name: value for name, value in options.items() if value is not None})

    @property
    def seats(self) -> int:
        return min(self.room_size or self.clients, self.clients)

    @property
    def rooms(self) -> int:
        return -(-self.clients // self.seats)

    def seats_in(self, room: int) -> int:
        """The last room takes those who are left."""
        return min(self.seats, self.clients - room * self.seats)

    def writes(self, seat: int) -> bool:
        return self.writers is None or seat < self.writers


@dataclass(frozen=True, slots=True)
class Scenario:
    script: Script
    shape: Shape
    #: The role of the clients that are not among a room's writers.
    others: Role
    #: Whether those clients get processes of their own, so that their work does not delay the writers' clock.
    apart: bool


def scenario(*, others: Role = "editor", apart: bool = False, **shape: Any) -> Callable[[Script], Scenario]:
    """Make a scenario of `async def script(client)`. The other keywords are defaults for the fields of `Shape`."""
    return lambda script: Scenario(script, Shape(**shape), others, apart)


def describe_bug(error: BaseException, filename: str) -> str:
    """One line, at the last place in the script's file that the error passed through."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
    where = f"{filename}, line {lines[-1]}: " if lines else ""
    return f"{where}{type(error).__name__}: {error}"
