"""Tasks that people give to agents, and proposals that agents give back.

Each belongs to the node that holds the agent's socket and ends with that socket. Other nodes keep a
copy to show, and pass requests on to the owner, so that only one node ever decides.
"""

import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from canvasbus.core.commands import Effects
from canvasbus.core.errors import (
    CanvasbusError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    RateLimitedError,
    StorageError,
)
from canvasbus.core.messages import OPEN_STATUSES, AssignTask, DeskMessage, Message, Propose, ReportTask
from canvasbus.core.rights import Principal
from canvasbus.core.submissions import AnySubmission, CommitMessage, Submission
from canvasbus_server.hub.audience import Audience, Member
from canvasbus_server.hub.presence import Presence
from canvasbus_server.hub.relay import EXPIRY_SECONDS, Relay
from canvasbus_server.hub.services import Services

_MAX_OPEN_PER_AGENT = 32
#: Submission, principal, requester and whether it is a dry run.
Ask = Callable[[AnySubmission, Principal, Principal | None, bool], Awaitable[tuple[CommitMessage, Effects]]]


@dataclass(slots=True)
class _Item:
    kind: str
    record: dict[str, Any]
    #: Set on the owning node alone.
    agent: Member | None = None
    requester: Principal | None = None
    submission: Submission | None = None
    is_busy: bool = False
    heard_at: float = 0.0

    @property
    def message(self) -> Message:
        return {"type": self.kind, self.kind: self.record}


