"""Appending a group of batches: one script call on a single Redis, one pipeline for each shard of a Cluster."""

import logging
import time
from collections import deque
from collections.abc import Sequence

from canvasbus.core.errors import StorageError
from canvasbus.core.log import Position
from canvasbus_server.store.contract import Append, Outcome
from canvasbus_server.store.redis.calls import APPEND, CHECK, Call
from canvasbus_server.store.redis.keys import Keys, pack_for_lua
from canvasbus_server.store.redis.peers import Peers
from canvasbus_server.store.redis.router import Router
from canvasbus_server.store.redis.shard import UnansweredError

logger = logging.getLogger("canvasbus.redis")
# A node so busy that it could not use a short lease in time asks for a longer one, or it would never get a turn.
SHORTEST_LEASE_MS, _LONGEST_LEASE_MS, _ROUND_TRIPS_PER_LEASE = 400, 4_000, 5
_DOCUMENTS_PER_CALL = 1_000  # Lua can spread at most 8,000 values into one command.
_SECONDS_BETWEEN_COMPLAINTS = 5


class Appender:
    def __init__(self, router: Router, keys: Keys, peers: Peers, timeout: float) -> None:
        self._router, self._peers, self._timeout = router, peers, timeout
        self._keys_of = keys.of
        #: Heads on which a batch that got no answer could still land, and until when.
        self._in_doubt: dict[tuple[str, Position], float] = {}
        self._quiet_until = 0.0
        #: The latest two, so that one hiccup does not count.
        self._round_trips_ms = deque([0], maxlen=2)

    async def append(self, appends: Sequence[Append]) -> list[Outcome]:
        outcomes, started = [Outcome.DONE] * len(appends), time.monotonic()
        if unanswered := await self._attempt(appends, range(len(appends)), outcomes):
            # Sent again unchanged, a batch that did land finds that the head has moved.
            await self._attempt(appends, unanswered, outcomes)
            until = time.monotonic() + self._timeout
            self._in_doubt.update({appends[number][:2]: until for number in unanswered if appends[number].batch})
        self._round_trips_ms.append(int((time.monotonic() - started) * 1000))
        if self._in_doubt:
            self._hold_refusals(appends, outcomes)
        return outcomes

    async def _attempt(self, appends: Sequence[Append], numbers: Sequence[int], outcomes: list[Outcome]) -> list[int]:
        """Fills in the outcomes, and returns the numbers of the appends that got no answer."""
        # Checks go apart from writes, so that documents can still be read when Redis is full.
        writes = [number for number in numbers if appends[number].batch]
        checks = [number for number in numbers if not appends[number].batch] if len(writes) < len(numbers) else []
        groups = [*self._group(appends, writes), *self._group(appends, checks)]
        calls = [self._call([appends[number] for number in group]) for group in groups]
        unanswered: list[int] = []
        turns: list[tuple[str, str]] = []
        for group, reply in zip(groups, await self._router.many(calls, confirmed=bool(writes)), strict=True):
            has_failed = isinstance(reply, StorageError)
            outcome = Outcome.FAILED if has_failed else Outcome.DONE
            for number in group:
                outcomes[number] = outcome
            if has_failed:
                self._complain(reply)
                unanswered += group if isinstance(reply, UnansweredError) else ()
                continue
            for place, name in reply[0]:
                outcomes[group[place - 1]] = Outcome[name.decode()]
            turns += ((appends[group[place - 1]].doc, node.decode()) for place, node in reply[1])
        if self._peers.has_company:
            for number in writes:
                doc, _, batch, _ = appends[number]
                if batch and outcomes[number] is Outcome.DONE:
                    self._peers.send_batch(doc, batch)
        for doc, node in turns:
            self._peers.send_turn(doc, node)
        return unanswered

    def _group(self, appends: Sequence[Append], numbers: list[int]) -> list[list[int]]:
        heads = [self._keys_of(appends[number].doc).head for number in numbers]
        return [[numbers[at] for at in group] for group in self._router.group(heads, _DOCUMENTS_PER_CALL)]

    def _call(self, appends: list[Append]) -> Call:
        fields: list[object] = []
        for _, (history, revision, parent), batch, wants_lock in appends:
            head = f"{history}:{revision}:{parent}"
            if batch is None:
                fields += (head, wants_lock, False, False, False)
            else:
                last = str(batch.last)
                fields += (head, wants_lock, f"{history}:{last}:{batch.hash}", last, pack_for_lua(batch))
        heads, logs, locks, _, _ = zip(*[self._keys_of(append.doc) for append in appends], strict=True)
        lease = max(SHORTEST_LEASE_MS, min(_LONGEST_LEASE_MS, _ROUND_TRIPS_PER_LEASE * min(self._round_trips_ms)))
        script = APPEND if appends[0].batch else CHECK
        return script(heads + logs + locks, self._peers.node, pack_for_lua(fields), lease)

    def _hold_refusals(self, appends: Sequence[Append], outcomes: list[Outcome]) -> None:
        """A submission must not be refused while a delayed batch that holds it could still land."""
        now = time.monotonic()
        self._in_doubt = {place: until for place, until in self._in_doubt.items() if until > now}
        for number, (doc, head, batch, wants_lock) in enumerate(appends):
            if wants_lock and not batch and outcomes[number] is Outcome.DONE and (doc, head) in self._in_doubt:
                outcomes[number] = Outcome.LOCKED

    def _complain(self, error: StorageError) -> None:
        if time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_COMPLAINTS
            logger.error("an append failed: %s", error)
