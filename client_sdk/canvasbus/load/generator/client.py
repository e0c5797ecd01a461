"""What a scenario's script is given."""

import math
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from functools import cached_property
from random import Random
from time import monotonic

from canvasbus.client.document import LiveDocument, connect
from canvasbus.load.generator.light import LightDocument
from canvasbus.load.generator.room import Member
from canvasbus.load.generator.stage import Stage
from canvasbus.load.generator.whole import WholeMember

_ROOMS_PER_REPLICA = 10
_SEATS_THAT_KEEP_DIGESTS = 8
_SHARE_OF_PATIENCE_FOR_LATE_TICKS = 1 / 3


class Client:
    def __init__(self, stage: Stage, index: int, token: str) -> None:
        self._stage, self._meter, self._plan = stage, stage.meter, stage.plan
        self.shape = stage.plan.shape
        self.index, self.name, self.token = index, f"c{index}", token
        self.room, self.seat = divmod(index, self.shape.seats)
        self.is_writer = self.shape.writes(self.seat)
        self.url = self._plan.urls[index % len(self._plan.urls)]
        #: When the present tick was due, by `time.monotonic()`. Edits are timed from it, or if None from sending.
        self.due: float | None = None
        #: How many documents this client's room has been through.
        self.generation = 0
        self._members: list[Member] = []
        self._is_ready = False

    @cached_property
    def random(self) -> Random:
        return Random(f"{self._plan.seed}/{self.index}")

    @property
    def doc_id(self) -> str:
        return self._plan.doc(self.room, self.generation)

    async def connect(self, *, timed: bool = True) -> LiveDocument:
        """Join the room's document until the run ends. Without `timed`, no deliveries are timed at this client."""
        async with self._joining(timed) as admit:
            connected = AsyncExitStack()
            joining = connect(self.url, self.doc_id, token=self.token, create=True, timeout=self._plan.patience)
            doc = await connected.enter_async_context(joining)
            admit(WholeMember(doc, connected, self._stage.room(doc.id)[0], self._due))
        return doc

    async def connect_light(self, *, timed: bool = True) -> LiveDocument | LightDocument:
        """Join with no replica. The first client of every tenth room still gets one, for the checker."""
        if self._plan.sdk_only or (self.seat == 0 and self.room % _ROOMS_PER_REPLICA == 0):
            return await self.connect(timed=timed)
        async with self._joining(timed) as admit:
            keeps = self.seat < _SEATS_THAT_KEEP_DIGESTS
            doc = LightDocument(self.url, self.token, *self._stage.room(self.doc_id), self._due, keeps_digests=keeps)
            await doc.join(self._plan.patience)
            admit(doc)
        return doc

    async def leave(self) -> None:
        """Wait for the verdicts on this client's edits, and disconnect."""
        while self._members:
            await self._members[-1].flush()
            await self._stage.dismiss(self._members.pop())

    async def next_document(self) -> None:
        """Leave, and make `connect` join a new document. One that its whole room has left is checked and removed."""
        await self.leave()
        self._stage.forget(self.doc_id)
        self._stage.retired.append((self.room, self.generation))
        self.generation += 1

    async def ticks(self, rate: float | None = None, *, first: float | None = None) -> AsyncIterator[float]:
        """Wait until all clients are ready, then tick on a fixed schedule until the run ends.

        Each tick gives the second of the run at which it was due, which is negative in the warm-up. `first` is
        that of the first tick; by default clients are spread at random. A late tick is never skipped.
        """
        self.note_ready()
        is_late = self._stage.has_begun.is_set()
        await self._stage.has_begun.wait()
        meter, metronome, period = self._meter, self._stage.metronome, 1 / (rate or self.shape.rate)
        origin = monotonic() if is_late else meter.start - self._plan.warmup
        due = origin + self.random.random() * period if first is None else meter.start + first
        while due < meter.end:
            if due > metronome.last_beat:
                await metronome.until(due)
            if due >= meter.end:
                break
            if monotonic() > meter.end + self._plan.patience * _SHARE_OF_PATIENCE_FOR_LATE_TICKS:
                meter.tally("missed", math.ceil((meter.end - due) / period))
                break
            self.due = due
            yield due - meter.start
            due += period
        await metronome.until(meter.end)
        self.due = None

    def record(self, name: str, due: float) -> None:
        """Add to a latency series of your own: something that was due at this `time.monotonic()` is done."""
        self._meter.record(name, due)

    def count(self, name: str) -> None:
        self._meter.count(name, monotonic())

    def error(self, code: str, message: str) -> None:
        self._meter.error(code, message)

    def note_ready(self) -> None:
        if not self._is_ready:
            self._is_ready = True
            self._stage.note_ready()

    def _due(self) -> float:
        return self.due or monotonic()

    @asynccontextmanager
    async def _joining(self, timed: bool) -> AsyncIterator[Callable[[Member], None]]:
        def admit(member: Member) -> None:
            self._members.append(member)
            room.enter(member, timed=timed)

        is_setup = not self._stage.has_begun.is_set()
        async with self._stage.door if is_setup else nullcontext():
            (room, _), due = self._stage.room(self.doc_id), self._due()
            room.joining += 1
            try:
                yield admit
            finally:
                room.joining -= 1
        if is_setup:
            self._meter.record_setup("connect", due)
        else:
            self._meter.record("join", due)
