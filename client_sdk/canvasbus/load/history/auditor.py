"""The checker's dealings with the server: copying logs while they are there, and reading the final state."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial
from itertools import cycle
from time import monotonic
from typing import Any, Self

from canvasbus.client.connection import Backoff, TokenSource
from canvasbus.client.http import HttpClient, doc_path
from canvasbus.core.errors import CanvasbusError, DisconnectedError, NotFoundError, RateLimitedError, StorageError
from canvasbus.load.history.digests import state_digest
from canvasbus.load.history.judge import judge
from canvasbus.load.history.log import LogCopy
from canvasbus.load.history.verdict import Verdict
from canvasbus.load.history.witness import Witness

_REQUEST_SECONDS = 10


class Auditor:
    """Use with `async with`. It tries each URL in turn, for up to `patience` seconds a request."""

    def __init__(self, urls: Sequence[str], token: TokenSource, patience: float) -> None:
        self._clients = [HttpClient(url, token=token, timeout=min(patience, _REQUEST_SECONDS)) for url in urls]
        self._turns = cycle(self._clients)
        self._client, self._patience = next(self._turns), patience
        self._stack = AsyncExitStack()
        self._logs: dict[str, tuple[LogCopy, asyncio.Lock]] = {}

    async def __aenter__(self) -> Self:
        for client in self._clients:
            await self._stack.enter_async_context(client)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stack.aclose()

    async def call(self, method: str, doc: str, rest: str = "", body: object = None, **query: object) -> Any:
        deadline, backoff = monotonic() + self._patience, Backoff()
        while True:
            try:
                return await self._client.call(method, doc_path(doc, rest), body, **query)
            except (DisconnectedError, StorageError, RateLimitedError):
                if monotonic() > deadline:
                    raise
                self._client = next(self._turns)
                await asyncio.sleep(min(1, backoff.next_delay()))

    async def revision(self, doc: str) -> int:
        revision: int = (await self.call("GET", doc, "/commits", order="newest", limit=1))["revision"]
        return revision

    def copied(self, doc: str) -> int:
        return self._logs[doc][0].revision if doc in self._logs else 0

    async def copy_log(self, doc: str) -> LogCopy:
        log, lock = self._logs.setdefault(doc, (LogCopy(), asyncio.Lock()))
        async with lock:
            await log.catch_up(partial(self._read_page, doc))
        return log

    async def _read_page(self, doc: str, after: int) -> Any:
        while True:
            try:
                return await self.call("GET", doc, "/commits", after=after, limit=1_000)
            except NotFoundError as trimmed:
                if trimmed.details.get("oldest", 0) - 1 <= after:
                    raise
                after = trimmed.details["oldest"] - 1

    async def judge(self, doc: str, witnesses: Sequence[Witness]) -> Verdict:
        """Judge the document as it now stands, and forget it."""
        try:
            state = await self.call("GET", doc)
            log = await self.copy_log(doc)
        except CanvasbusError as error:
            verdict = Verdict()
            verdict.fault("unchecked", f"{doc}: the log could not be read: {error}")
            return verdict
        finally:
            self._logs.pop(doc, None)
        return judge(doc, log, (state["revision"], state_digest(state["nodes"])), witnesses)
