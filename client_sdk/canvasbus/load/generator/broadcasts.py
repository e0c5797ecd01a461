"""Every client of a document is sent the same bytes, so light clients share the work of reading them."""

from array import array
from collections import OrderedDict

from canvasbus.core.messages import Message
from canvasbus.core.wire import MsgpackCodec
from canvasbus.load.generator.room import Room
from canvasbus.load.history.digests import logged_digest

#: A light client's action ids all start with the same this many characters.
SENDER_LENGTH = 8
_KEY_BYTES = 64
_REMEMBERED_FRAMES = 32


class SharedCodec(MsgpackCodec):
    """Consecutive commits come out as one `commits` message, in which a client finds its own at a glance."""

    def __init__(self, room: Room) -> None:
        self._room = room
        self._recent: OrderedDict[bytes, tuple[bytes, list[Message]]] = OrderedDict()
        super().__init__()

    def decode(self, frame: bytes) -> list[Message]:
        # Comparing a large frame is far quicker than hashing it.
        key = frame[-_KEY_BYTES:]
        if (known := self._recent.get(key)) and known[0] == frame:
            return known[1]
        messages = self._group(super().decode(frame))
        if messages and messages[0]["type"] in ("commits", "presence"):
            self._recent[key] = frame, messages
            if len(self._recent) > _REMEMBERED_FRAMES:
                self._recent.popitem(last=False)
        return messages

    def _group(self, messages: list[Message]) -> list[Message]:
        grouped: list[Message] = []
        awaited, following = self._room.awaited, None
        for message in messages:
            if message["type"] != "commit" or "duplicate" in message:
                grouped.append(message)
                following = None
                continue
            revision, action_id, digest = message["revision"], message["actionId"], logged_digest(message)
            if revision != following:
                grouped.append({"type": "commits", "first": revision, "digests": array("I"), "acks": {}, "timed": {}})
            run, following = grouped[-1], revision + 1
            run["digests"].append(digest)
            run["hash"] = message.get("hash")
            run["acks"].setdefault(action_id[:SENDER_LENGTH], []).append((action_id, revision, digest))
            if delivery := awaited.get(key := (message["author"], action_id)):
                run["timed"].setdefault(delivery[0], []).append(key)
        return grouped
