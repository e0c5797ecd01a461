"""The two encodings of a frame. A frame is a list of messages."""

import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

import msgpack
import orjson
from pydantic import Field, TypeAdapter, ValidationError

from canvasbus.core.errors import InvalidError
from canvasbus.core.log import Batch, Entry
from canvasbus.core.messages import ClientMessage, Message
from canvasbus.core.submissions import CommitMessage
from canvasbus.core.values import MAX_DEPTH, Name, validate

MAX_MESSAGES_PER_FRAME = 10_000
_Tagged = Annotated[ClientMessage, Field(discriminator="type")]
_Frame = Annotated[list[_Tagged], Field(max_length=MAX_MESSAGES_PER_FRAME, fail_fast=True)]
_MESSAGE: TypeAdapter[ClientMessage] = TypeAdapter(_Tagged, config={"defer_build": True})
_FRAME: TypeAdapter[list[ClientMessage]] = TypeAdapter(_Frame, config={"defer_build": True})
_NAME: TypeAdapter[str] = TypeAdapter(Name)

# The most frequent commit, one node's new bounds, is a MessagePack array that starts with one of these.
_MOVE_WITH_SIZE, _MOVE_WITH_CORNER = 1, 2
_PLAIN_COMMIT_FIELDS = len(CommitMessage.__required_keys__)


class Malformed(NamedTuple):
    """A message that failed validation, with the id that its sender knows it by, if it has one."""

    error: InvalidError
    action_id: str | None = None
    ref: str | None = None


class Codec:
    subprotocol: str
    is_binary: bool
    encode: Callable[[Any], bytes]

    def decode(self, frame: bytes) -> list[Message]:
        """A frame from the server."""
        raise NotImplementedError

    def join(self, encoded: Sequence[bytes]) -> bytes:
        """A frame of messages that are already encoded."""
        raise NotImplementedError

    def encode_batch(self, batch: Batch, entries: Sequence[Entry] | None = None) -> bytes:
        """The last commit carries the hash that completes a client's position. Pass `entries` if they are at hand."""
        raise NotImplementedError

    def concatenate(self, frames: Sequence[bytes]) -> bytes:
        """One frame with the messages of several, none of them empty."""
        raise NotImplementedError

    def parse(self, frame: bytes) -> Sequence[ClientMessage | Malformed]:
        """A frame from a client. One bad message does not spoil the others."""
        try:
            return self._validate(frame)
        except ValueError:
            pass
        try:
            value = self._load(frame)
        except (RecursionError, msgpack.StackError):
            return [Malformed(InvalidError(f"the frame is nested deeper than the limit of {MAX_DEPTH} levels"))]
        except ValueError as error:
            return [Malformed(InvalidError(f"the frame is not {self.subprotocol}: {_reason(error)}"))]
        if not isinstance(value, list):
            value = [value]
        if len(value) > MAX_MESSAGES_PER_FRAME:
            return [Malformed(InvalidError(f"a frame holds at most {MAX_MESSAGES_PER_FRAME} messages"))]
        return [_parse_one(message) for message in value]

    def _validate(self, frame: bytes) -> list[ClientMessage]:
        """Decode and check in one pass. Any fault is left for `parse` to describe."""
        raise NotImplementedError

    def _load(self, frame: bytes) -> Any:
        raise NotImplementedError


class JsonCodec(Codec):
    subprotocol, is_binary = "canvasbus.v1.json", False
    encode = staticmethod(orjson.dumps)

    def decode(self, frame: bytes) -> list[Message]:
        messages: list[Message] = orjson.loads(frame)
        return messages

    def join(self, encoded: Sequence[bytes]) -> bytes:
        return b"[" + b",".join(encoded) + b"]"

    def encode_batch(self, batch: Batch, entries: Sequence[Entry] | None = None) -> bytes:
        # The log already holds these commits as JSON, ending in `}]`.
        return b'%b,"hash":%d}]' % (batch.data[: batch.data.index(b"\n") - 2], batch.hash)

    def concatenate(self, frames: Sequence[bytes]) -> bytes:
        return self.join([frame[1:-1] for frame in frames])

    def _validate(self, frame: bytes) -> list[ClientMessage]:
        messages: list[ClientMessage] = _FRAME.validator.validate_json(frame)
        return messages

    def _load(self, frame: bytes) -> Any:
        # This parser lets NaN, 2^70 and lone surrogates through, so validation can name their field.
        return json.loads(frame)


