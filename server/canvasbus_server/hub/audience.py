"""The sockets in one room. A frame is encoded once for each encoding, however many receive it."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol
from weakref import WeakValueDictionary

from canvasbus.core.errors import CanvasbusError
from canvasbus.core.log import Batch, Entry
from canvasbus.core.messages import Close, Message
from canvasbus.core.rights import Principal
from canvasbus.core.wire import Codec
from canvasbus_server.hub.outbox import Outbox

Frames = Mapping[Codec, bytes]


class Member(Protocol):
    peer_id: str
    joined_at: float
    principal: Principal
    codec: Codec
    outbox: Outbox

    def send(self, message: Message) -> None: ...

    def close(self, code: Close, error: CanvasbusError | None = None) -> None: ...


class Audience:
    def __init__(self) -> None:
        self.members: dict[str, Member] = {}
        self.by_codec: dict[Codec, dict[Outbox, Member]] = {}
        #: Members that have left are kept alive by their queued submissions.
        self._latest: WeakValueDictionary[str, Member] = WeakValueDictionary()

    def cut_off(self, peer_id: str, joined_before: float = math.inf) -> None:
        """A client has come back and will resend, so nothing more is taken from its earlier socket."""
        if (earlier := self._latest.get(peer_id)) and earlier.joined_at < joined_before:
            earlier.close(Close.TRY_LATER)

    def add(self, member: Member) -> None:
        self.cut_off(member.peer_id)
        self.members[member.peer_id] = self._latest[member.peer_id] = member
        self.by_codec.setdefault(member.codec, {})[member.outbox] = member

    def remove(self, member: Member) -> None:
        del self.members[member.peer_id], self.by_codec[member.codec][member.outbox]
        if not self.by_codec[member.codec]:
            del self.by_codec[member.codec]

    def send(self, message: Message) -> None:
        for codec, outboxes in self.by_codec.items():
            frame = codec.encode([message])
            for outbox in outboxes:
                outbox.send(frame)

    def encode_batch(self, batch: Batch, entries: Sequence[Entry]) -> Frames:
        return {codec: codec.encode_batch(batch, entries) for codec in self.by_codec}

    def send_batch(self, batch: Batch, frames: Frames, notices: Mapping[Member, list[Message]] | None) -> None:
        """A member with notices gets them in the same frame as the commits that caused them."""
        for codec, outboxes in self.by_codec.items():
            frame = frames.get(codec) or codec.encode_batch(batch)
            if notices:
                for outbox, member in outboxes.items():
                    also = notices.get(member)
                    outbox.send(codec.concatenate((frame, codec.encode(also))) if also else frame)
            else:
                for outbox in outboxes:
                    outbox.send(frame)
