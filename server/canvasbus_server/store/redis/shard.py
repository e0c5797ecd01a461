"""One Redis server: pipelines with a time limit, its clock, and a quick refusal while it is stalled."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, cast

import hiredis
from redis.asyncio.connection import AbstractConnection
from redis.exceptions import ReadOnlyError, RedisError, ResponseError

from canvasbus.core.errors import StorageError
from canvasbus_server.store.redis.address import Dialer, Endpoint, describe
from canvasbus_server.store.redis.calls import MARK, Call, Word

_MAX_CONNECTIONS = 16
_BYTES_PER_TIMEOUT = 32 * 1024 * 1024
_PROBE_PAUSE_SECONDS = 0.05
Command = tuple[Word, ...]
_pack = cast(Callable[[Command], bytes], hiredis.pack_command)


class UnansweredError(StorageError):
    """The commands were sent. They may have run, and until their deadline they still may."""


class Shard:
    def __init__(self, endpoint: Endpoint, dialer: Dialer, timeout: float) -> None:
        self.endpoint, self._dialer, self._timeout = endpoint, dialer, timeout
        self.name = f"Redis at {describe(endpoint)}"
        self._idle: list[AbstractConnection] = []
        self._places = asyncio.Semaphore(_MAX_CONNECTIONS)
        #: Redis's clock minus this process's, in seconds. Never too high, so no deadline is too late.
        self._clock_offset = -math.inf
        #: While calls that wait for this many replicas cannot succeed: why, and the task that watches for recovery.
        self._stalls: dict[int, tuple[str, asyncio.Task[None]]] = {}
        self._is_closed = False

    async def ask(self, *words: Word) -> Any:
        """One command that needs no routing. A refusal is returned, as a ResponseError."""
        async with self._places:
            return (await self._send([words]))[0]

    async def run(self, calls: Sequence[Call], replicas: int, *, asking: bool = False) -> list[Any]:
        """A reply or a ResponseError for each call, once this many replicas have all that they wrote and saw."""
        if any(call.script and call.script.takes_deadline for call in calls):
            return await self._run(calls, replicas, asking, is_timed=True)  # Commits do not queue behind loads.
        async with self._places:
            return await self._run(calls, replicas, asking, is_timed=False)

    async def _run(self, calls: Sequence[Call], replicas: int, asking: bool, is_timed: bool) -> list[Any]:
        deadline = int(max(0, time.monotonic() + self._clock_offset + self._timeout) * 1000)
        commands = [(*call.words, deadline) if is_timed else call.words for call in calls]
        confirmation = self._confirmation(calls[0].key, replicas)
        if asking:
            commands = [step for each in commands for step in (("ASKING",), each)]
            commands += [("ASKING",)]
        self._refuse_if_stalled(replicas)
        replies = await self._send([*commands, *confirmation, ("TIME",)] if is_timed else commands + confirmation)
        if is_timed:
            self._set_clock(replies.pop())
        answers = replies[1 : len(commands) : 2] if asking else replies[: len(commands)]
        if replicas:
            mark, reached = replies[-2:]
            unconfirmed = f"the replicas of {self.name} did not confirm in time"
            if isinstance(mark, ResponseError):
                return [each if isinstance(each, ResponseError) else StorageError(unconfirmed) for each in answers]
            if not isinstance(reached, int) or reached < replicas:
                self._begin_stall(unconfirmed, confirmation, replicas)
                raise StorageError(unconfirmed)
        return answers

    def _confirmation(self, key: bytes, replicas: int) -> list[Command]:
        """The key must have a hash tag, so that the mark is on the same shard."""
        if not replicas:
            return []
        return [("EVAL", MARK.source, 1, key + b":mark"), ("WAIT", replicas, math.ceil(self._timeout * 500))]

    def _set_clock(self, reply: list[bytes] | ResponseError) -> None:
        if isinstance(reply, list):
            self._clock_offset = int(reply[0]) + int(reply[1]) / 1e6 - time.monotonic()

    async def _send(self, commands: Sequence[Command]) -> list[Any]:
        self._refuse_if_stalled(0)
        try:
            return await self._exchange(commands)
        except TimeoutError:
            self._begin_stall(reason := f"{self.name} has not answered for {self._timeout:g} s", [("PING",)], 0)
            raise UnansweredError(reason) from None

    async def _exchange(self, commands: Sequence[Command]) -> list[Any]:
        connection = self._idle.pop() if self._idle else self._dialer(self.endpoint)
        failure: type[StorageError] = StorageError
        is_reusable = False
        try:
            packed = b"".join(map(_pack, commands))
            # A large import gets longer. The deadline inside it still says when it must have begun.
            async with asyncio.timeout(self._timeout * (1 + len(packed) // _BYTES_PER_TIMEOUT)):
                await _make_ready(connection)
                failure = UnansweredError
                await connection.send_packed_command(packed, False)
                replies = [await _reply(connection) for _ in commands]
            # After a hosted service's failover, the same name leads to another server.
            if is_demoted := any(type(reply) is ReadOnlyError for reply in replies):
                await self._hang_up()
            is_reusable = not is_demoted and not self._is_closed
            return replies
        except RedisError as error:
            raise failure(f"{self.name} cannot be used: {error}") from None
        finally:
            if is_reusable:
                self._idle.append(connection)
            else:
                await connection.disconnect(nowait=True)

    def _begin_stall(self, reason: str, probe: list[Command], replicas: int) -> None:
        """One append is in flight for all documents, so only the first may wait for a shard that is stuck."""
        if replicas not in self._stalls and not self._is_closed:
            self._stalls[replicas] = reason, asyncio.create_task(self._await_recovery(probe, replicas))

    def _refuse_if_stalled(self, replicas: int) -> None:
        if replicas in self._stalls:
            raise StorageError(self._stalls[replicas][0])

    async def _await_recovery(self, probe: list[Command], replicas: int) -> None:
        with suppress(StorageError):  # A server that is plainly down makes nobody wait.
            while True:
                with suppress(TimeoutError):
                    reached = (await self._exchange(probe))[-1]
                    if not isinstance(reached, int) or reached >= replicas:
                        break
                await asyncio.sleep(_PROBE_PAUSE_SECONDS)
        del self._stalls[replicas]

    async def close(self) -> None:
        self._is_closed = True
        for _, probe in list(self._stalls.values()):
            probe.cancel()
            await asyncio.wait([probe])
        await self._hang_up()

    async def _hang_up(self) -> None:
        while self._idle:
            await self._idle.pop().disconnect(nowait=True)


async def _make_ready(connection: AbstractConnection) -> None:
    """A connection that Redis closed while it was idle is replaced before anything is sent on it."""
    if connection.is_connected:
        with suppress(RedisError):
            if not await connection.can_read():
                return
        await connection.disconnect(nowait=True)
    await connection.connect()  # type: ignore[no-untyped-call]


async def _reply(connection: AbstractConnection) -> Any:
    try:
        return await connection.read_response()
    except ResponseError as refusal:
        return refusal.with_traceback(None)
