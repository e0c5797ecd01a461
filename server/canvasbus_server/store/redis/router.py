"""Sending calls to their shards. A call is sent again only when Redis has said that it did not run."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from redis.exceptions import AskError, MovedError, NoScriptError, OutOfMemoryError, ResponseError, TryAgainError

from canvasbus.core.errors import StorageError
from canvasbus_server.store.redis.calls import Call
from canvasbus_server.store.redis.shard import Shard
from canvasbus_server.store.redis.topology import Topology

_ATTEMPTS = 6
_MIGRATION_PAUSE_SECONDS = 0.02
_KEYS_PER_READ = 1_000


class Router:
    def __init__(self, topology: Topology, replicas: int) -> None:
        self.topology, self._replicas = topology, replicas

    async def one(self, call: Call, *, confirmed: bool = False) -> Any:
        (reply,) = await self.many([call], confirmed=confirmed)
        if isinstance(reply, StorageError):
            raise reply
        return reply

    async def many(self, calls: Sequence[Call], *, confirmed: bool = False) -> list[Any]:
        """A reply or a StorageError for each call. Confirmed ones wait for replicas, if the settings ask for that."""
        replies: list[Any] = [None] * len(calls)
        numbers_at: dict[Shard | None, list[int]] = defaultdict(list)
        for number, call in enumerate(calls):
            numbers_at[self.topology.shard_for(call.key)].append(number)

        async def send(shard: Shard | None, numbers: list[int]) -> None:
            answers = await self._send(shard, [calls[number] for number in numbers], confirmed * self._replicas)
            for number, answer in zip(numbers, answers, strict=True):
                replies[number] = answer

        if len(numbers_at) == 1:
            await send(*numbers_at.popitem())
        else:
            await asyncio.gather(*map(send, numbers_at, numbers_at.values()))
        return replies

    async def get_all(self, keys: Sequence[bytes]) -> list[bytes | StorageError | None]:
        groups = self.group(keys, _KEYS_PER_READ)
        calls = [Call(keys[group[0]], ("MGET", *(keys[number] for number in group))) for group in groups]
        values: list[bytes | StorageError | None] = [None] * len(keys)
        for group, reply in zip(groups, await self.many(calls), strict=True):
            for at, number in enumerate(group):
                values[number] = reply if isinstance(reply, StorageError) else reply[at]
        return values

    def group(self, keys: Sequence[bytes], size: int) -> list[Sequence[int]]:
        """The keys' numbers, in groups that one command can take."""
        slots: Sequence[Sequence[int]] = [range(len(keys))]
        if self.topology.is_cluster:
            by_slot = defaultdict(list)
            for number, key in enumerate(keys):
                by_slot[self.topology.slot_of(key)].append(number)
            slots = list(by_slot.values())
        return [numbers[at : at + size] for numbers in slots for at in range(0, len(numbers), size)]

    async def _send(
        self, shard: Shard | None, calls: list[Call], replicas: int, attempt: int = 1, asking: bool = False
    ) -> list[Any]:
        if shard is None:
            return [StorageError("no server of the Redis Cluster holds this document's slot")] * len(calls)
        try:
            replies = await shard.run(calls, replicas, asking=asking)
            detours = defaultdict(list)
            for number, reply in enumerate(replies):
                if isinstance(reply, ResponseError):
                    if attempt < _ATTEMPTS and (detour := self._detour(shard, reply, asking)):
                        detours[detour].append(number)
                    else:
                        replies[number] = _explain(shard, reply)
            for script in {call.script for call, reply in zip(calls, replies, strict=True) if _lacks_script(reply)}:
                await shard.ask("SCRIPT", "LOAD", script.source if script else "")
        except StorageError as error:
            return [error] * len(calls)
        if detours and any(isinstance(reply, TryAgainError) for reply in replies):
            await asyncio.sleep(_MIGRATION_PAUSE_SECONDS)
        for (target, must_ask), numbers in detours.items():
            again = await self._send(target, [calls[number] for number in numbers], replicas, attempt + 1, must_ask)
            for number, reply in zip(numbers, again, strict=True):
                replies[number] = reply
        return replies

    def _detour(self, shard: Shard, refusal: ResponseError, asking: bool) -> tuple[Shard, bool] | None:
        """Where to try again, and whether that server is still importing the slot."""
        if isinstance(refusal, AskError):
            target = self.topology.shard_at((refusal.host or shard.endpoint[0], refusal.port))
            return target, not isinstance(refusal, MovedError)
        if isinstance(refusal, NoScriptError | TryAgainError) or refusal.status_code == "LATE":
            return shard, asking
        return None


def _lacks_script(reply: object) -> bool:
    return isinstance(reply, NoScriptError)


def _explain(shard: Shard, refusal: ResponseError) -> StorageError:
    if isinstance(refusal, OutOfMemoryError):
        return StorageError(f"{shard.name} is out of memory: raise its maxmemory or delete documents")
    return StorageError(f"{shard.name} refused: {refusal}")
