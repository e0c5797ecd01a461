"""`Agent`: a planner at work on a live document."""

import asyncio
import logging
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from weakref import WeakKeyDictionary

from canvasbus.agent.context import AgentContext
from canvasbus.agent.planner import PlanFunction, PlannerPort, Reply, ask_planner
from canvasbus.agent.request import AgentCancelledError, Budget, Progress, Request
from canvasbus.agent.run import Run
from canvasbus.agent.spatial import SpatialIndex
from canvasbus.agent.tools import Tools
from canvasbus.client.document import LiveDocument
from canvasbus.core.commands import target_of
from canvasbus.core.errors import CanvasbusError, ForbiddenError, NotFoundError
from canvasbus.core.messages import OPEN_STATUSES, Task
from canvasbus.core.nodes import Bounds, overlaps
from canvasbus.core.policy import Policy
from canvasbus.core.submissions import Commit

logger = logging.getLogger("canvasbus.agent")
_MAX_DETAIL = 1_000
_SMALL_BOARD = 1_000
_indexes: WeakKeyDictionary[LiveDocument, SpatialIndex] = WeakKeyDictionary()


def _index_of(doc: LiveDocument) -> SpatialIndex:
    """One for each document, however many agents work on it."""
    if doc not in _indexes:
        index = _indexes[doc] = SpatialIndex(doc.confirmed)
        doc.on("commit", lambda commit: index.mark(map(target_of, commit.commands)))
        doc.on("reload", lambda gap: index.reset())
    return _indexes[doc]


