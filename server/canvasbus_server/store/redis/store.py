"""The storage contract, kept by Redis."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from redis.exceptions import RedisError

from canvasbus.core.document import FORMAT_VERSION, Snapshot
from canvasbus.core.errors import NotFoundError, StorageError
from canvasbus_server.settings.redis import RedisSettings
from canvasbus_server.store.contract import SERVER, Append, Follower, Outcome, Page, Store, StoredDocument
from canvasbus_server.store.redis import bulk
from canvasbus_server.store.redis.address import parse_address
from canvasbus_server.store.redis.appender import Appender
from canvasbus_server.store.redis.calls import CLAIM_SLOT, CREATE, LIST_BLOBS, PUT_BLOB, READ, command
from canvasbus_server.store.redis.fitness import check_fitness
from canvasbus_server.store.redis.keys import Keys, blob_field, format_head, parse_batch, parse_head
from canvasbus_server.store.redis.peers import ROLL_CALL_SECONDS, Peers
from canvasbus_server.store.redis.router import Router
from canvasbus_server.store.redis.topology import Topology

logger = logging.getLogger("canvasbus.redis")
_POLL_SECONDS = 1
_TOPOLOGY_SECONDS = 0.5


class RedisStore(Store):
    """Whatever can move a replica forward is `confirmed`, so no node shows what Redis's replicas might lack."""

    is_shared = True

    def __init__(self, url: str, settings: RedisSettings) -> None:
        self._address, self._settings = parse_address(url), settings
        self._keys = Keys(settings.redis_prefix)
        self._tasks: list[asyncio.Task[None]] = []

    async def open(self, follower: Follower) -> None:
        settings = self._settings
        topology = Topology(self._address, settings.redis_timeout)
        self._router = Router(topology, settings.redis_replicas)
        self._peers = Peers(follower, self._router, self._keys, self._address.dialer, settings)
        self._appender = Appender(self._router, self._keys, self._peers, settings.redis_timeout)
        try:
            await topology.discover()
            for shard in topology.primaries:
                await check_fitness(shard, settings)
            await self._check_format()
            self._tasks = [
                asyncio.create_task(self._peers.mailbox.run()),
                asyncio.create_task(_every(_POLL_SECONDS, self._peers.poll)),
                asyncio.create_task(_every(ROLL_CALL_SECONDS, self._peers.call_roll)),
                asyncio.create_task(_every(_TOPOLOGY_SECONDS, topology.refresh)),
            ]
            await self._peers.mailbox.wait_until_connected()
        except BaseException:
            await self.close()
            raise

    async def _check_format(self) -> None:
        key = self._keys.format
        stored = await self._router.one(command("GET", key))
        stored = stored or await self._router.one(command("SET", key, FORMAT_VERSION, "NX", "GET"))
        if stored not in (None, b"%d" % FORMAT_VERSION):
            raise StorageError(f"Redis holds data in format {stored.decode()}; upgrade canvasbus to open it")

    async def close(self) -> None:
        self._peers.leave()
        with suppress(StorageError, RedisError):
            await self._peers.mailbox.flush()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._router.topology.close()

    @property
    def is_ready(self) -> bool:
        return self._peers.mailbox.is_connected

    async def create(self, doc: str, snapshot: Snapshot) -> bool:
        keys = self._keys.of(doc)
        if await self._router.one(command("EXISTS", keys.head)):
            return False
        async with self._listing(doc):
            call = CREATE(keys, format_head(snapshot.position), *snapshot.parts)
            return bool(await self._router.one(call, confirmed=True))

    async def install(self, doc: str, stored: StoredDocument, *, replace: bool) -> bool:
        keys = self._keys.of(doc)
        if not replace and await self._router.one(command("EXISTS", keys.head)):
            return False
        async with self._listing(doc):
            is_installed = await bulk.install(self._router, keys, stored, replace=replace)
            self._peers.send_change(doc)
            return is_installed

    @asynccontextmanager
    async def _listing(self, doc: str) -> AsyncIterator[None]:
        """In a Cluster the index is on another shard, so it is written apart, and may name a document that is gone.

        Listing before the write survives a crash between the two, and listing after it survives a racing delete.
        """
        listed = command("ZADD", self._keys.index, 0, doc)
        await self._router.one(listed, confirmed=True)
        yield
        await self._router.one(listed)

    async def delete(self, doc: str) -> bool:
        keys = self._keys.of(doc)
        existed = await self._router.one(command("UNLINK", *keys), confirmed=True)
        self._peers.send_change(doc)
        await self._router.one(command("ZREM", self._keys.index, doc))
        if await self._router.one(command("EXISTS", keys.head)):
            await self._router.one(command("ZADD", self._keys.index, 0, doc))
        return bool(existed)

    async def list_documents(self, after: str, limit: int) -> list[tuple[str, int]]:
        found: list[tuple[str, int]] = []
        while wanted := limit - len(found):
            page = command("ZRANGE", self._keys.index, f"({after}", "+", "BYLEX", "LIMIT", 0, wanted)
            docs = [name.decode() for name in await self._router.one(page)]
            heads = await self._router.get_all([self._keys.of(doc).head for doc in docs])
            for doc, head in zip(docs, heads, strict=True):
                if isinstance(head, StorageError):
                    raise head
                if head is not None:
                    found.append((doc, parse_head(head).revision))
            if len(docs) < wanted:
                break
            after = docs[-1]
        return found

    async def load(self, doc: str) -> Snapshot | None:
        """Not confirmed: a snapshot is made only of confirmed batches, and a load goes on to `read`."""
        if snapshot := await bulk.load(self._router, self._keys.of(doc)):
            return snapshot
        # A script runs only on a primary, so this also keeps a demoted server from denying the document.
        if await self.read(doc, 0, 0) is None:
            return None
        if snapshot := await bulk.load(self._router, self._keys.of(doc)):
            return snapshot
        raise StorageError(f"the snapshot of {doc!r} is missing from Redis")

    async def read(self, doc: str, after: int, max_bytes: int) -> Page | None:
        keys = self._keys.of(doc)
        page = await self._router.one(READ((keys.head, keys.log), after + 1, max_bytes), confirmed=True)
        return Page(parse_head(page[0]), [parse_batch(entry) for entry in page[1:]]) if page else None

    async def append(self, appends: Sequence[Append]) -> Sequence[Outcome]:
        return await self._appender.append(appends)

    async def compact(self, doc: str, snapshot: Snapshot, keep_after: int) -> None:
        await bulk.compact(self._router, self._keys.of(doc), snapshot, keep_after)

    async def put_blob(self, doc: str, kind: str, name: str, data: bytes) -> None:
        keys, field = self._keys.of(doc), blob_field(kind, name)
        if doc == SERVER:
            await self._router.one(command("HSET", keys.blobs, field, data), confirmed=True)
        elif not await self._router.one(PUT_BLOB((keys.head, keys.blobs), field, data), confirmed=True):
            raise NotFoundError(f"there is no document {doc!r}")

    async def get_blob(self, doc: str, kind: str, name: str) -> bytes | None:
        data: bytes | None = await self._router.one(command("HGET", self._keys.of(doc).blobs, blob_field(kind, name)))
        return data

    async def list_blobs(self, doc: str, kind: str) -> dict[str, int]:
        found = await self._router.one(LIST_BLOBS([self._keys.of(doc).blobs], blob_field(kind, "")))
        return {name.decode(): size for name, size in found}

    async def delete_blob(self, doc: str, kind: str, name: str) -> bool:
        call = command("HDEL", self._keys.of(doc).blobs, blob_field(kind, name))
        return bool(await self._router.one(call, confirmed=True))

    async def claim_slot(self, pool: str, holder: str, limit: int, seconds: float) -> float:
        wait: int = await self._router.one(
            CLAIM_SLOT([self._keys.slots(pool)], holder, limit, math.ceil(seconds * 1e3))
        )
        return wait / 1000

    async def release_slot(self, pool: str, holder: str) -> None:
        await self._router.one(command("ZREM", self._keys.slots(pool), holder))

    async def follow(self, doc: str) -> None:
        self._keys.of_open[doc] = self._keys.of(doc)
        self._peers.follow(doc)

    async def unfollow(self, doc: str) -> None:
        self._keys.of_open.pop(doc, None)
        self._peers.unfollow(doc)

    def signal(self, doc: str, signal: bytes) -> None:
        self._peers.send_signal(doc, signal)


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            await chore()
        except StorageError as error:
            logger.debug("%s", error)  # The mailbox and the appender report an outage once.
        except Exception:
            logger.exception("upkeep of the Redis store failed")
