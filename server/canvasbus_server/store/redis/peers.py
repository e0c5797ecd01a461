"""Which other nodes follow this node's documents, and what they tell each other.

A node publishes a batch only once the store has confirmed it, and only to nodes that follow the document.
Any note may be lost: the log is the truth, and `poll` finds what was missed.
"""

import asyncio
import secrets
import time
from collections.abc import Iterable

from canvasbus.core.errors import StorageError
from canvasbus.core.log import Batch, Position
from canvasbus_server.settings.redis import RedisSettings
from canvasbus_server.store.contract import SERVER, Follower
from canvasbus_server.store.redis.address import Dialer
from canvasbus_server.store.redis.keys import Keys, parse_head
from canvasbus_server.store.redis.mailbox import EVERYONE, Mailbox, Note
from canvasbus_server.store.redis.router import Router

ROLL_CALL_SECONDS = 10
_SILENT_SECONDS = 2.5 * ROLL_CALL_SECONDS
# Until others have had time to say that they follow a document too, its signals go to everyone.
_NEWCOMER_SECONDS = 2
_LOADING_RETRY_SECONDS = 0.02
_MAX_PUBLISHED_BYTES = 1024 * 1024  # Redis drops a subscriber that is 32 MB behind.


class Peers:
    def __init__(self, follower: Follower, router: Router, keys: Keys, dialer: Dialer, settings: RedisSettings) -> None:
        self._follower, self._router, self._keys = follower, router, keys
        self.node = secrets.token_hex(8)
        self.mailbox = Mailbox(
            self.node,
            router.topology,
            dialer,
            prefix=settings.redis_prefix,
            timeout=settings.redis_timeout,
            on_note=self._receive,
            on_connect=self._start_over,
        )
        self._followed_since: dict[str, float] = {}
        #: For each document that others follow too: those nodes, and when each last said so.
        self._company: dict[str, dict[str, float]] = {}
        self._polled_at: dict[str, Position | None] = {}
        self._changed_while_loading: dict[str, asyncio.TimerHandle] = {}

    @property
    def has_company(self) -> bool:
        return bool(self._company)

    def follow(self, doc: str) -> None:
        self._followed_since[doc] = time.monotonic()
        self.mailbox.send(EVERYONE, "joining", [doc])

    def unfollow(self, doc: str) -> None:
        self._followed_since.pop(doc, None)
        for node in self._company.pop(doc, ()):
            self.mailbox.send(node, "leaving", [doc])
        if timer := self._changed_while_loading.pop(doc, None):
            timer.cancel()

    def leave(self) -> None:
        for doc in list(self._followed_since):
            self.unfollow(doc)

    def send_batch(self, doc: str, batch: Batch) -> None:
        for node in self._company.get(doc, ()):
            if len(batch.data) <= _MAX_PUBLISHED_BYTES:
                self.mailbox.send(node, "batch", doc, batch)
            else:
                self.mailbox.send(node, "changed", doc)

    def send_turn(self, doc: str, node: str) -> None:
        self.mailbox.send(node, "changed", doc)

    def send_change(self, doc: str) -> None:
        self.mailbox.send(EVERYONE, "changed", doc)

    def send_signal(self, doc: str, signal: bytes) -> None:
        since = self._followed_since.get(doc)
        is_settled = since is not None and time.monotonic() - since > _NEWCOMER_SECONDS
        for node in self._company.get(doc, ()) if is_settled else (EVERYONE,):
            self.mailbox.send(node, "signal", doc, signal)

    async def call_roll(self) -> None:
        """Mends what lost notes and dead nodes have left wrong."""
        if self._followed_since:
            self.mailbox.send(EVERYONE, "following", list(self._followed_since))
        cutoff = time.monotonic() - _SILENT_SECONDS
        for doc, nodes in list(self._company.items()):
            for node in [node for node, heard in nodes.items() if heard < cutoff]:
                self._part(node, [doc])

    async def poll(self) -> None:
        """Compare quiet replicas with the log. One that is moving finds a gap by itself, at the next batch."""
        earlier = self._polled_at
        self._polled_at = positions = {doc: self._follower.position_of(doc) for doc in self._followed_since}
        quiet = [doc for doc, position in positions.items() if position and position == earlier.get(doc)]
        for doc, head in zip(
            quiet, await self._router.get_all([self._keys.of(doc).head for doc in quiet]), strict=True
        ):
            if not isinstance(head, StorageError) and (head and parse_head(head)) != positions[doc]:
                self._report_change(doc)

    def _start_over(self) -> None:
        self.mailbox.send(EVERYONE, "joining", list(self._followed_since))
        for doc in list(self._followed_since):
            self._report_change(doc)

    def _receive(self, node: str, note: Note) -> None:
        match note:
            case ("batch", doc, fields) if doc in self._followed_since:
                if self._follower.position_of(doc) is None:
                    self._report_change(doc)
                else:
                    self._follower.on_batch(doc, Batch(*fields))
            case ("signal", doc, signal) if doc in self._followed_since or doc == SERVER:
                self._follower.on_signal(doc, signal)
            case ("changed", doc):
                self._report_change(doc)
            case ("joining", docs):
                if shared := self._meet(node, docs):
                    self.mailbox.send(node, "following", shared)
            case ("following", docs):
                self._meet(node, docs)
            case ("leaving", docs):
                self._part(node, docs)

    def _meet(self, node: str, docs: Iterable[str]) -> list[str]:
        shared, now = [doc for doc in docs if doc in self._followed_since], time.monotonic()
        for doc in shared:
            nodes = self._company.setdefault(doc, {})
            is_new, nodes[node] = node not in nodes, now
            if is_new:  # What this node appended until now was not sent there.
                self.mailbox.send(node, "changed", doc)
        return shared

    def _part(self, node: str, docs: Iterable[str]) -> None:
        for doc in docs:
            if (nodes := self._company.get(doc)) and nodes.pop(node, None) and not nodes:
                del self._company[doc]

    def _report_change(self, doc: str) -> None:
        """A room that is still loading hears nothing, so it is told once it stands."""
        if timer := self._changed_while_loading.pop(doc, None):
            timer.cancel()
        if doc not in self._followed_since:
            return
        if self._follower.position_of(doc) is None:
            loop = asyncio.get_running_loop()
            self._changed_while_loading[doc] = loop.call_later(_LOADING_RETRY_SECONDS, self._report_change, doc)
        else:
            self._follower.on_change(doc)