class Agent:
    """`planner` is a PlannerPort, or a function like its `plan`. `policy` defaults to the server's.

    With `propose`, or a token that may only propose, each plan waits for a person to accept it.
    """

    def __init__(
        self,
        doc: LiveDocument,
        planner: PlannerPort | PlanFunction,
        *,
        propose: bool = False,
        budget: Budget | None = None,
        policy: Policy | None = None,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> None:
        self._doc, self._planner = doc, planner
        self._propose, self._budget, self._policy = propose, budget or Budget(), policy
        self._on_progress = on_progress or (lambda progress: None)
        self._runs: set[Run] = set()
        self._indexing: asyncio.Task[None] | None = None
        self._turns = asyncio.Semaphore(self._budget.concurrency)

    async def run(
        self,
        prompt: str,
        *,
        selected: Iterable[str] = (),
        region: Bounds | None = None,
        recent: Iterable[str] = (),
        strict: bool = False,
        supersede: bool = False,
    ) -> Commit | None:
        """Plan until a plan commits, and return its commit; or None if the planner finds nothing to do.

        With a selection or a region, the planner sees just that area and only changes there conflict.
        With neither, or with `strict`, any commit does. `supersede` first calls off this agent's other runs.

        Raises:
            AgentCancelledError: Cancelled or superseded, or a person rejected the proposal.
            ProviderError: The planner failed or ran out of time.
            InvalidError, PolicyError: A second reply was malformed or against a gate.
            RevisionConflictError: The area kept changing until the budget was spent.
            StorageError: The plan is submitted and not saved yet. It alone may still change the document.
            CanvasbusError: Whatever else the server answered, such as ForbiddenError.
        """
        if supersede:
            for older in self._runs:
                older.stop("superseded")
        chosen = (selected,) if isinstance(selected, str) else tuple(selected)
        run = self._start(Request(prompt, chosen, region, self._on_progress, tuple(recent), strict))
        try:
            return await run.finish()
        finally:
            self._runs.discard(run)

    def cancel(self) -> None:
        """Call off every run. One whose plan is already submitted still returns its verdict."""
        for run in self._runs:
            run.stop("cancelled")

    async def serve(self) -> None:
        """Take people's tasks until cancelled, or until the document closes."""
        doc = self._doc
        if doc.me["role"] != "agent":
            raise ForbiddenError(f"taking tasks needs a token with the agent role, not {doc.me['role']}")
        taken: dict[str, tuple[Task, Run, asyncio.Task[None]]] = {}

        def on_task(task: Task) -> None:
            if task["id"] in taken and task["status"] not in OPEN_STATUSES:
                taken[task["id"]][1].stop("cancelled")
            elif task["id"] not in taken and task["status"] == "queued" and task["agent"] == doc.me["id"]:
                for older, run, _ in taken.values():
                    if _supersedes(task, older):
                        run.stop("superseded")
                run = self._start(self._request_for(task))
                worker = asyncio.create_task(self._work(task["id"], run))
                worker.add_done_callback(lambda _: taken.pop(task["id"]))
                taken[task["id"]] = task, run, worker

        stop_listening = doc.on("task", on_task)
        doc.set_presence({"acceptsTasks": True})
        try:
            await doc.wait_closed()
        finally:
            stop_listening()
            for task, _, worker in taken.values():
                worker.cancel()
                doc.desk.report(task["id"], "failed", detail="The agent stopped")
            with suppress(CanvasbusError):
                doc.set_presence({})

    async def _think(self, prompt: str, context: AgentContext, tools: Tools) -> Reply:
        # One scan is quicker than building an index, so it is built for next time while the planner thinks.
        is_worth_indexing = context.region is not None and context.total_node_count > _SMALL_BOARD
        if is_worth_indexing and (self._indexing is None or self._indexing.done()):
            self._indexing = asyncio.create_task(_index_of(self._doc).prepare())
        async with self._turns:
            return await ask_planner(self._planner, prompt, context, tools)

    def _start(self, request: Request) -> Run:
        doc = self._doc
        propose = self._propose or doc.me["proposeOnly"]
        run = Run(doc, self._think, request, self._budget, self._policy or doc.policy, _index_of(doc), propose=propose)
        self._runs.add(run)
        return run

    def _request_for(self, task: Task) -> Request:
        def report(progress: Progress) -> None:
            self._doc.desk.report(task["id"], progress.status, detail=progress.detail, area=progress.area)
            self._on_progress(progress)

        selected = tuple(task.get("selectedIds", ()))
        return Request(task["prompt"], selected, task.get("region"), report, task_id=task["id"])

    async def _work(self, task_id: str, run: Run) -> None:
        report = self._doc.desk.report
        try:
            commit = await run.finish()
        except AgentCancelledError as error:
            report(task_id, "cancelled", detail=_sentence(error.message))
        except Exception as error:
            _log_failure(error)
            detail = str(error) if isinstance(error, CanvasbusError) else "the agent failed"
            report(task_id, "failed", detail=_sentence(detail))
        else:
            detail = str(commit.label) if commit else "There was nothing to change"
            report(task_id, "done", detail=detail, revision=commit.revision if commit else None)
        finally:
            self._runs.discard(run)


async def wait_for_agent(doc: LiveDocument, user: str | None = None, *, timeout: float = 30) -> None:
    """Return once an agent, or the one of this user, takes tasks on the document. Raises NotFoundError."""
    news = asyncio.Event()
    stop_listening = doc.on("presence", lambda peers: news.set())
    try:
        async with asyncio.timeout(timeout):
            while not any(
                peer["role"] == "agent" and user in (None, peer["user"]) and peer.get("state", {}).get("acceptsTasks")
                for peer in doc.peers.values()
            ):
                news.clear()
                await news.wait()
    except TimeoutError:
        raise NotFoundError(f"no agent offered to take tasks within {timeout:g} s") from None
    finally:
        stop_listening()


def _supersedes(newer: Task, older: Task) -> bool:
    """Whether one person has asked again about the same place."""
    if newer["requester"] != older["requester"]:
        return False
    if newer.get("selectedIds") or older.get("selectedIds"):
        return not set(newer.get("selectedIds", ())).isdisjoint(older.get("selectedIds", ()))
    if "region" in newer and "region" in older:
        return overlaps(newer["region"], older["region"])
    return "region" not in newer and "region" not in older


def _sentence(text: str) -> str:
    """Only a leading article gets a capital: other messages may start with a user or a path."""
    return ("T" + text[1:] if text.startswith("the ") else text)[:_MAX_DETAIL]


def _log_failure(error: Exception) -> None:
    """A planner's bug gets its traceback, without the message, which may hold a prompt or a key."""
    bug = error.__cause__ if isinstance(error, CanvasbusError) else error
    if bug is not None:
        logger.error("a task failed with %s\n%s", type(bug).__name__, "".join(traceback.format_tb(bug.__traceback__)))
