"""The run's own documents: made, followed, judged and removed. No other document is touched."""

import asyncio
import zlib
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from canvasbus.client.http import HttpClient, doc_path
from canvasbus.core.errors import ForbiddenError, InvalidError, NotFoundError, UnauthenticatedError
from canvasbus.load.board import card
from canvasbus.load.history.auditor import Auditor
from canvasbus.load.history.verdict import Verdict
from canvasbus.load.history.witness import Witness
from canvasbus.load.messages import FOLLOWED_FROM, Report
from canvasbus.load.plan import RunPlan

_REQUESTS_AT_ONCE = 8
_NODES_PER_COMMIT = 5_000
_FOLLOW_SECONDS = 0.2


async def _for_each(docs: Iterable[str], work: Callable[[str], Awaitable[None]]) -> None:
    """A few at a time. The first failure ends them all."""
    waiting = iter(list(docs))

    async def take_turns() -> None:
        for doc in waiting:
            await work(doc)

    tasks = [asyncio.create_task(take_turns()) for _ in range(_REQUESTS_AT_ONCE)]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


class Documents:
    def __init__(self, plan: RunPlan, auditor: Auditor, token: str) -> None:
        self._plan, self._auditor, self._token = plan, auditor, token
        self.verdict = Verdict()
        #: Every document that may exist.
        self.open: set[str] = set()
        self._witnesses: dict[str, list[Witness]] = {}
        self._revisions: dict[str, int] = {}
        self._departures: Counter[tuple[int, int]] = Counter()
        self._abandoned: list[str] = []

    async def create(self) -> None:
        """Fails at once if a server is out of reach, or the token could not clean up afterwards."""
        plan = self._plan
        for url in plan.urls:
            await self._check_rights(url)
        await _for_each(map(plan.doc, range(plan.shape.rooms)), self._create)
        for url in plan.urls[1:]:
            async with HttpClient(url, token=self._token, timeout=plan.patience) as http:
                try:
                    await http.call("GET", doc_path(plan.doc(0), "/commits"), limit=1, commands="false")
                except NotFoundError:
                    raise InvalidError(f"{url} and {plan.urls[0]} do not share a store") from None

    async def _check_rights(self, url: str) -> None:
        async with HttpClient(url, token=self._token, timeout=self._plan.patience) as http:
            try:
                with suppress(NotFoundError):
                    await http.call("DELETE", doc_path(self._plan.doc(0)))
            except (ForbiddenError, UnauthenticatedError) as error:
                need = "a load test needs an admin token that covers load-*"
                raise type(error)(f"{url} refused the token ({error}); {need}") from None

    async def _create(self, doc: str) -> None:
        self.open.add(doc)
        await self._auditor.call("PUT", doc)
        nodes = self._plan.shape.nodes
        for start in range(0, nodes, _NODES_PER_COMMIT):
            indexes = range(start, min(nodes, start + _NODES_PER_COMMIT))
            commands = [{"type": "create", "node": card(index, nodes)} for index in indexes]
            await self._auditor.call("POST", doc, "/commits", {"actionId": f"seed-{start}", "commands": commands})

    def take(self, report: Report) -> None:
        for witness in report.witnesses:
            self._witnesses.setdefault(witness.doc, []).append(witness)
        for doc, revision in report.revisions.items():
            self._revisions[doc] = max(revision, self._revisions.get(doc, 0))
        for room, generation in report.retired:
            self._departures[room, generation] += 1
            if self._departures[room, generation] == self._plan.shape.seats_in(room):
                del self._departures[room, generation]
                self._abandoned.append(self._plan.doc(room, generation))

    async def follow(self, until: asyncio.Event) -> None:
        """Copy long logs before they are trimmed, and see off the documents that their clients have left."""
        while not until.is_set():
            for doc, revision in list(self._revisions.items()):
                # Documents that grow together must not all fall due together.
                allowance = FOLLOWED_FROM + zlib.crc32(doc.encode()) % (3 * FOLLOWED_FROM)
                if doc in self.open and revision - self._auditor.copied(doc) > allowance:
                    await self._auditor.copy_log(doc)
            while self._abandoned:
                await self._judge(doc := self._abandoned.pop())
                await self._remove(doc)
            await asyncio.sleep(_FOLLOW_SECONDS)

    async def final_revisions(self) -> dict[str, int]:
        revisions = {}

        async def read(doc: str) -> None:
            with suppress(NotFoundError):  # Judging reports it.
                revisions[doc] = await self._auditor.revision(doc)

        await _for_each(self.open, read)
        return revisions

    async def judge(self) -> None:
        await _for_each(self.open, self._judge)

    async def remove(self) -> None:
        await _for_each(self.open, self._remove)

    async def _judge(self, doc: str) -> None:
        self.verdict.merge(await self._auditor.judge(doc, self._witnesses.pop(doc, [])))

    async def _remove(self, doc: str) -> None:
        with suppress(NotFoundError):
            await self._auditor.call("DELETE", doc)
        self.open.discard(doc)
        self._revisions.pop(doc, None)
