"""A document's submissions, put to its CommandBus one at a time and answered once the batch is stored."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Protocol

from canvasbus.core.bus import AlreadyCommitted, CommandBus
from canvasbus.core.commands import Effects
from canvasbus.core.errors import CanvasbusError, ForbiddenError
from canvasbus.core.log import Batch, NeedsRecall
from canvasbus.core.receipts import receipt_key
from canvasbus.core.rights import Principal
from canvasbus.core.staging import Draft
from canvasbus.core.submissions import AnySubmission
from canvasbus_server.hub.resends import Resends
from canvasbus_server.hub.services import Services

logger = logging.getLogger("canvasbus.hub")
#: A sender that learns of its commit from the broadcast is given only the revision, in place of the draft.
Verdict = Draft | int | AlreadyCommitted | CanvasbusError

# One busy document gets this much of a group; the rest waits for the next.
_MAX_BATCH_BYTES = 256 * 1024


class Sender(Protocol):
    principal: Principal
    #: The server has cut this sender off. What it still has queued is dropped, so a resend keeps its order.
    is_cut_off: bool
    hears_broadcast: bool
    resends: Resends | None

    def answer(self, request: "Request", verdict: Verdict) -> None: ...


class Request:
    __slots__ = ("approved", "is_dry_run", "passed_over", "requester", "sender", "size", "submission", "verdict")
    verdict: Verdict

    def __init__(self, submission: AnySubmission, sender: Sender, size: int) -> None:
        self.submission, self.sender, self.size = submission, sender, size
        self.requester: Principal | None = None
        self.is_dry_run = False
        #: The effects that the host's hook allowed, or why the wait for it or for the log failed.
        self.approved: Effects | CanvasbusError | None = None
        #: An earlier refusal, which stands if this receipt, of a later edit in the same batch, turns up.
        self.passed_over: tuple[CanvasbusError, bytes] | None = None


class Caller:
    """A sender with one request, that awaits its verdict: an HTTP route, a tool or host code."""

    is_cut_off = hears_broadcast = False
    resends: Resends | None = None

    def __init__(self, principal: Principal) -> None:
        self.principal = principal
        self.verdict: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()

    def answer(self, request: Request, verdict: Verdict) -> None:
        if not self.verdict.done():
            self.verdict.set_result(verdict)


class _NeedsApproval(Exception):
    def __init__(self, principals: list[Principal], effects: Effects) -> None:
        self.principals, self.effects = principals, effects


def _in_turns(backlog: list[Request]) -> list[Request]:
    """Let senders take turns by bytes, each in its own order, so that a person need not wait behind a flood."""
    queued: Counter[Sender] = Counter()

    def place(request: Request) -> int:
        queued[request.sender] += request.size
        return queued[request.sender]

    return sorted(backlog, key=place)


class Sequencer:
    """A request that must wait, for the host's hook or for old commits, steps aside with whatever its
    sender has queued behind it. Everyone else goes on."""

    def __init__(
        self,
        doc: str,
        bus: CommandBus,
        services: Services,
        *,
        recall: Callable[[int], Awaitable[None]],
        requester_of: Callable[[str, Principal], Principal | None],
        wake: Callable[[], None],
    ) -> None:
        self._doc, self._bus, self._services = doc, bus, services
        self._recall, self._requester_of, self._wake = recall, requester_of, wake
        self.waiting: list[Request] = []
        self.staged: list[Request] = []
        self._was_full = False
        self.aside: dict[Sender, list[Request]] = {}

    def stage(self, now: float) -> None:
        waiting, room_left = _in_turns(self.waiting) if self._was_full else self.waiting, _MAX_BATCH_BYTES
        self.waiting = []
        for at, request in enumerate(waiting):
            if room_left <= 0:
                self.waiting = waiting[at:]
                break
            if request.sender.is_cut_off:
                continue
            if self.aside and request.sender in self.aside:
                self.aside[request.sender].append(request)
                continue
            try:
                request.verdict = self._judge(request, now)
            except (AlreadyCommitted, CanvasbusError) as verdict:
                request.verdict = verdict.with_traceback(None)
            except NeedsRecall as need:
                self._step_aside(request, self._recall(need.after))
                continue
            except _NeedsApproval as need:
                self._step_aside(request, self._approve(request, need.principals, need.effects))
                continue
            except Exception:
                logger.exception("a submission to %r could not be checked", self._doc)
                request.verdict = CanvasbusError("the server could not check this submission")
            self.staged.append(request)
            room_left -= request.size
        self._was_full = room_left <= _MAX_BATCH_BYTES // 2

    def _judge(self, request: Request, now: float) -> Draft | int:
        services, submission, principal = self._services, request.submission, request.sender.principal
        services.auth.check_still_valid(principal, now)
        requester = request.requester
        if "taskId" in submission:
            requester = self._requester_of(submission["taskId"], principal)  # type: ignore[typeddict-item]
        if requester is not None and services.revocations.covers(requester):
            raise ForbiddenError(f"the access of {requester.user!r}, who asked for this, was revoked")
        if isinstance(request.approved, CanvasbusError):
            raise request.approved
        draft = self._bus.prepare(submission, principal, int(now * 1000), requester)
        if request.passed_over and self._bus.document.receipts.find(request.passed_over[1]):
            raise request.passed_over[0]
        if "sentAt" in submission and request.sender.resends and "expectedRevision" not in submission:
            request.sender.resends.check_not_overtaken(draft[2], submission["sentAt"], self._bus.document)
        # If the nodes changed while the hook was thinking, it is asked again.
        if services.hooks.authorizes and request.approved != draft[1]:
            raise _NeedsApproval([principal, requester] if requester else [principal], draft[1])
        if not request.is_dry_run:
            self._bus.staging.add(draft)
        if not request.sender.hears_broadcast:
            return draft
        # Memory that is freed while it is still in the processor's cache serves the next room at no cost.
        submission.pop("commands", None)  # type: ignore[typeddict-item, misc]
        return self._bus.staging.revision

    def answer(self, failure: CanvasbusError | None = None) -> None:
        """Give each staged request its verdict, or `failure` if the verdicts cannot be relied on."""
        staged, self.staged = self.staged, []
        for request in staged:
            verdict = failure or request.verdict
            if isinstance(verdict, CanvasbusError):
                action_id = request.submission["actionId"]
                self._services.record_refusal(self._doc, request.sender.principal, verdict, action_id)
            request.sender.answer(request, verdict)

    def requeue(self, batch: Batch | None) -> None:
        """The head had moved, so the staged requests are judged again once this node has caught up.

        What moved it may be this very batch, if the store's first answer was lost.
        """
        commands_at = {commit["revision"]: commit["commands"] for commit, _, _ in batch.entries()} if batch else {}
        last_accepted: dict[Sender, bytes] = {}
        for request in reversed(self.staged):
            sender, submission, verdict = request.sender, request.submission, request.verdict
            if isinstance(verdict, int):
                last_accepted.setdefault(sender, receipt_key(sender.principal.user, submission["actionId"]))
                if submission["type"] == "submit":
                    submission["commands"] = commands_at[verdict]
            elif isinstance(verdict, CanvasbusError) and sender in last_accepted:
                request.passed_over = verdict, last_accepted[sender]
            self.aside.get(sender, self.waiting).insert(0, request)
        self.staged = []

    def fail_all(self, failure: CanvasbusError) -> None:
        self.staged += [*(request for lane in self.aside.values() for request in lane), *self.waiting]
        self.waiting, self.aside = [], {}
        self.answer(failure)

    async def _approve(self, request: Request, principals: list[Principal], effects: Effects) -> None:
        for principal in principals:
            await self._services.hooks.authorize(principal, self._doc, effects)
        request.approved = effects

    def _step_aside(self, request: Request, wait: Awaitable[None]) -> None:
        self.aside[request.sender] = [request]
        self._services.spawn(self._return_after(request, wait))

    async def _return_after(self, request: Request, wait: Awaitable[None]) -> None:
        try:
            await wait
        except CanvasbusError as error:
            request.approved = error
        self.waiting[:0] = self.aside.pop(request.sender, ())
        self._wake()
