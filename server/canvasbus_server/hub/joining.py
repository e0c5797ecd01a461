"""What a client is sent when it joins: the commits that it missed, or else the document in chunks."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from canvasbus.core.log import Batch, NeedsRecall, Position
from canvasbus.core.messages import Message, WirePosition
from canvasbus.core.nodes import Node
from canvasbus.core.rights import Principal
from canvasbus.core.wire import Codec
from canvasbus_server.hub.audience import Member
from canvasbus_server.hub.presence import peer_of
from canvasbus_server.hub.room import Room
from canvasbus_server.hub.services import Services

_NODES_PER_CHUNK = 1_000
_CHUNK_BYTES = 512 * 1024
_MAX_RESUME_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Opening:
    position: Position
    #: None for a resume.
    nodes: Sequence[Node] | None
    missed: Sequence[Batch] = ()
    was_reset: bool = False

    @property
    def is_empty(self) -> bool:
        return self.nodes is None and not self.missed

    def welcome(self, member: Member, services: Services) -> Message:
        settings = services.settings
        gates = services.policy.agent if member.principal.role == "agent" else services.policy.people
        return {
            "type": "welcome",
            **self.position._asdict(),
            "resumed": self.nodes is None,
            "reset": self.was_reset,
            "you": {**peer_of(member), "proposeOnly": member.principal.propose_only},
            "expiresIn": seconds_left(member.principal),
            "agentPolicy": services.wire_policy,
            "limits": {
                "frameBytes": settings.max_frame_bytes,
                "presenceBytes": settings.max_presence_bytes,
                "messagesPerSecond": settings.messages_per_second,
                "heartbeatSeconds": settings.heartbeat_seconds,
                "commands": gates.max_commands,
                "payloadBytes": gates.max_payload_bytes,
            },
        }

    def frames(self, codec: Codec) -> Iterator[bytes]:
        if self.nodes is None:
            yield from _missed_frames(self.missed, codec)
            return
        for at in range(0, len(self.nodes) or 1, _NODES_PER_CHUNK):
            is_last = at + _NODES_PER_CHUNK >= len(self.nodes)
            yield from _snapshot_frames(self.nodes[at : at + _NODES_PER_CHUNK], is_last, codec)


def seconds_left(principal: Principal) -> float | None:
    return principal.expires_at - time.time() if principal.expires_at < math.inf else None


async def plan_join(room: Room, held: WirePosition | None) -> Opening:
    """The opening is good until the caller next waits, so it must join the audience before that."""
    document = room.document
    try:
        can_resume = held is not None and document.log.reaches(held["revision"])
    except NeedsRecall as need:
        await room.archive.recall(need.after)
        can_resume = need.after >= document.log.start
    if room.closed_by:
        raise room.closed_by
    was_reset = held is not None and (held["history"] != document.history or held["revision"] > document.revision)
    if held is not None and can_resume and not was_reset:
        missed = document.log.batches_since(held["revision"])
        ours = (missed[0].after, missed[0].parent) if missed else (document.revision, document.hash)
        was_reset = ours != (held["revision"], held["hash"])
        if not was_reset and sum(len(batch.data) for batch in missed) <= _MAX_RESUME_BYTES:
            return Opening(document.position, None, missed)
    return Opening(document.position, list(document.nodes.values()), was_reset=was_reset)


def _snapshot_frames(nodes: Sequence[Node], is_last: bool, codec: Codec) -> Iterator[bytes]:
    frame = codec.encode([{"type": "snapshot", "nodes": nodes, "done": is_last}])
    if len(frame) <= _CHUNK_BYTES or len(nodes) == 1:
        yield frame
        return
    step = max(1, len(nodes) * _CHUNK_BYTES // (len(frame) * 2))
    del frame
    for at in range(0, len(nodes), step):
        yield from _snapshot_frames(nodes[at : at + step], is_last and at + step >= len(nodes), codec)


def _missed_frames(batches: Sequence[Batch], codec: Codec) -> Iterator[bytes]:
    frames: list[bytes] = []
    size = 0
    for batch in batches:
        frames.append(codec.encode_batch(batch))
        size += len(batch.data)
        if size >= _CHUNK_BYTES or batch is batches[-1]:
            yield codec.concatenate(frames)
            frames, size = [], 0
