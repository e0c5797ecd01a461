"""Notes between nodes over pub/sub: one channel for each node, and one that all of them hear."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import msgpack
from redis.exceptions import RedisError, ResponseError

from canvasbus.core.errors import StorageError
from canvasbus_server.store.redis.address import Dialer
from canvasbus_server.store.redis.calls import Call
from canvasbus_server.store.redis.shard import Shard
from canvasbus_server.store.redis.topology import Topology

logger = logging.getLogger("canvasbus.redis")
EVERYONE = "all"
Note = Sequence[Any]

_HEARTBEAT_SECONDS = 1
_RECONNECT_SECONDS = 0.1
_MAX_WAITING_NOTES = 100_000


class Mailbox:
    """Notes arrive in the order in which they were sent, or are lost. `on_connect` follows any loss."""

    def __init__(
        self,
        node: str,
        topology: Topology,
        dialer: Dialer,
        *,
        prefix: str,
        timeout: float,
        on_note: Callable[[str, Note], None],
        on_connect: Callable[[], None],
    ) -> None:
        self._node, self._topology, self._dialer, self._timeout = node, topology, dialer, timeout
        self._on_note, self._on_connect = on_note, on_connect
        self._stem = f"{prefix}:{dialer.db}:nodes:"  # Channels, unlike keys, are shared by all databases.
        self._outgoing: list[tuple[str, Note]] = []
        self._has_outgoing = asyncio.Event()
        self._connected = asyncio.Event()
        self._shard: Shard | None = None
        self._failure: Exception | None = None

    @property
    def is_connected(self) -> bool:
        return self._connected.is_set()

    def send(self, node: str, *note: object) -> None:
        if self._shard is not None and len(self._outgoing) < _MAX_WAITING_NOTES:
            self._outgoing.append((node, note))
            self._has_outgoing.set()

    async def wait_until_connected(self) -> None:
        try:
            await asyncio.wait_for(self._connected.wait(), self._timeout)
        except TimeoutError:
            raise StorageError(f"Redis's pub/sub cannot be used: {self._failure or 'no answer'}") from None

    async def run(self) -> None:
        for attempt in count():
            primaries = self._topology.primaries  # A Cluster passes what is published to all of its servers.
            shard = primaries[(hash(self._node) + attempt) % len(primaries)]
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._listen(shard))
                    tasks.create_task(self._publish())
                    tasks.create_task(self._beat(shard))
            except* (RedisError, StorageError, TimeoutError) as failures:
                self._failure = failures.exceptions[0]
            if self.is_connected:
                logger.warning("lost touch with %s: %s", shard.name, str(self._failure) or "no answer")
            self._connected.clear()
            self._shard, self._outgoing = None, []
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def flush(self) -> None:
        """Notes for one node go in one message, so a group of many documents costs one PUBLISH for each peer."""
        outgoing, self._outgoing = self._outgoing, []
        letters: list[tuple[str, list[Note]]] = []
        unsealed: dict[str, list[Note]] = {}
        for node, note in outgoing:
            if node not in unsealed:
                if node == EVERYONE or EVERYONE in unsealed:
                    unsealed = {}  # Or a later note could overtake this one.
                letters.append((node, unsealed.setdefault(node, [])))
            unsealed[node].append(note)
        if letters and self._shard is not None:
            words = (("PUBLISH", self._stem + node, msgpack.packb((self._node, notes))) for node, notes in letters)
            for reply in await self._shard.run([Call(b"", each) for each in words], 0):
                if isinstance(reply, ResponseError):
                    raise reply

    async def _publish(self) -> None:
        while await self._has_outgoing.wait():
            self._has_outgoing.clear()
            await self.flush()

    async def _beat(self, shard: Shard) -> None:
        """A node also writes to itself, so that silence means that something is wrong."""
        while shard in self._topology.primaries:
            self.send(self._node)
            await asyncio.sleep(_HEARTBEAT_SECONDS)
        raise StorageError("it is no longer a primary")

    async def _listen(self, shard: Shard) -> None:
        connection = self._dialer(shard.endpoint)
        patience = self._timeout + _HEARTBEAT_SECONDS
        try:
            async with asyncio.timeout(patience) as silence:
                await connection.send_command("SUBSCRIBE", self._stem + EVERYONE, self._stem + self._node)
                await connection.read_response()
                await connection.read_response()
                self._shard = shard
                self.send(self._node)
                while True:
                    sender, notes = msgpack.unpackb((await connection.read_response())[2])
                    if sender != self._node:
                        self._deliver(sender, notes)
                        continue
                    silence.reschedule(asyncio.get_running_loop().time() + patience)
                    if not self.is_connected:
                        if self._failure is not None:
                            logger.info("in touch with %s", shard.name)
                        self._connected.set()
                        self._on_connect()
        finally:
            await connection.disconnect(nowait=True)

    def _deliver(self, sender: str, notes: list[Note]) -> None:
        for note in notes:
            try:
                self._on_note(sender, note)
            except Exception:
                logger.exception("a note from another node could not be handled")
