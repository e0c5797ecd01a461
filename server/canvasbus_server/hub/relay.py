"""Passing things that are never stored, such as cursors and tasks, to a room's twins on other nodes."""

import secrets
from collections.abc import Callable
from typing import Any

import msgpack

from canvasbus_server.store.contract import Store

#: A node repeats what it holds this often, and is taken for dead after a few silences.
ANNOUNCE_SECONDS = 2.0
EXPIRY_SECONDS = 7.0


class Relay:
    """Delivery is at most once, so whatever must last is announced again and again."""

    def __init__(self, doc: str, store: Store) -> None:
        self._doc, self._store = doc, store
        self.is_shared = store.is_shared
        self._node = secrets.token_hex(6)
        #: By topic. Each is called with the sending node and the body.
        self.handlers: dict[str, Callable[[str, Any], None]] = {}

    def send(self, topic: str, body: object = None) -> None:
        if self.is_shared:
            self._store.signal(self._doc, msgpack.packb((self._node, topic, body), default=str))

    def receive(self, signal: bytes) -> None:
        node, topic, body = msgpack.unpackb(signal)
        if node != self._node and topic in self.handlers:
            self.handlers[topic](node, body)
