"""What a client does with each message from the server."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from typing import Any, Literal, cast
from weakref import WeakSet

from canvasbus.client.connection import Connection, TokenSource
from canvasbus.client.desk import Desk
from canvasbus.client.events import CommitStream, HistoryGapError, Listeners
from canvasbus.client.pending import PendingEdits
from canvasbus.client.replica import Replica
from canvasbus.core.conflicts import history_reset_conflict
from canvasbus.core.errors import (
    CanvasbusError,
    DisconnectedError,
    RevisionConflictError,
    StorageError,
    TooLargeError,
    error_from_wire,
)
from canvasbus.core.messages import Message
from canvasbus.core.nodes import Node
from canvasbus.core.submissions import Commit, CommitMessage
from canvasbus.core.wire import Codec, check_message

logger = logging.getLogger("canvasbus.client")
Status = Literal["connecting", "live", "closed"]
_FRAME_OVERHEAD = 64  # The list around a message, and what a resend adds.


class Follower:
    """Keeps a replica in step with the server, and restores this client's state after each reconnect."""

    def __init__(self, url: str, token: TokenSource, codec: Codec, *, create: bool) -> None:
        self.connection = Connection(url, token, codec, self)
        self.replica, self.listeners = Replica(), Listeners()
        self.pending = PendingEdits(self.replica, codec, self.connection.send)
        self.desk = Desk(self.send_now, self.listeners)
        self.streams: WeakSet[CommitStream] = WeakSet()
        self.watches: dict[str, tuple[Message, asyncio.Future[RevisionConflictError]]] = {}
        self.peers: dict[str, Message] = {}
        self.presence: Message | None = None
        self.welcome: Message = {}
        self.status: Status = "connecting"
        self.is_live = asyncio.Event()
        self.revision = 0
        self._history: str | None = None
        self._hash = 0
        self._create, self._client_id = create, secrets.token_urlsafe(9)
        self._arriving: list[Node] = []
        self._handlers: dict[str, Callable[[Any], None]] = {
            "commit": self._on_commit,
            "welcome": self._on_welcome,
            "snapshot": self._on_snapshot,
            "rejected": self._on_rejected,
            "conflict": self._on_conflict,
            "presence": self._on_presence,
            "error": self._on_error,
            "task": lambda message: self.desk.on_record("task", message["task"]),
            "proposal": lambda message: self.desk.on_record("proposal", message["proposal"]),
        }

    def encode(self, message: Message) -> tuple[Message, bytes]:
        """A checked copy and its bytes. Raises what the server would answer to a malformed or oversize one."""
        if self.status == "closed":
            raise self.connection.last_error or DisconnectedError("the document is closed")
        checked = cast(Message, check_message(message))
        encoded, limit = self.connection.codec.encode(checked), self.welcome["limits"]["frameBytes"]
        if len(encoded) + _FRAME_OVERHEAD > limit:
            raise TooLargeError(f"a frame of {len(encoded)} bytes is over the limit of {limit}", limit=limit)
        return checked, encoded

    def send_if_live(self, message: Message) -> None:
        _, encoded = self.encode(message)
        if self.status == "live":
            self.connection.send(encoded)

    def send_now(self, message: Message) -> None:
        if self.status != "live":
            raise DisconnectedError("the connection is down")
        self.send_if_live(message)

    def submit(self, message: Message) -> "asyncio.Future[Commit]":
        checked, encoded = self.encode(message)
        verdict = self.pending.add(checked, encoded, self.welcome["you"]["user"])
        self.listeners.emit("submit", (checked, verdict))
        self._send_pending()
        return verdict

    def _send_pending(self) -> None:
        if self.status == "live":
            self.pending.send_more(self.revision)

    def hello(self) -> Message:
        hello: Message = {"type": "hello", "clientId": self._client_id}
        if self._history is not None:
            hello["position"] = {"history": self._history, "revision": self.revision, "hash": self._hash}
        elif self._create:
            hello["create"] = True
        return hello

    def on_message(self, message: Message) -> None:
        if handler := self._handlers.get(message["type"]):
            handler(message)

    def _on_welcome(self, welcome: Message) -> None:
        self.welcome, self._arriving = welcome, []
        if welcome["resumed"] and welcome["revision"] == self.revision:
            self._go_live()

    def _on_snapshot(self, message: Message) -> None:
        self._arriving += message["nodes"]
        if not message["done"]:
            return
        welcome, is_reload = self.welcome, self._history is not None
        self.replica.load(self._arriving)
        self._arriving = []
        self._history, self.revision, self._hash = welcome["history"], welcome["revision"], welcome["hash"]
        if welcome["reset"]:
            self.pending.on_reset(self.revision)
            for watch_id in list(self.watches):
                self._fire_watch(watch_id, history_reset_conflict(self.revision))
        if is_reload:
            cause = "history was reset" if welcome["reset"] else "the missed commits could not be replayed"
            gap = HistoryGapError(f"{cause}; reloaded at revision {self.revision}", reset=welcome["reset"])
            logger.warning("%s", gap)
            for stream in self.streams:
                stream.put(gap)
            self.listeners.emit("reload", gap)
        self._go_live()

    def _go_live(self) -> None:
        self.is_live.set()
        self.status = "live"
        self.pending.announce_resends()
        if self.presence is not None:
            self.send_if_live(self.presence)
        for watch, _ in self.watches.values():
            self.send_if_live(watch)
        self._send_pending()
        self.desk.on_rejoin()
        self.listeners.emit("status", self.status)

    def _on_commit(self, commit: CommitMessage) -> None:
        is_new = "duplicate" not in commit
        if is_new:
            if commit["revision"] != self.revision + 1:
                raise CanvasbusError(f"the server sent revision {commit['revision']} after {self.revision}")
            self.replica.confirm(commit["commands"], commit["actionId"])
            self.revision, self._hash = commit["revision"], cast(int, commit.get("hash", self._hash))
        if self.pending.edits and commit["author"] == self.welcome["you"]["user"]:
            self.pending.acknowledge(commit)
            self._send_pending()
        if is_new and (self.streams or self.listeners.get("commit")):
            value = Commit.from_wire(commit)
            for stream in self.streams:
                stream.put(value)
            self.listeners.emit("commit", value)
        if self.status == "connecting" and self.revision == self.welcome["revision"]:
            self._go_live()

    def _on_rejected(self, message: Message) -> None:
        error = error_from_wire(message["error"])
        # After a storage error the server closes the socket, and the edit is sent again.
        if not isinstance(error, StorageError):
            self.pending.reject(message["actionId"], error)
            self.listeners.emit("rejected", error)
            self._send_pending()

    def _on_conflict(self, message: Message) -> None:
        self._fire_watch(message["watchId"], cast(RevisionConflictError, error_from_wire(message["error"])))

    def _fire_watch(self, watch_id: str, conflict: RevisionConflictError) -> None:
        if watch_id in self.watches and not (notice := self.watches.pop(watch_id)[1]).done():
            notice.set_result(conflict)

    def _on_error(self, message: Message) -> None:
        if "ref" in message:
            error = error_from_wire(message["error"])
            logger.info("the server refused %r: %r", message["ref"], error)
            self.desk.tell_waiters(message["ref"], error)

    def _on_presence(self, message: Message) -> None:
        if message.get("full"):
            self.peers.clear()
        for peer_id in message["left"]:
            self.peers.pop(peer_id, None)
        self.peers.update((peer["id"], peer) for peer in message["peers"] if peer["id"] != self.welcome["you"]["id"])
        for peer_id, state in message["states"].items():
            if peer_id in self.peers:
                self.peers[peer_id]["state"] = state
        self.listeners.emit("presence", self.peers)

    def on_disconnect(self) -> None:
        self.pending.on_disconnect()
        self.peers.clear()
        if self.status == "live":
            self.is_live.clear()
            self.status = "connecting"
            self.desk.on_disconnect(self.welcome["you"]["id"])
            self.listeners.emit("status", self.status)

    def finish(self, error: BaseException | None) -> None:
        """The document is closed, by its user or for good by the server."""
        self.status = "closed"
        if isinstance(error, CanvasbusError):
            self.connection.last_error = error
        for action_id in list(self.pending.edits):
            cause = f": {error}" if error else ""
            unsaved = DisconnectedError(f"the document was closed before this edit was confirmed{cause}")
            self.pending.reject(action_id, error if isinstance(error, CanvasbusError) else unsaved)
        self.desk.end()
        for stream in self.streams:
            stream.end(error)
        self.listeners.emit("status", self.status)
