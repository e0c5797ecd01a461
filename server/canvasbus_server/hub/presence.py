"""Who is here and where their cursors are. Only the latest value counts, and none of it is stored."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from canvasbus.core.messages import Message, Peer
from canvasbus_server.hub.audience import Audience, Member
from canvasbus_server.hub.relay import EXPIRY_SECONDS, Relay

_TICK_SECONDS, _TICK_SECONDS_PER_MEMBER = 0.025, 0.0001
_SHED_AT_BYTES = 64 * 1024


@dataclass(slots=True)
class Attendee:
    peer: Peer
    state: dict[str, Any]
    joined_at: float
    #: The node that holds this client's socket. None for this one.
    node: str | None = None
    heard_at: float = 0.0


def peer_of(member: Member) -> Peer:
    principal = member.principal
    name = principal.name or principal.user
    return {"id": member.peer_id, "user": principal.user, "name": name, "role": principal.role}


class Presence:
    def __init__(self, audience: Audience, relay: Relay) -> None:
        self._audience, self._relay = audience, relay
        self.attendees: dict[str, Attendee] = {}
        self._changed: dict[str, Attendee] = {}
        self._arrived: set[str] = set()
        self._left: set[str] = set()
        self._skipped: set[Member] = set()
        self._tick: asyncio.TimerHandle | None = None
        self._next_tick = 0.0
        relay.handlers |= {"present": self._on_present, "left": self._on_left, "returned": self._on_returned}

    def greet(self, member: Member, *, is_returning: bool) -> None:
        if is_returning:
            self._drop(member.peer_id)
            self._relay.send("returned", (member.peer_id, member.joined_at))
        if self.attendees:
            member.send(self._everyone())

    def set(self, member: Member, state: dict[str, Any]) -> None:
        attendee = self.attendees.get(member.peer_id)
        if attendee is None or attendee.node is not None:
            attendee = self._add(Attendee(peer_of(member), state, member.joined_at))
        attendee.state = state
        self._changed[member.peer_id] = attendee
        if self._tick is None:
            self._schedule()

    def remove(self, member: Member) -> None:
        self._skipped.discard(member)
        if (attendee := self.attendees.get(member.peer_id)) and attendee.node is None:
            self._drop(member.peer_id)
            self._relay.send("left", member.peer_id)

    def announce(self) -> None:
        """Tell other nodes who is here, and forget those whose node has gone quiet."""
        self._share(self.attendees.values())
        stale = time.monotonic() - EXPIRY_SECONDS
        for peer_id in [key for key, one in self.attendees.items() if one.node and one.heard_at < stale]:
            self._drop(peer_id)

    def _add(self, attendee: Attendee) -> Attendee:
        peer_id = attendee.peer["id"]
        self.attendees[peer_id] = self._changed[peer_id] = attendee
        self._arrived.add(peer_id)
        self._left.discard(peer_id)
        return attendee

    def _drop(self, peer_id: str) -> None:
        if self.attendees.pop(peer_id, None):
            self._changed.pop(peer_id, None)
            self._arrived.discard(peer_id)
            self._left.add(peer_id)
            self._schedule()

    def _schedule(self, at_least: float = 0) -> None:
        if self._tick is None:
            delay = max(at_least, self._next_tick - time.monotonic())
            self._tick = asyncio.get_running_loop().call_later(delay, self._flush)

    def _flush(self) -> None:
        self._tick = None
        self._next_tick = time.monotonic() + _TICK_SECONDS + _TICK_SECONDS_PER_MEMBER * len(self._audience.members)
        message = {
            "type": "presence",
            "peers": [self.attendees[peer_id].peer for peer_id in self._arrived],
            "states": {peer_id: attendee.state for peer_id, attendee in self._changed.items()},
            "left": list(self._left),
        }
        has_news = bool(self._changed or self._left)
        for codec, members in self._audience.by_codec.items():
            frame = codec.encode([message])
            for outbox, member in members.items():
                if outbox.backlog > _SHED_AT_BYTES:
                    self._skipped.add(member)
                elif self._skipped and member in self._skipped:
                    self._skipped.remove(member)
                    member.send(self._everyone())
                elif has_news:
                    outbox.send(frame)
        self._share(self._changed.values())
        self._changed, self._arrived, self._left = {}, set(), set()
        if self._skipped:
            self._schedule(_TICK_SECONDS)

    def _everyone(self) -> Message:
        states = {peer_id: attendee.state for peer_id, attendee in self.attendees.items()}
        peers = [attendee.peer for attendee in self.attendees.values()]
        return {"type": "presence", "peers": peers, "states": states, "left": [], "full": True}

    def _share(self, attendees: Iterable[Attendee]) -> None:
        if self._relay.is_shared and (ours := [(a.peer, a.state, a.joined_at) for a in attendees if not a.node]):
            self._relay.send("present", ours)

    def _on_present(self, node: str, records: list[tuple[Peer, dict[str, Any], float]]) -> None:
        now = time.monotonic()
        for peer, state, joined_at in records:
            self._on_returned(node, (peer["id"], joined_at))
            attendee = self.attendees.get(peer["id"])
            if attendee is None and peer["id"] not in self._audience.members:
                attendee = self._add(Attendee(peer, state, joined_at, node))
            if attendee is not None and attendee.node == node:
                attendee.heard_at = now
                if attendee.state != state:
                    attendee.state, self._changed[peer["id"]] = state, attendee
        if self._changed:
            self._schedule()

    def _on_left(self, node: str, peer_id: str) -> None:
        if (attendee := self.attendees.get(peer_id)) and attendee.node == node:
            self._drop(peer_id)

    def _on_returned(self, node: str, client: tuple[str, float]) -> None:
        """A client has connected to another node, so its earlier socket and cursor are stale."""
        peer_id, joined_at = client
        self._audience.cut_off(peer_id, joined_at)
        if (attendee := self.attendees.get(peer_id)) and attendee.joined_at < joined_at:
            self._drop(peer_id)
