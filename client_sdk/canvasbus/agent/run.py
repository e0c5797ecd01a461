"""One request from start to end: build the context, watch, plan, submit, and plan again if need be."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any, Literal, TypeVar

from canvasbus.agent.context import AgentContext, build_agent_context
from canvasbus.agent.feedback import conflict_feedback, conflict_for_people, reply_feedback
from canvasbus.agent.planner import Plan, Reply
from canvasbus.agent.replies import check_plan_against, read_plan
from canvasbus.agent.request import AgentCancelledError, Budget, Progress, Request, Stage
from canvasbus.agent.review import await_review
from canvasbus.agent.spatial import SpatialIndex
from canvasbus.agent.tools import Tools
from canvasbus.client.document import LiveDocument
from canvasbus.client.editing import given
from canvasbus.core.errors import (
    CanvasbusError,
    DisconnectedError,
    InvalidError,
    PolicyError,
    ProviderError,
    RevisionConflictError,
    StorageError,
)
from canvasbus.core.nodes import Node
from canvasbus.core.policy import Policy
from canvasbus.core.submissions import Commit, Scope

T = TypeVar("T")
_LEAST_WAIT_FOR_VERDICT = 5.0
_LONGEST_WAIT_FOR_QUIET = 10  # As a multiple of `quiet_seconds`. Some areas never go quiet.


class Run:
    def __init__(
        self,
        doc: LiveDocument,
        think: Callable[[str, AgentContext, Tools], Awaitable[Reply]],
        request: Request,
        budget: Budget,
        policy: Policy,
        index: SpatialIndex,
        *,
        propose: bool,
    ) -> None:
        self._request = request
        self._doc, self._think, self._budget, self._index = doc, think, budget, index
        self._policy, self._propose = policy, propose
        self._stopped: asyncio.Future[AgentCancelledError] = asyncio.get_running_loop().create_future()
        self._deadline = 0.0
        self._conflict: RevisionConflictError | None = None

    def stop(self, reason: Literal["cancelled", "superseded"]) -> None:
        """A plan that is already submitted still gets its verdict."""
        if not self._stopped.done():
            self._stopped.set_result(AgentCancelledError(f"the request was {reason}", reason=reason))

    async def finish(self) -> Commit | None:
        self._deadline = time.monotonic() + self._budget.seconds
        conflicts, may_retry_reply = 0, True
        feedback = detail = None
        while True:
            await self._race(self._doc.wait_until_live())
            context = replace(self._context(), feedback=feedback)
            self._tell("replanning" if feedback else "thinking", context, detail)
            try:
                return await self._attempt(context)
            except RevisionConflictError as conflict:
                conflicts += 1
                if conflicts >= self._budget.attempts or self._seconds_left <= 0:
                    raise
                self._conflict = conflict
                feedback = conflict_feedback(conflict, self._policy)
                detail = conflict_for_people(conflict, self._doc)
                self._tell("replanning", context, detail, conflict)
                await self._race(self._wait_for_quiet(conflict.revision, self._scope_of(context)))
            except (InvalidError, PolicyError) as error:
                if not may_retry_reply:
                    raise
                may_retry_reply = False
                feedback, detail = reply_feedback(error), f"Its plan was refused: {error}"
                self._tell("replanning", context, detail, error)

    @property
    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _context(self) -> AgentContext:
        request, budget = self._request, self._budget
        return build_agent_context(
            self._doc.confirmed,
            self._doc.revision,
            selected_ids=request.selected,
            recent_ids=request.recent,
            region=request.region,
            area_only=request.has_area,
            maximum_nodes=budget.maximum_nodes,
            maximum_bytes=budget.maximum_bytes,
            policy=self._policy,
            index=self._index,
        )

    def _scope_of(self, context: AgentContext) -> Scope | None:
        return context.scope if self._request.has_area and not self._request.strict else None

    async def _attempt(self, context: AgentContext) -> Commit | None:
        doc, scope = self._doc, self._scope_of(context)
        snapshot = doc.confirmed.copy()  # type: ignore[attr-defined]
        with doc.watch(context.revision, scope) as notice:
            # The planner gets copies, so that it cannot narrow the scope that is submitted.
            shown = replace(context, scope=deepcopy(context.scope), region=deepcopy(context.region))
            thinking = self._think(self._request.prompt, shown, Tools(self._policy))
            plan = self._checked(await self._race(thinking, notice), snapshot)
            if plan is None:
                return None
            action_id, task_id = doc.new_action_id(), self._request.task_id
            if not self._propose:
                bound: dict[str, Any] = {"expected_revision": context.revision, "scope": scope, "task_id": task_id}
                verdict = doc.submit(plan.commands, label=plan.label, action_id=action_id, **bound)
                return await self._await_verdict(verdict, action_id)
        bound = given(actionId=action_id, expectedRevision=context.revision, scope=scope, taskId=task_id)
        seconds_left = self._seconds_left
        try:
            return await await_review(
                doc, plan.to_wire() | bound, self._stopped, lambda: self._tell("proposed", context, plan.label)
            )
        finally:
            self._deadline = time.monotonic() + seconds_left

    def _checked(self, reply: Reply, snapshot: Mapping[str, Node]) -> Plan | None:
        if reply is None or (isinstance(reply, Plan) and not reply.commands):
            return None
        plan = reply if isinstance(reply, Plan) else read_plan(reply, policy=self._policy)
        return check_plan_against(plan, snapshot, policy=self._policy, author=self._doc.me["user"])

    async def _await_verdict(self, verdict: "asyncio.Future[Commit]", action_id: str) -> Commit:
        try:
            return await asyncio.wait_for(verdict, max(self._seconds_left, _LEAST_WAIT_FOR_VERDICT))
        except TimeoutError:
            message = "the plan is not saved yet; it is resent, and checked again, while the document stays open"
            raise StorageError(message, actionId=action_id) from None

    async def _wait_for_quiet(self, revision: int, scope: Scope | None) -> None:
        """The jitter keeps two agents that clashed from starting again together."""
        quiet = self._budget.quiet_seconds
        await self._doc.wait_for_revision(revision)
        with suppress(TimeoutError):
            async with asyncio.timeout(quiet * _LONGEST_WAIT_FOR_QUIET):
                while True:
                    with self._doc.watch(self._doc.revision, scope) as notice:
                        conflict = await asyncio.wait_for(notice, quiet * random.uniform(0.5, 1.5))
                    await self._doc.wait_for_revision(conflict.revision)

    async def _race(self, work: Awaitable[T], notice: "asyncio.Future[RevisionConflictError] | None" = None) -> T:
        """The result of `work`, unless the run is stopped, its plan is doomed or its time is up."""
        task = asyncio.ensure_future(work)
        interruptions: list[asyncio.Future[Any]] = [self._stopped] if notice is None else [self._stopped, notice]
        try:
            await asyncio.wait([task, *interruptions], timeout=self._seconds_left, return_when=asyncio.FIRST_COMPLETED)
            for interruption in interruptions:
                if interruption.done():
                    raise interruption.result()
            if task.cancelled():
                raise ProviderError("the planner's call was cancelled by something other than the agent")
            if task.done():
                return task.result()
            if self._doc.status != "live":
                raise DisconnectedError(f"the connection was down when the {self._budget.seconds:g} s ran out")
            raise self._conflict or ProviderError(f"the planner gave no plan within {self._budget.seconds:g} s")
        finally:
            task.cancel()
            task.add_done_callback(lambda done: done.cancelled() or done.exception())

    def _tell(
        self, status: Stage, context: AgentContext, detail: str | None, setback: CanvasbusError | None = None
    ) -> None:
        self._request.on_progress(Progress(status, context.revision, context.region, detail, setback))
