"""Which server holds a key: the only one, the primary that Sentinels name, or a shard of a Cluster."""

import logging
from collections.abc import Awaitable, Callable

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.exceptions import ResponseError

from canvasbus.core.errors import StorageError
from canvasbus_server.store.redis.address import Address, Endpoint, describe
from canvasbus_server.store.redis.shard import Shard

logger = logging.getLogger("canvasbus.redis")
_DISCOVERY_SECONDS = 2


class Topology:
    def __init__(self, address: Address, timeout: float) -> None:
        self._address, self._timeout = address, timeout
        self._shards: dict[Endpoint, Shard] = {}
        #: Servers to ask about the others. One that fails goes to the back.
        self._guides: dict[Endpoint, Shard] = {}
        self._ranges: list[tuple[int, int, Endpoint]] = []
        self._owners: list[Shard | None] = []
        self.is_cluster = False

    @property
    def primaries(self) -> list[Shard]:
        return [self.shard_at(endpoint) for endpoint in dict.fromkeys(owner for _, _, owner in self._ranges)]

    def slot_of(self, key: bytes) -> int:
        """Keys with the same number can be used in one command."""
        return key_slot(key) if self.is_cluster else 0

    def shard_for(self, key: bytes) -> Shard | None:
        return self._owners[self.slot_of(key)]

    def shard_at(self, endpoint: Endpoint) -> Shard:
        if endpoint not in self._shards:
            self._shards[endpoint] = Shard(endpoint, self._address.dialer, self._timeout)
        return self._shards[endpoint]

    async def discover(self) -> None:
        for seed in self._address.seeds:
            self._add_guide(seed)
        if self._address.service is None:
            await self._consult(self._learn_mode)
        await self.refresh()

    async def refresh(self) -> None:
        if self._address.service is not None:
            await self._consult(self._ask_sentinel)
        elif self.is_cluster:
            await self._consult(self._ask_cluster)

    async def close(self) -> None:
        for shard in (*self._shards.values(), *self._guides.values()):
            await shard.close()

    def _add_guide(self, endpoint: Endpoint) -> None:
        if endpoint not in self._guides:
            dialer = self._address.sentinel_dialer if self._address.service else self._address.dialer
            timeout = min(self._timeout, _DISCOVERY_SECONDS) if self._ranges else self._timeout
            self._guides[endpoint] = Shard(endpoint, dialer, timeout)

    async def _consult(self, question: Callable[[Shard], Awaitable[None]]) -> None:
        failures = []
        for endpoint, guide in list(self._guides.items()):
            try:
                return await question(guide)
            except StorageError as error:
                failures.append(str(error))
                self._guides[endpoint] = self._guides.pop(endpoint)
        raise StorageError("; ".join(failures))

    async def _learn_mode(self, guide: Shard) -> None:
        # Any other server refuses this command, as does a hosted one that hides its shards behind a proxy.
        self.is_cluster = not isinstance(await guide.ask("CLUSTER", "SLOTS"), ResponseError)
        if self.is_cluster:
            return
        if len(self._guides) > 1:
            raise StorageError(f"{guide.name} is not in a Cluster, so name one host, or use redis+sentinel://")
        await self._adopt([(0, 0, guide.endpoint)])
        await self._guides.pop(guide.endpoint).close()

    async def _ask_sentinel(self, guide: Shard) -> None:
        service = self._address.service or ""
        reply = await guide.ask("SENTINEL", "GET-MASTER-ADDR-BY-NAME", service)
        if not isinstance(reply, list):
            raise StorageError(f"{guide.name} is not a Sentinel that knows a primary named {service!r}")
        await self._adopt([(0, 0, (reply[0].decode(), int(reply[1])))])

    async def _ask_cluster(self, guide: Shard) -> None:
        reply = await guide.ask("CLUSTER", "SLOTS")
        if not reply or isinstance(reply, ResponseError):
            raise StorageError(f"{guide.name} knows no slots of its Cluster")
        ranges, members = [], {*self._address.seeds}
        for first, last, *servers in reply:
            endpoints = [((host or b"").decode() or guide.endpoint[0], port) for host, port, *_ in servers]
            ranges.append((first, last, endpoints[0]))
            members.update(endpoints)
            for endpoint in endpoints:
                self._add_guide(endpoint)
        for endpoint in self._guides.keys() - members:
            await self._guides.pop(endpoint).close()
        await self._adopt(sorted(ranges))

    async def _adopt(self, ranges: list[tuple[int, int, Endpoint]]) -> None:
        if ranges == self._ranges:
            return
        before, after = ({owner for _, _, owner in each} for each in (self._ranges, ranges))
        if before and before != after:
            logger.warning("the Redis primaries are now %s", ", ".join(sorted(map(describe, after))))
        self._ranges, self._owners = ranges, [None] * (REDIS_CLUSTER_HASH_SLOTS if self.is_cluster else 1)
        for first, last, owner in ranges:
            self._owners[first : last + 1] = [self.shard_at(owner)] * (last + 1 - first)
        for endpoint in self._shards.keys() - after:
            await self._shards.pop(endpoint).close()
