"""People and a planner on each document, as ordinary SDK clients."""

import asyncio
import time
from collections import deque
from contextlib import suppress

from canvasbus.core.errors import CanvasbusError
from tests.support.clients import create, delete, move, paint

_SHARED_NODES = 12


class Workload:
    def __init__(self, random, burst):
        self._random, self._burst = random, burst
        self.acknowledged = 0
        self.is_running = True
        self._last_acknowledged = {}

    async def await_progress(self, patience):
        """Wait until every editor has had an edit acknowledged since this was called."""
        called = time.monotonic()
        await asyncio.sleep(0.02)
        while stuck := [doc for doc, at in self._last_acknowledged.items() if at < called]:
            if time.monotonic() > called + patience:
                raise TimeoutError(", ".join(f"{doc.me['user']} of {doc.id} is {doc.status}" for doc in stuck))
            await asyncio.sleep(0.02)

    async def edit(self, doc):
        """Keeps two bursts in flight. Most edits could land twice unnoticed by the server's other checks."""
        bursts = deque()
        self._last_acknowledged[doc] = 0
        while self.is_running:
            bursts.append([self._one_edit(doc) for _ in range(self._random.randint(1, self._burst))])
            if len(bursts) > 1:
                verdicts = await asyncio.gather(*bursts.popleft(), return_exceptions=True)
                if landed := sum(not isinstance(verdict, Exception) for verdict in verdicts):
                    self.acknowledged += landed
                    self._last_acknowledged[doc] = time.monotonic()
                    self._retry_one(doc, verdicts)
            await asyncio.sleep(self._random.uniform(0, 0.03))

    def _retry_one(self, doc, verdicts):
        """As a program would that had restarted, and did not know whether its edit was saved."""
        commit = self._random.choice(verdicts)
        if self._random.random() < 0.1 and not isinstance(commit, Exception) and commit.undoes is None:
            doc.submit(commit.commands, action_id=commit.action_id).add_done_callback(asyncio.Future.exception)

    def _one_edit(self, doc):
        node, roll = self._some_node(), self._random.random()
        if node not in doc.nodes:
            return doc.submit([create(node)])
        if roll < 0.002:
            return doc.undo(partial=True)
        if roll < 0.02:
            return doc.submit([delete(node)])
        if roll < 0.2:
            return doc.submit([paint(node, fill=roll), move(node, 0, roll)])
        return doc.submit([move(node, int(roll * 1_000))])

    async def plan(self, doc):
        """Slow plans: strict ones, ones about nodes that people are moving, and ones about a node left alone."""
        while self.is_running:
            node = self._random.choice([self._some_node(), "the-planner's-own"])
            revision, step = (
                doc.revision,
                paint(node, plan=doc.revision) if node in doc.confirmed else create(node, -500, -500),
            )
            await asyncio.sleep(self._random.uniform(0, 0.1))
            with suppress(CanvasbusError):
                scope = self._random.choice([None, {"nodes": [node]}, {"nodes": [node]}])
                await doc.submit([step], expected_revision=revision, scope=scope)

    def _some_node(self):
        return f"n{self._random.randrange(_SHARED_NODES)}"
