"""What every room and session on one node shares."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

from canvasbus.core.errors import CanvasbusError, RateLimitedError
from canvasbus.core.policy import Policy
from canvasbus.core.rights import Principal
from canvasbus_server.audit import Audit
from canvasbus_server.auth import Authenticator
from canvasbus_server.hooks import Hooks
from canvasbus_server.metrics import Metrics
from canvasbus_server.revocations import Revocations
from canvasbus_server.settings import Settings
from canvasbus_server.store.contract import Store

logger = logging.getLogger("canvasbus.hub")


class Services:
    def __init__(self, settings: Settings, policy: Policy, hooks: Hooks, store: Store) -> None:
        self.settings, self.policy, self.hooks, self.store = settings, policy, hooks, store
        self.wire_policy = policy.to_wire()
        self.metrics = Metrics()
        self.audit = Audit(settings.audit_log)
        self.revocations = Revocations(store)
        self.auth = Authenticator(settings, hooks, self.revocations)
        #: Held for each chunk of a snapshot, so that a crowd of joiners leaves time for live edits.
        self.bulk_turn = asyncio.Semaphore(1)
        self._tasks: set[asyncio.Task[Any]] = set()

    def record_refusal(
        self,
        doc: str | None,
        principal: Principal | None,
        error: CanvasbusError,
        action_id: str | None = None,
    ) -> None:
        """An error that passes several layers on its way out is recorded by the first."""
        if error.is_recorded:
            return
        error.is_recorded = True
        self.metrics.rejections.labels(error.code).inc()
        # A flood is counted, but not written out line by line.
        if not isinstance(error, RateLimitedError):
            self.audit.record(
                "refusal", doc, principal.user if principal else None, code=error.code, actionId=action_id
            )

    def spawn(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        """Run work that belongs to the node, so that no caller's disconnect can cancel it."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    async def cancel_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _forget(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logger.error("a background task failed", exc_info=error)
