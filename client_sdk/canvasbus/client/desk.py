"""Tasks for agents and proposals from them, as a client sees them: `doc.desk`."""

import asyncio
import secrets
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

import anyio

from canvasbus.client.editing import given
from canvasbus.client.events import Listeners
from canvasbus.core.errors import CanvasbusError, DisconnectedError, NotFoundError, error_from_wire
from canvasbus.core.messages import OPEN_STATUSES, Message, Proposal, Task
from canvasbus.core.nodes import Bounds

_ANSWER_SECONDS = 10
_REANNOUNCE_SECONDS = 3
_FINISHED_KEPT = 256
_ENDED_BY_LOSS = {
    "task": {"status": "failed", "detail": "The connection was lost."},
    "proposal": {"status": "withdrawn"},
}


class Desk:
    def __init__(self, send: Callable[[Message], None], listeners: Listeners) -> None:
        self._send, self._listeners = send, listeners
        self._records: dict[str, tuple[Any, Any]] = {}
        self._waiters: dict[str, list[tuple[asyncio.Future[Any], bool]]] = {}
        self._unconfirmed: set[str] = set()
        self._sweep: asyncio.TimerHandle | None = None

    @property
    def tasks(self) -> dict[str, Task]:
        """The open ones."""
        return self._open("task")

    @property
    def proposals(self) -> dict[str, Proposal]:
        """The open ones."""
        return self._open("proposal")

    async def assign(
        self,
        prompt: str,
        *,
        selected: Iterable[str] = (),
        region: Bounds | None = None,
        agent: str | None = None,
    ) -> Task:
        """Give a task to an agent, named by user or peer id, or to the first that takes tasks."""
        fields = given(selectedIds=list(selected) or None, region=region, agent=agent)
        return cast(Task, await self._ask({"type": "assign", "id": _new_id(), "prompt": prompt, **fields}))

    async def cancel(self, task_id: str) -> Task:
        return cast(Task, await self._ask({"type": "cancel", "id": task_id}))

    async def accept(self, proposal_id: str) -> Proposal:
        """Raises what the plan's second check raised, such as RevisionConflictError."""
        proposal = cast(Proposal, await self._ask({"type": "accept", "id": proposal_id}))
        if "error" in proposal:
            raise error_from_wire(proposal["error"])
        if proposal["status"] != "accepted":
            raise NotFoundError(f"the proposal was {proposal['status']} first")
        return proposal

    async def reject(self, proposal_id: str) -> Proposal:
        return cast(Proposal, await self._ask({"type": "reject", "id": proposal_id}))

    async def propose(self, submission: Mapping[str, Any]) -> Proposal:
        """For agents. Raises what committing it now would raise."""
        return cast(Proposal, await self._ask({"type": "propose", "id": _new_id(), "submission": submission}))

    def withdraw(self, proposal_id: str) -> None:
        if proposal_id in self.proposals:
            self._send({"type": "withdraw", "id": proposal_id})

    def report(
        self,
        task_id: str,
        status: str,
        *,
        detail: str | None = None,
        area: Bounds | None = None,
        revision: int | None = None,
    ) -> None:
        """For agents. Does nothing once the task is over."""
        if task_id in self.tasks:
            fields = given(detail=detail, area=area, revision=revision)
            self._send({"type": "report", "id": task_id, "status": status, **fields})

    async def outcome(self, item_id: str) -> Any:
        """Wait for a task or a proposal to end, and return it."""
        if item_id not in self._records:
            raise NotFoundError(f"there is no task or proposal {item_id!r}")
        record = self._records[item_id][1]
        while record["status"] in OPEN_STATUSES:
            await self._next_news(item_id)
            record = self._records[item_id][1]
        return record

    async def _ask(self, message: Message) -> Any:
        self._send(message)
        with anyio.move_on_after(_ANSWER_SECONDS):
            news = await self._next_news(message["id"], skips_progress=message["type"] == "cancel")
            if isinstance(news, CanvasbusError):
                raise news
            return news
        raise DisconnectedError(f"no answer to {message['type']} came within {_ANSWER_SECONDS} s")

    def _next_news(self, item_id: str, *, skips_progress: bool = False) -> "asyncio.Future[Any]":
        news = asyncio.get_running_loop().create_future()
        self._waiters.setdefault(item_id, []).append((news, skips_progress))
        return news

    def _open(self, kind: str) -> dict[str, Any]:
        records = self._records.items()
        return {key: record for key, (its, record) in records if its == kind and record["status"] in OPEN_STATUSES}

    def tell_waiters(self, item_id: str, news: Any) -> None:
        is_progress = not isinstance(news, CanvasbusError) and news["status"] in OPEN_STATUSES
        for waiter, skips_progress in self._waiters.pop(item_id, ()):
            if is_progress and skips_progress:
                self._waiters.setdefault(item_id, []).append((waiter, True))
            elif not waiter.done():
                waiter.set_result(news)

    def on_record(self, kind: Any, record: Any) -> None:
        self._unconfirmed.discard(record["id"])
        self._records.pop(record["id"], None)
        self._records[record["id"]] = kind, record
        finished = [key for key, (_, one) in self._records.items() if one["status"] not in OPEN_STATUSES]
        for key in finished[:-_FINISHED_KEPT]:
            del self._records[key]
        self.tell_waiters(record["id"], record)
        self._listeners.emit(kind, record)

    def on_disconnect(self, peer_id: str) -> None:
        """This client's own items ended with its socket. The server will repeat the others if they are open."""
        if self._sweep is not None:
            self._sweep.cancel()
        self._unconfirmed = {*self.tasks, *self.proposals}
        self.end([key for key in self._unconfirmed if self._records[key][1]["agent"] == peer_id])

    def on_rejoin(self) -> None:
        if self._unconfirmed:
            self._sweep = asyncio.get_running_loop().call_later(_REANNOUNCE_SECONDS, self.end)

    def end(self, item_ids: Iterable[str] | None = None) -> None:
        for item_id in list(self._unconfirmed if item_ids is None else item_ids):
            kind, record = self._records[item_id]
            self.on_record(kind, {**record, **_ENDED_BY_LOSS[kind]})


def _new_id() -> str:
    return secrets.token_urlsafe(9)
