"""One client's conversation: its frames in, its verdicts out."""

import asyncio
import math
import secrets
import time
from collections.abc import Sequence
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

import anyio
import orjson
from starlette.requests import HTTPConnection

from canvasbus.core.bus import AlreadyCommitted
from canvasbus.core.errors import (
    CanvasbusError,
    InvalidError,
    RateLimitedError,
    StorageError,
    TooLargeError,
    UnauthenticatedError,
)
from canvasbus.core.messages import Close, Hello, Message
from canvasbus.core.rate import RateLimit
from canvasbus.core.rights import Principal
from canvasbus.core.wire import Codec, Malformed
from canvasbus_server.hub.joining import plan_join, seconds_left
from canvasbus_server.hub.outbox import Outbox
from canvasbus_server.hub.resends import Resends
from canvasbus_server.hub.room import Room
from canvasbus_server.hub.sequencer import Request, Verdict

if TYPE_CHECKING:
    from canvasbus_server.hub.hub import Hub

_MAX_WAITING_BYTES = 8 * 1024
_MAX_UNANSWERED_BYTES = 128 * 1024
_CLOSE_FOR = {
    "invalid": Close.INVALID,
    "too_large": Close.INVALID,
    "unauthenticated": Close.UNAUTHENTICATED,
    "forbidden": Close.FORBIDDEN,
    "not_found": Close.NOT_FOUND,
}


