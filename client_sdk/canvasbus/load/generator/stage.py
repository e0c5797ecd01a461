"""What the clients of one process share: the clock, the rooms and the evidence that they leave."""

import asyncio
from collections.abc import Callable

from canvasbus.load.generator.broadcasts import SharedCodec
from canvasbus.load.generator.meter import Meter
from canvasbus.load.generator.metronome import Metronome
from canvasbus.load.generator.room import Member, Room
from canvasbus.load.history.witness import Witness
from canvasbus.load.plan import RunPlan

_JOINS_AT_ONCE = 64


class Stage:
    """`announce` is told of each document before a client can create it, so that none is left behind."""

    def __init__(self, plan: RunPlan, clients: int, announce: Callable[[str], None]) -> None:
        self.plan, self._announce = plan, announce
        self.meter = Meter(plan.slot_seconds)
        self.metronome = Metronome(self.meter)
        self.door = asyncio.Semaphore(_JOINS_AT_ONCE)
        self.all_ready, self.has_begun = asyncio.Event(), asyncio.Event()
        self._rooms: dict[str, tuple[Room, SharedCodec]] = {}
        self._unready = clients
        self._past_traffic = 0, 0
        #: Since the last report: the evidence of clients that left, and each room and generation given up.
        self.witnesses: list[Witness] = []
        self.retired: list[tuple[int, int]] = []

    def note_ready(self) -> None:
        self._unready -= 1
        if not self._unready:
            self.all_ready.set()

    def room(self, doc: str) -> tuple[Room, SharedCodec]:
        if doc not in self._rooms:
            self._announce(doc)
            room = Room(doc, self.meter)
            self._rooms[doc] = room, SharedCodec(room)
        return self._rooms[doc]

    def members(self) -> list[Member]:
        return [member for room, _ in self._rooms.values() for member in room.members]

    def connections(self) -> int:
        return sum(len(room.members) for room, _ in self._rooms.values())

    def revisions(self, at_least: int) -> dict[str, int]:
        """How far each document has got, going by any one of its clients."""
        known = ((doc, next(iter(room.members)).revision) for doc, (room, _) in self._rooms.items() if room.members)
        return {doc: revision for doc, revision in known if revision >= at_least}

    def traffic(self) -> tuple[int, int]:
        """Bytes sent and received so far."""
        sent, received = self._past_traffic
        for member in self.members():
            sent, received = sent + member.connection.bytes_sent, received + member.connection.bytes_received
        return sent, received

    async def dismiss(self, member: Member, revision: int = 0) -> None:
        self.witnesses.append(await member.finish(revision, self.plan.patience))
        sent, received = self._past_traffic
        self._past_traffic = sent + member.connection.bytes_sent, received + member.connection.bytes_received
        member.room.leave(member)

    def forget(self, doc: str) -> None:
        """Drop a room once no client is in it or on its way in."""
        if doc in self._rooms and not self._rooms[doc][0].members and not self._rooms[doc][0].joining:
            del self._rooms[doc]