class MsgpackCodec(Codec):
    subprotocol, is_binary = "canvasbus.v1.msgpack", True

    def __init__(self) -> None:
        # Packing plain values never lets another thread in, so one packer serves all.
        self._packer = msgpack.Packer()
        self.encode = self._packer.pack

    def decode(self, frame: bytes) -> list[Message]:
        return [_expand_move(*item) if type(item) is list else item for item in msgpack.unpackb(frame)]

    def join(self, encoded: Sequence[bytes]) -> bytes:
        return b"".join((self._packer.pack_array_header(len(encoded)), *encoded))

    def encode_batch(self, batch: Batch, entries: Sequence[Entry] | None = None) -> bytes:
        items: list[Any] = [_compact(entry[0]) for entry in entries or batch.entries()]
        last = items[-1]
        items[-1] = (*last, batch.hash) if type(last) is tuple else {**last, "hash": batch.hash}
        return self.encode(items)

    def concatenate(self, frames: Sequence[bytes]) -> bytes:
        return self.encode([item for frame in frames for item in msgpack.unpackb(frame)])

    def _validate(self, frame: bytes) -> list[ClientMessage]:
        messages: list[ClientMessage] = _FRAME.validator.validate_python(msgpack.unpackb(frame))
        return messages

    def _load(self, frame: bytes) -> Any:
        return msgpack.unpackb(frame, unicode_errors="surrogateescape")


def _compact(commit: CommitMessage) -> Any:
    commands: Any = commit["commands"]
    if len(commit) != _PLAIN_COMMIT_FIELDS or len(commands) != 1:
        return commit
    command = commands[0]
    patch = command.get("patch", ())
    if len(patch) != 1 or "bounds" not in patch or "unset" in command:
        return commit
    bounds = patch["bounds"]
    left, top, right, bottom = bounds["minX"], bounds["minY"], bounds["maxX"], bounds["maxY"]
    form, width, height = _MOVE_WITH_SIZE, round(right - left), round(bottom - top)
    if left + width != right or top + height != bottom:
        form, width, height = _MOVE_WITH_CORNER, right, bottom
    revision, time, author, action_id = (
        commit["revision"],
        commit["time"],
        commit["author"],
        commit["actionId"],
    )
    return form, revision, time, author, action_id, command["id"], left, top, width, height


def _expand_move(form: int, revision: int, time: int, author: str, action_id: str, *rest: Any) -> Message:
    node_id, left, top, right, bottom, *batch_hash = rest
    if form == _MOVE_WITH_SIZE:
        right, bottom = left + right, top + bottom
    bounds = {"minX": left, "minY": top, "maxX": right, "maxY": bottom}
    commit = {
        "type": "commit",
        "revision": revision,
        "time": time,
        "author": author,
        "actionId": action_id,
        "commands": [{"type": "update", "id": node_id, "patch": {"bounds": bounds}}],
    }
    if batch_hash:
        commit["hash"] = batch_hash[0]
    return commit


def _reason(error: ValueError) -> str:
    return error.msg if isinstance(error, json.JSONDecodeError) else type(error).__name__


def check_message(message: object) -> ClientMessage:
    return validate(_MESSAGE, message, tagged=True)


def _parse_one(message: object) -> ClientMessage | Malformed:
    if not isinstance(message, dict):
        return Malformed(InvalidError("a message must be an object with a type"))
    try:
        return check_message(message)
    except InvalidError as error:
        return Malformed(error, _name(message.get("actionId")), _name(message.get("id", message.get("watchId"))))


def _name(value: object) -> str | None:
    try:
        return _NAME.validate_python(value, strict=True)
    except ValidationError:
        return None


JSON, MSGPACK = JsonCodec(), MsgpackCodec()
CODECS = {codec.subprotocol: codec for codec in (MSGPACK, JSON)}
