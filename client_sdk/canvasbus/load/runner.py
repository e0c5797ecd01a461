"""One run from start to end."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

import anyio

from canvasbus.core.errors import CanvasbusError
from canvasbus.core.rights import Role
from canvasbus.load.documents import Documents
from canvasbus.load.fleet import Fleet
from canvasbus.load.history.auditor import Auditor
from canvasbus.load.messages import Assignment, Phase, Settle, Window
from canvasbus.load.plan import RunPlan
from canvasbus.load.result import Result
from canvasbus.load.samples import Samples
from canvasbus.load.scenarios import find_scenario
from canvasbus.load.summary import summarize
from canvasbus.load.vitals import Vitals, watch_vitals

#: A token for this user and role that covers this pattern of documents.
Tokens = Callable[[str, Role, str], str]
_LEAD_SECONDS = 0.1  # For the start time to reach every process.
_VITALS_SECONDS = 0.5
_HURRIED_CLEANUP_SECONDS = 3


class Status(NamedTuple):
    """For a progress display."""

    activity: str
    done: float = 0
    total: float | None = None
    samples: Samples | None = None


class Interruption:
    """The first ends the measured time early. The second also gives up checking. Both still give a result."""

    def __init__(self) -> None:
        self.count = 0
        self.scope: anyio.CancelScope | None = None
        self.is_measuring = False

    def __call__(self) -> None:
        self.count += 1
        if self.scope and (self.count > 1 or not self.is_measuring):
            self.scope.cancel()


async def run(
    plan: RunPlan, tokens: Tokens, show: Callable[[Status], None], interruption: Interruption
) -> Result | None:
    """None if it was interrupted before anything was measured."""
    if interruption.count:
        return None
    token = tokens("load-admin", "admin", f"{plan.prefix}-*")
    async with Auditor(plan.urls, token, plan.patience) as auditor:
        return await _Run(plan, tokens, token, auditor, show, interruption).run()


class _Run:
    def __init__(
        self,
        plan: RunPlan,
        tokens: Tokens,
        token: str,
        auditor: Auditor,
        show: Callable[[Status], None],
        interruption: Interruption,
    ) -> None:
        self._plan, self._token, self._show, self._interruption = plan, token, show, interruption
        self._documents, self._samples = Documents(plan, auditor, token), Samples()
        self._fleet = Fleet(_assignments(plan, tokens), self._documents, self._samples)
        self._window = Window(math.inf, math.inf)
        self._vitals: list[Vitals] = []
        self._connections = 0
        self._is_checked = False

    async def run(self) -> Result | None:
        interruption = self._interruption
        interruption.scope = scope = anyio.CancelScope()
        try:
            async with self._fleet:
                with scope:
                    await self._prepare()
                    await self._drive()
        finally:
            interruption.is_measuring = False
            await self._clean_up()
        start, end = self._window.start, min(self._window.end, monotonic())
        if end <= start:
            return None
        verdict = self._documents.verdict
        if not self._is_checked and verdict.ok:
            verdict.fault("unchecked", "the check was interrupted")
        usage = [report.usage for report in self._fleet.reports]
        result = summarize(self._plan, Window(start, end), self._samples, usage, self._vitals, verdict)
        result.connections, result.interrupted = self._connections, interruption.count > 0
        return result

    async def _prepare(self) -> None:
        fleet, clients = self._fleet, self._plan.shape.clients
        self._show(Status("making documents"))
        await self._documents.create()
        await fleet.start()
        await self._reach(Phase.READY, lambda: Status("connecting", fleet.connections, clients))

    async def _drive(self) -> None:
        plan, is_quiet = self._plan, asyncio.Event()
        start = monotonic() + _LEAD_SECONDS + plan.warmup
        self._set_window(start, start + plan.shape.seconds)
        step = max(_VITALS_SECONDS, plan.slot_seconds)
        watching = asyncio.create_task(watch_vitals(plan.urls, self._token, start, step, self._vitals))
        following = asyncio.create_task(self._follow(is_quiet))
        try:
            await self._measure()
            watching.cancel()
            await self._reach(Phase.QUIET, lambda: Status("waiting for verdicts"))
            is_quiet.set()
            await following
            await self._check()
        finally:
            watching.cancel()
            following.cancel()
            await asyncio.wait([watching, following])

    async def _measure(self) -> None:
        interruption, (start, end) = self._interruption, self._window

        def show() -> None:
            self._connections = max(self._connections, self._fleet.connections)
            elapsed = monotonic() - start
            activity = "running" if elapsed > 0 else "warming up"
            self._show(Status(activity, max(0, elapsed), end - start, self._samples))

        interruption.is_measuring = True
        await self._fleet.wait(lambda: interruption.count > 0 or monotonic() >= end, show)
        self._set_window(start, min(end, monotonic()))

    async def _follow(self, until: asyncio.Event) -> None:
        while not until.is_set():
            with suppress(CanvasbusError):  # What is trimmed while the server is away shows as unchecked.
                await self._documents.follow(until)
            await asyncio.sleep(_LEAD_SECONDS)

    async def _check(self) -> None:
        documents = self._documents
        try:
            self._fleet.tell(Settle(await documents.final_revisions()))
        except CanvasbusError as error:
            documents.verdict.fault("unchecked", f"the server was gone at the end: {error}")
            return
        await self._reach(Phase.DONE, lambda: Status("letting clients catch up"))
        self._show(Status("checking the history"))
        await documents.judge()
        self._is_checked = True

    async def _clean_up(self) -> None:
        self._show(Status("removing documents"))
        with anyio.move_on_after(
            None if self._is_checked else _HURRIED_CLEANUP_SECONDS + len(self._documents.open) / 50
        ):
            with suppress(CanvasbusError):
                await self._documents.remove()
        if left := len(self._documents.open):
            self._samples.errors["cleanup"] += left
            self._samples.first_errors["cleanup"] = f"documents named {self._plan.prefix}-* could not be removed"

    async def _reach(self, phase: Phase, status: Callable[[], Status]) -> None:
        await self._fleet.wait(lambda: self._fleet.has_reached(phase), lambda: self._show(status()))

    def _set_window(self, start: float, end: float) -> None:
        self._window = Window(start, end)
        self._fleet.tell(self._window)


def _assignments(plan: RunPlan, tokens: Tokens) -> list[Assignment]:
    shape, scenario = plan.shape, find_scenario(plan.scenario)
    groups: dict[tuple[int, bool], dict[int, str]] = {}
    for number, share in enumerate(plan.shares()):
        for index in share:
            writes = shape.writes(index % shape.seats)
            token = tokens(f"load-{index}", "editor" if writes else scenario.others, f"{plan.prefix}-*")
            groups.setdefault((number, scenario.apart and not writes), {})[index] = token
    return [Assignment(plan, group, is_apart) for (_, is_apart), group in groups.items()]