class Desk:
    def __init__(self, audience: Audience, presence: Presence, relay: Relay, services: Services, ask: Ask) -> None:
        self._audience, self._presence, self._relay = audience, presence, relay
        self._services, self._ask = services, ask
        self._items: dict[str, _Item] = {}
        relay.handlers |= {"desk": self._on_record, "desk-request": self._on_request}

    def handle(self, member: Member, message: DeskMessage) -> None:
        """Raises a CanvasbusError for the sender."""
        if message["type"] == "assign":
            self._request(self._address(member.principal, message), message, member.principal)
        elif message["type"] == "propose":
            self._propose(member, message)
        elif message["type"] == "report":
            self._report(self._own("task", message["id"], member), message)
        elif message["type"] == "withdraw":
            if not (item := self._own("proposal", message["id"], member)).is_busy:
                self._update(item, status="withdrawn")
        else:
            item = self._find("task" if message["type"] == "cancel" else "proposal", message["id"])
            if message["type"] != "cancel":
                member.principal.require("editor", "admin", to=f"{message['type']} a proposal")
            elif member.principal.user != item.record["requester"]:
                member.principal.require("admin", to="cancel someone else's task")
            self._request(item.record["agent"], message, member.principal)

    def requester_of(self, task_id: str, principal: Principal) -> Principal | None:
        item = self._items.get(task_id)
        return item.requester if item and item.agent and item.agent.principal.user == principal.user else None

    def greet(self, member: Member) -> None:
        for item in self._items.values():
            if "status" in item.record:
                member.send(item.message)

    def remove_all(self, member: Member) -> None:
        for item in list(self._items.values()):
            if item.agent is member and not item.is_busy:
                self._abandon(item)

    def announce(self) -> None:
        """Repeat this node's items for the others, and end those whose node has gone quiet."""
        for item in list(self._items.values()):
            if item.agent is None and item.heard_at < time.monotonic() - EXPIRY_SECONDS:
                self._abandon(item)
            elif item.agent is not None and "status" in item.record:
                self._relay.send("desk", (item.kind, item.record))

    def _find(self, kind: str, item_id: str) -> _Item:
        item = self._items.get(item_id)
        if item is None or item.kind != kind or "status" not in item.record:
            raise NotFoundError(f"there is no open {kind} {item_id!r}", path="id")
        return item

    def _own(self, kind: str, item_id: str, member: Member) -> _Item:
        if (item := self._find(kind, item_id)).agent is not member:
            raise ForbiddenError(f"{kind} {item_id!r} belongs to another agent", path="id")
        return item

    def _check_room_for(self, item_id: str, agent: str) -> None:
        if item_id in self._items:
            raise InvalidError(f"{item_id!r} is already in use", path="id")
        if sum(item.record["agent"] == agent for item in self._items.values()) >= _MAX_OPEN_PER_AGENT:
            raise RateLimitedError(f"the agent has {_MAX_OPEN_PER_AGENT} open tasks and proposals", retryAfter=1)

    def _address(self, principal: Principal, task: AssignTask) -> str:
        """The agent that a task goes to. Only people give tasks, so bots cannot set each other off."""
        principal.require("editor", "admin", to="give an agent a task")
        for peer_id, attendee in self._presence.attendees.items():
            peer = attendee.peer
            is_wanted = task.get("agent", peer_id) in (peer_id, peer["user"])
            if is_wanted and peer["role"] == "agent" and attendee.state.get("acceptsTasks"):
                self._check_room_for(task["id"], peer_id)
                return peer_id
        raise NotFoundError("no such agent has joined this document to take tasks", path="agent")

    def _request(self, agent: str, message: Any, principal: Principal) -> None:
        if member := self._audience.members.get(agent):
            self._perform(member, message, principal)
        else:
            self._relay.send("desk-request", (agent, message, asdict(principal)))

    def _on_request(self, node: str, body: tuple[str, Any, dict[str, Any]]) -> None:
        agent, message, fields = body
        if member := self._audience.members.get(agent):
            self._perform(member, message, Principal(**{**fields, "docs": tuple(fields["docs"])}))

    def _perform(self, agent: Member, message: Any, principal: Principal) -> None:
        item = self._items.get(message["id"])
        if message["type"] == "assign":
            if item is None:
                fields = {key: value for key, value in message.items() if key != "type"}
                record = {**fields, "agent": agent.peer_id, "requester": principal.user}
                item = self._items[message["id"]] = _Item("task", record, agent, principal)
                self._update(item, status="queued")
        elif item is None or item.agent is not agent or item.is_busy:
            return  # Someone else was quicker, and everyone is told how it ended.
        elif message["type"] == "cancel":
            self._update(item, status="cancelled")
        elif message["type"] == "reject":
            self._update(item, status="rejected", decidedBy=principal.user)
        else:
            item.is_busy = True
            self._services.spawn(self._accept(item, agent, principal))

    def _report(self, item: _Item, report: ReportTask) -> None:
        item.record.pop("detail", None)
        self._update(item, **{key: value for key, value in report.items() if key not in ("type", "id")})

    def _propose(self, member: Member, message: Propose) -> None:
        member.principal.require("agent", to="propose")
        self._check_room_for(message["id"], member.peer_id)
        submission = message["submission"]
        record = {
            "id": message["id"],
            "agent": member.peer_id,
            "author": member.principal.user,
            **{key: value for key, value in submission.items() if key in ("commands", "label", "taskId")},
        }
        item = self._items[message["id"]] = _Item("proposal", record, member, submission=submission, is_busy=True)
        self._services.spawn(self._offer(item, member, submission))

    async def _offer(self, item: _Item, agent: Member, submission: Submission) -> None:
        """People are shown only plans that would commit now."""
        try:
            await self._ask(submission, replace(agent.principal, propose_only=False), None, True)
        except CanvasbusError as error:
            del self._items[item.record["id"]]
            agent.send({"type": "error", "ref": item.record["id"], "error": error.to_wire()})
        else:
            self._keep_pending(item, agent)

    async def _accept(self, item: _Item, agent: Member, person: Principal) -> None:
        """The plan is checked again, with the rights of the agent and of the person who accepts it."""
        submission: Any = {key: value for key, value in (item.submission or {}).items() if key != "taskId"}
        try:
            commit, _ = await self._ask(submission, replace(agent.principal, propose_only=False), person, False)
        except (StorageError, ForbiddenError) as error:
            self._keep_pending(item, agent, error=error.to_wire())
        except CanvasbusError as error:
            self._update(item, status="refused", decidedBy=person.user, error=error.to_wire())
        else:
            item.record.pop("error", None)
            self._update(item, status="accepted", decidedBy=person.user, revision=commit["revision"])

    def _keep_pending(self, item: _Item, agent: Member, **fields: object) -> None:
        item.is_busy = False
        is_here = self._audience.members.get(agent.peer_id) is agent
        is_wanted = item.record.get("taskId", item.record["id"]) in self._items
        self._update(item, status="pending" if is_here and is_wanted else "withdrawn", **fields)

    def _abandon(self, item: _Item) -> None:
        if item.kind == "task":
            self._update(item, status="failed", detail="The agent left.")
        else:
            self._update(item, status="withdrawn")

    def _update(self, item: _Item, **fields: object) -> None:
        item_id = item.record["id"]
        if self._items.get(item_id) is not item:
            return
        item.record |= fields
        self._audience.send(item.message)
        if item.agent is not None:
            self._relay.send("desk", (item.kind, item.record))
        if item.record["status"] not in OPEN_STATUSES:
            del self._items[item_id]
            for other in list(self._items.values()):
                if other.agent is not None and other.record.get("taskId") == item_id and not other.is_busy:
                    self._abandon(other)

    def _on_record(self, node: str, body: tuple[str, dict[str, Any]]) -> None:
        kind, record = body
        item = self._items.setdefault(record["id"], _Item(kind, {}))
        if item.agent is None:
            item.heard_at = time.monotonic()
            if item.record != record:
                item.record = record
                self._update(item)