class Session:
    principal: Principal
    peer_id: str
    hears_broadcast = True
    resends: Resends | None = None

    def __init__(self, hub: "Hub", connection: HTTPConnection, codec: Codec, outbox: Outbox) -> None:
        self._hub, self._services, self._connection = hub, hub.services, connection
        self.codec, self.outbox = codec, outbox
        self.doc: str = connection.path_params["doc"]
        self.joined_at = time.time()
        self.is_cut_off = False
        self._room: Room | None = None
        self._max_frame_bytes = hub.services.settings.max_frame_bytes
        self._rate = RateLimit(hub.services.settings.messages_per_second)
        self._intake = hub.intake
        self._waiting_bytes = self._unanswered_bytes = 0
        self._is_paused = self._is_refreshing = False
        self._early_frames: list[bytes] = []
        self._first_frame = asyncio.get_running_loop().create_future()
        self._expiry: asyncio.TimerHandle | None = None

    def receive(self, frame: bytes) -> None:
        if (room := self._room) is None:
            self._hold(frame)
            return
        self._waiting_bytes += len(frame)
        self._intake.add(room, self, frame)
        if self._waiting_bytes > _MAX_WAITING_BYTES:
            self._intake.release(room)

    def handle(self, frame: bytes) -> None:
        self._waiting_bytes -= len(frame)
        if self._room is None:
            return
        if len(frame) > self._max_frame_bytes:
            message = f"a frame of {len(frame)} bytes is over the limit of {self._max_frame_bytes}"
            self._reject(None, TooLargeError(message, limit=self._max_frame_bytes))
        elif messages := self.codec.parse(frame):
            self._dispatch(self._room, messages, len(frame) // len(messages))

    def _dispatch(self, room: Room, messages: Sequence[Any], size: int) -> None:
        for message in messages:
            if wait := self._rate.take():
                self._refuse_for_rate(message, wait)
            elif type(message) is Malformed:
                self._refuse(message.error, message.action_id, message.ref)
            elif "actionId" in message:
                if room.watches.open:
                    room.watches.remove_for_plan(self, message.get("expectedRevision"))
                room.submit(Request(message, self, size))
                self._unanswered_bytes += size
                if self._unanswered_bytes > _MAX_UNANSWERED_BYTES and not self._is_paused:
                    self._is_paused = True
                    self.outbox.set_reading(False)
            else:
                try:
                    self._handle_other(room, message)
                except CanvasbusError as error:
                    self._refuse(error, None, message.get("id") or message.get("watchId") or message["type"])

    def _handle_other(self, room: Room, message: Any) -> None:
        match message["type"]:
            case "presence":
                limit = self._services.settings.max_presence_bytes
                if len(orjson.dumps(message["state"])) > limit:
                    raise TooLargeError(f"presence is over the limit of {limit} bytes", path="state")
                room.presence.set(self, message["state"])
            case "ping":
                self.send({"type": "pong"})
            case "resending":
                self.resends = Resends(self.principal.user, message["actionIds"])
            case "watch":
                room.watches.add(self, message)
            case "unwatch":
                room.watches.remove(self, message["watchId"])
            case "refresh":
                if self._is_refreshing:
                    raise RateLimitedError("an earlier refresh is still being checked", retryAfter=1)
                self._is_refreshing = True
                self._services.spawn(self._refresh(message["token"]))
            case "hello":
                raise InvalidError("hello was already sent", path="type")
            case _:
                room.desk.handle(self, message)

    def answer(self, request: Request, verdict: Verdict) -> None:
        self._unanswered_bytes -= request.size
        if self._is_paused and self._unanswered_bytes <= _MAX_UNANSWERED_BYTES // 2:
            self._is_paused = False
            self.outbox.set_reading(True)
        if type(verdict) is int:
            return  # The broadcast was the acknowledgement.
        if isinstance(verdict, AlreadyCommitted):
            self.send({**verdict.commit, "duplicate": True})
        elif isinstance(verdict, UnauthenticatedError):
            self.close(Close.TOKEN_EXPIRED if verdict.details.get("expired") else Close.UNAUTHENTICATED, verdict)
        elif isinstance(verdict, CanvasbusError):
            self.send({"type": "rejected", "actionId": request.submission["actionId"], "error": verdict.to_wire()})
            # Later edits must not overtake one that is to be resent.
            if isinstance(verdict, StorageError):
                self.close(Close.TRY_LATER)

    def send(self, message: Message) -> None:
        self.outbox.send(self.codec.encode([message]))

    def _reject(self, action_id: str | None, error: CanvasbusError) -> None:
        self._services.record_refusal(self.doc, self.principal, error, action_id)
        self.send({"type": "rejected", "actionId": action_id, "error": error.to_wire()})

    def _refuse(self, error: CanvasbusError, action_id: str | None, ref: str | None) -> None:
        if action_id is None and ref is not None:
            self.send({"type": "error", "ref": ref, "error": error.to_wire()})
        else:
            self._reject(action_id, error)

    def _refuse_for_rate(self, message: Any, wait: float) -> None:
        limit = self._rate.per_second
        error = RateLimitedError(f"over the limit of {limit:g} messages a second", retryAfter=wait)
        if type(message) is Malformed:
            self._refuse(error, message.action_id, message.ref)
        elif message["type"] != "presence":
            self._refuse(error, message.get("actionId"), message.get("id") or message.get("watchId"))

    def _hold(self, frame: bytes) -> None:
        """Keep what a client sends behind its hello until it has joined."""
        if self.is_cut_off:
            return
        self._early_frames.append(frame)
        self.outbox.set_reading(False)
        if not self._first_frame.done():
            self._first_frame.set_result(None)

    async def join(self) -> None:
        try:
            hello, rest = await self._read_hello()
            await self._hub.start()
            self._adopt(await self._services.auth.identify(self._connection, hello.get("token")))
            room = await self._hub.read(self.doc, self.principal, create=hello.get("create", False))
            opening = await plan_join(room, hello.get("position"))
            self._services.auth.check_still_valid(self.principal, time.time())
        except CanvasbusError as error:
            self.refuse(error)
            return
        except Exception:
            self.close(Close.TRY_LATER)
            raise
        if self.is_cut_off:
            return
        client = f"{hello.get('clientId') or secrets.token_hex()}\0{self.principal.user}"
        self.peer_id = blake2b(client.encode(), digest_size=6).hexdigest()
        self.send(opening.welcome(self, self._services))
        if not opening.is_empty:
            self.outbox.stream(opening.frames(self.codec))
        self._room = room
        room.audience.add(self)
        room.presence.greet(self, is_returning="position" in hello)
        room.desk.greet(self)
        self.outbox.set_reading(True)
        self._dispatch(room, rest, len(self._early_frames.pop(0)) // (len(rest) + 1))
        while self._early_frames and not self.is_cut_off:
            self.receive(self._early_frames.pop(0))

    async def _read_hello(self) -> tuple[Hello, Sequence[Any]]:
        timeout = self._services.settings.hello_timeout
        with anyio.move_on_after(timeout):
            await self._first_frame
        if not self._early_frames:
            raise CanvasbusError(f"no hello came within {timeout:g} s")
        messages: Sequence[Any] = self.codec.parse(self._early_frames[0])
        first, *rest = messages or [{}]
        if type(first) is Malformed:
            raise first.error
        if first.get("type") != "hello":
            raise UnauthenticatedError("the first message must be hello")
        return first, rest

    def _adopt(self, principal: Principal) -> None:
        self.principal = principal
        if self._expiry is not None:
            self._expiry.cancel()
        if principal.expires_at < math.inf and not self.is_cut_off:
            delay = principal.expires_at - time.time()
            self._expiry = asyncio.get_running_loop().call_later(delay, self.close, Close.TOKEN_EXPIRED)

    async def _refresh(self, token: str) -> None:
        try:
            principal = await self._services.auth.identify(self._connection, token)
            if principal.user != self.principal.user:
                raise UnauthenticatedError("the new token is for a different user")
            self._hub.check_access(self.doc, principal)
            self._adopt(principal)
            self.send({"type": "refreshed", "role": principal.role, "expiresIn": seconds_left(principal)})
        except CanvasbusError as error:
            self._refuse(error, None, "refresh")
        finally:
            self._is_refreshing = False

    def refuse(self, error: CanvasbusError) -> None:
        """Turn the client away, with a close code that says whether to come back."""
        self._services.record_refusal(self.doc, getattr(self, "principal", None), error)
        self.close(_CLOSE_FOR.get(error.code, Close.TRY_LATER), error)

    def close(self, code: Close, error: CanvasbusError | None = None) -> None:
        if error is not None:
            self.send({"type": "error", "error": error.to_wire()})
        self.is_cut_off = True
        self.outbox.close(code, code.name.lower())
        self.outbox.set_reading(True)
        self.leave()

    def abandon(self) -> None:
        self.close(Close.TRY_LATER)

    def leave(self) -> None:
        """The connection is over. If the client ended it, what it had sent is still committed."""
        if self._room is not None and self._waiting_bytes and not self.is_cut_off:
            self._intake.release(self._room)
        if self._expiry is not None:
            self._expiry.cancel()
        room, self._room = self._room, None
        if room is not None:
            room.leave(self)
