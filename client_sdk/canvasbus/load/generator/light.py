"""A client with no replica, for loads at which the generator would otherwise spend its time applying commits."""

import asyncio
import secrets
from collections.abc import Mapping
from time import monotonic
from typing import Any

import anyio

from canvasbus.client.connection import Connection, socket_url
from canvasbus.client.editing import Editing
from canvasbus.core.errors import DisconnectedError
from canvasbus.core.messages import Message
from canvasbus.load.generator.broadcasts import SENDER_LENGTH, SharedCodec
from canvasbus.load.generator.room import Due, Room
from canvasbus.load.history.digests import logged_digest
from canvasbus.load.history.witness import Witness

_POLL_SECONDS = 0.05


class LightDocument(Editing[None]):
    """It edits, resumes and resends as a LiveDocument does, and is timed and checked. Edits return nothing.

    With `keeps_digests` it records which commits it saw; without, only that they came with no gap.
    """

    def __init__(self, url: str, token: str, room: Room, codec: SharedCodec, due: Due, *, keeps_digests: bool) -> None:
        self.room, self._due, self._keeps_digests = room, due, keeps_digests
        self.connection = Connection(socket_url(url, room.doc), token, codec, self)
        self.revision = 0
        self._sender = secrets.token_urlsafe(SENDER_LENGTH)[:SENDER_LENGTH]
        self._position: Message | None = None
        self._welcome: Message = {}
        self._presence: bytes | None = None
        #: By action id: its place in this client's order, when it was due, the revision then, and the message.
        self._pending: dict[str, tuple[int, float, int, Message]] = {}
        self._is_live, self._dropped_at = False, 0.0
        self._joined: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._running = asyncio.create_task(self.connection.run())

    async def join(self, timeout: float) -> None:
        waits: list[asyncio.Future[Any]] = [self._joined, self._running]
        await asyncio.wait(waits, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if self._running.done():
            self._running.result()
        if not self._joined.done():
            self._running.cancel()
            raise self.connection.last_error or DisconnectedError(f"could not join within {timeout:g} s")

    def set_presence(self, state: Mapping[str, Any]) -> None:
        self._presence = self.connection.codec.encode({"type": "presence", "state": state})
        if self._is_live:
            self.connection.send(self._presence)

    def drop_connection(self) -> None:
        self.connection.drop()

    async def flush(self) -> None:
        while self._pending and not self._running.done():
            await asyncio.sleep(_POLL_SECONDS)

    async def finish(self, revision: int, timeout: float) -> Witness:
        with anyio.move_on_after(timeout) as waiting:
            while not self._running.done() and (self.revision < revision or not self._is_live):
                await asyncio.sleep(_POLL_SECONDS)
        if self._running.done():
            self._witness.failure = f"was closed at revision {self.revision}: {self._running.exception()}"
        elif waiting.cancelled_caught:
            self._witness.failure = f"was at revision {self.revision}, {timeout:g} s after {revision}"
        self._running.cancel()
        await asyncio.wait([self._running])
        return self._witness

    def _edit(self, command: Any) -> None:
        witness, due = self._witness, self._due()
        action_id = f"{self._sender}{witness.submitted:x}"
        message = {"type": "submit", "actionId": action_id, "commands": [command]}
        self._pending[action_id] = witness.submit(action_id), due, self.revision, message
        self.room.sent(self, (witness.user, action_id), due)
        if self._is_live:
            self.connection.send(self.connection.codec.encode(message))

    def hello(self) -> Message:
        opening = {"position": {**self._position, "revision": self.revision}} if self._position else {"create": True}
        return {"type": "hello", "clientId": self._sender, **opening}

    def on_message(self, message: Message) -> None:
        match message["type"]:
            case "commits":
                self._on_commits(message)
            case "commit":
                self._acknowledge(message["actionId"], message["revision"], logged_digest(message))
            case "rejected" if message["error"]["code"] != "storage":
                self._reject(message["actionId"], message["error"])
            case "welcome":
                self._welcome = message
                if message["resumed"] and message["revision"] == self.revision:
                    self._go_live()
            case "snapshot" if message["done"]:
                self._on_snapshot()

    def on_disconnect(self) -> None:
        if self._is_live:
            self._is_live, self._dropped_at = False, monotonic()

    def _on_commits(self, run: Message) -> None:
        self.revision = self._witness.see_run(run["first"], run["digests"], keep=self._keeps_digests)
        if run["hash"] is not None and self._position:
            self._position["hash"] = run["hash"]
        for ack in run["acks"].get(self._sender, ()):
            self._acknowledge(*ack)
        for key in run["timed"].get(self, ()):
            self.room.arrived(self, key)
        if not self._is_live and self.revision >= self._welcome["revision"]:
            self._go_live()

    def _acknowledge(self, action_id: str, revision: int, digest: int) -> None:
        if edit := self._pending.pop(action_id, None):
            self._witness.acknowledge(edit[0], action_id, revision, digest)
            self.room.meter.acknowledged(edit[1])

    def _reject(self, action_id: str, error: Message) -> None:
        if edit := self._pending.pop(action_id, None):
            self._witness.reject(action_id, error["code"])
            self.room.refused((self._witness.user, action_id), error["code"], error["message"], edit[1])

    def _on_snapshot(self) -> None:
        welcome = self._welcome
        self.revision, self._position = welcome["revision"], {"history": welcome["history"], "hash": welcome["hash"]}
        if self._joined.done():
            self._witness.reload(self.revision, reset=welcome["reset"])
            self.room.reloaded(self)
            self._go_live()
        else:
            self._witness: Witness = Witness(self.room.doc, welcome["you"]["user"], self.revision)
            self._joined.set_result(None)
            self._is_live = True

    def _go_live(self) -> None:
        self._is_live = True
        self.room.meter.reconnected(self._dropped_at)
        if self._presence is not None:
            self.connection.send(self._presence)
        for _, _, sent_at, message in self._pending.values():
            self.connection.send(self.connection.codec.encode({**message, "sentAt": min(sent_at, self.revision)}))
