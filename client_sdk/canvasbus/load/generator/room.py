"""The clients of one document in this process, and the edits that are on their way between them."""

from collections.abc import Callable
from typing import Protocol

from canvasbus.client.connection import Connection
from canvasbus.load.generator.meter import Meter
from canvasbus.load.history.witness import Witness

#: An author and an action id.
EditKey = tuple[str, str]


class Member(Protocol):
    """A connected client, whole or light, as the generator handles it."""

    room: "Room"
    connection: Connection

    @property
    def revision(self) -> int: ...

    async def flush(self) -> None: ...

    async def finish(self, revision: int, timeout: float) -> Witness:
        """Wait for this revision, then close."""


#: When the edit that is being sent was due.
Due = Callable[[], float]


class Room:
    """Each edit's delivery is timed at one other client. They take turns, so every socket is sampled."""

    def __init__(self, doc: str, meter: Meter) -> None:
        self.doc, self.meter = doc, meter
        self.members: set[Member] = set()
        self.joining = 0
        self.awaited: dict[EditKey, tuple[Member, float]] = {}
        self._receivers: list[Member] = []
        self._turn = 0

    def enter(self, member: Member, *, timed: bool) -> None:
        self.members.add(member)
        if timed:
            self._receivers.append(member)

    def leave(self, member: Member) -> None:
        self.members.remove(member)
        if member in self._receivers:
            self._receivers.remove(member)
            for key in self._awaited_by(member):
                del self.awaited[key]

    def sent(self, sender: Member, key: EditKey, due: float) -> None:
        self.meter.count("offered", due)
        receivers = self._receivers
        if len(receivers) > 1 or (receivers and receivers[0] is not sender):
            self._turn = turn = (self._turn + 1) % len(receivers)
            self.awaited[key] = receivers[turn] if receivers[turn] is not sender else receivers[turn - 1], due

    def refused(self, key: EditKey, code: str, message: str, due: float) -> None:
        self.awaited.pop(key, None)
        self.meter.rejected(code, message, due)

    def arrived(self, member: Member, key: EditKey) -> None:
        if (delivery := self.awaited.get(key)) and delivery[0] is member:
            del self.awaited[key]
            self.meter.record("delivery", delivery[1])

    def reloaded(self, member: Member) -> None:
        """A snapshot has brought what this client was waiting for."""
        self.meter.tally("reloads")
        for key in self._awaited_by(member):
            self.arrived(member, key)

    def _awaited_by(self, member: Member) -> list[EditKey]:
        return [key for key, (receiver, _) in self.awaited.items() if receiver is member]
