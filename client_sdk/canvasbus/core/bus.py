"""The CommandBus: the one way that a document changes.

Alone, `submit` does everything. A server splits it up so that many submissions share one write:
it calls `prepare` for each, gathers the drafts in `staging`, and stores them as one batch.
"""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from canvasbus.core.commands import Command, Effects, Replaced, commands_between, run_commands, stamped
from canvasbus.core.conflicts import check_plan_is_fresh
from canvasbus.core.document import Document
from canvasbus.core.errors import (
    ActionIdConflictError,
    ForbiddenError,
    InvalidError,
    OutcomeUnknownError,
    RateLimitedError,
    TooLargeError,
)
from canvasbus.core.log import Entry
from canvasbus.core.nodes import Node
from canvasbus.core.policy import Policy, check_label
from canvasbus.core.receipts import receipt_key
from canvasbus.core.rights import Principal, check_may_commit, check_node_rights
from canvasbus.core.staging import Draft, Staging
from canvasbus.core.submissions import (
    REVERSAL,
    SUBMISSION,
    AnySubmission,
    Commit,
    CommitMessage,
    Import,
    Restore,
    Reversal,
    Submission,
    fingerprint,
    led_to,
)
from canvasbus.core.undo import plan_reversal
from canvasbus.core.values import validate

LOCAL_USER = Principal("local", "admin", ("*",))
_STANDALONE_LOG_BYTES = 32 * 1024 * 1024


class AlreadyCommitted(Exception):
    """The submission is a resend, and this is the commit that it became."""

    def __init__(self, commit: CommitMessage) -> None:
        self.commit = commit


class CommandBus:
    def __init__(self, policy: Policy | None = None, document: Document | None = None) -> None:
        self.policy = policy or Policy()
        self.document = document or Document()
        self.staging = Staging(self.document)

    @property
    def nodes(self) -> Mapping[str, Node]:
        return self.document.nodes

    @property
    def revision(self) -> int:
        return self.document.revision

    def submit(self, submission: Mapping[str, Any], principal: Principal = LOCAL_USER) -> Commit:
        """Commit a submission, an undo or a redo, or raise a CanvasbusError and change nothing."""
        checked = check_submission(submission)
        try:
            draft = self.prepare(checked, principal, time.time_ns() // 1_000_000)
        except AlreadyCommitted as resend:
            return Commit.from_wire(resend.commit)
        self.staging.add(draft)
        self.staging.publish(self.staging.seal())
        log = self.document.log
        log.trim(_STANDALONE_LOG_BYTES)
        log.floor = log.start
        return Commit.from_wire(draft[0][0])

    def prepare(
        self, submission: AnySubmission, principal: Principal, now: int, requester: Principal | None = None
    ) -> Draft:
        """Work out the commit that a validated submission would become, changing nothing.

        `requester` is the person whom an agent acts for; the rights of both apply.
        Raises a CanvasbusError, AlreadyCommitted or NeedsRecall.
        """
        staging = self.staging
        key, mark = receipt_key(principal.user, submission["actionId"]), fingerprint(submission)
        earlier = staging.receipt(key)
        if earlier is not None or "sentAt" in submission:
            self._answer_resend(earlier, submission, mark)
        check_may_commit(principal, requester)
        commit: CommitMessage = {
            "type": "commit",
            "revision": staging.revision + 1,
            "time": now,
            "author": principal.user,
            "actionId": submission["actionId"],
            "commands": [],
        }
        if "label" in submission:
            commit["label"] = submission["label"]
        if requester is not None:
            commit["requestedBy"] = requester.user
        if principal.role == "agent":
            commit["agent"] = True
            self._check_turn(commit)
        if submission.get("type", "submit") == "submit":
            effects, replaced = self._run_plan(submission, commit, principal)  # type: ignore[arg-type]
        else:
            effects, replaced = self._run_derived(submission, commit, principal)  # type: ignore[arg-type]
        if principal.own_nodes_only or principal.role == "agent":
            check_node_rights(effects, principal)
        if requester is not None:
            check_node_rights(effects, requester)
        if staging.node_count + len(effects) > self.policy.max_nodes:
            self._check_node_count(effects.values())
        return (commit, replaced, mark), effects, key

    def _answer_resend(self, revision: int | None, submission: AnySubmission, mark: int) -> None:
        """Return only if the action is known not to have been committed."""
        if revision is None and submission["sentAt"] >= self.document.receipts.forgotten:
            return
        entry: Entry | None = self.staging.entry(revision) if revision else None
        if entry is None:
            raise OutcomeUnknownError("this action was first sent too long ago to answer; read the document")
        if entry[2] != mark or not led_to(submission, entry[0]):
            message = f"was already used for a different plan, at revision {revision}"
            raise ActionIdConflictError(message, path="actionId", revision=revision)
        raise AlreadyCommitted(entry[0])

    def _run_plan(
        self, plan: Submission, commit: CommitMessage, principal: Principal
    ) -> tuple[Effects, list[Replaced]]:
        is_agent = principal.role == "agent"
        gates = self.policy.agent if is_agent else self.policy.people
        self.policy.check_plan(plan["commands"], plan.get("label"), gates)
        commit["commands"] = commands = stamped(plan["commands"], principal.user)
        if "taskId" in plan and "requestedBy" not in commit:
            raise ForbiddenError("the task was cancelled, is over, or is not this agent's", path="taskId")
        if "expectedRevision" in plan:
            commit["expectedRevision"] = plan["expectedRevision"]
            check_plan_is_fresh(plan, commands, self.staging)
        elif is_agent:
            raise ForbiddenError("the agent role must say which revision it saw", path="expectedRevision")
        elif "scope" in plan:
            raise InvalidError("a scope needs the revision that it was seen at", path="expectedRevision")
        effects, replaced = run_commands(commands, self.staging.node)
        self.policy.check_effects(commands, effects, gates)
        return effects, replaced

    def _run_derived(
        self, request: Reversal | Import | Restore, commit: CommitMessage, principal: Principal
    ) -> tuple[Effects, list[Replaced]]:
        """Commands that the server works out itself, so their number is not limited."""
        commands: list[Command]
        if "label" in request:
            check_label(request["label"], self.policy.people)
        if request["type"] == "import":
            principal.require("editor", "admin", to="import")
            commands = stamped(request["commands"], principal.user)
        elif request["type"] == "restore":
            principal.require("editor", "admin", to="restore")
            commands = commands_between(self.staging.all_nodes(), request["nodes"])
        else:
            commit["undoes"], commands = plan_reversal(request, principal, self.staging)
        commit["commands"] = commands
        effects, replaced = run_commands(commands, self.staging.node)
        self.policy.check_effects(commands, effects, self.policy.people)
        return effects, replaced

    def _check_turn(self, commit: CommitMessage) -> None:
        turns, limit = self.staging.agent_turns, self.policy.max_agent_turns
        if turns.after(commit).turns > limit:
            raise RateLimitedError(
                f"agents have taken {limit} turns with no person's edit between, which looks like a loop",
                retryAfter=turns.seconds_to_clear(commit["time"]),
            )

    def _check_node_count(self, changes: Iterable[tuple[Node | None, Node | None]]) -> None:
        growth = sum((after is not None) - (before is not None) for before, after in changes)
        if growth > 0 and self.staging.node_count + growth > self.policy.max_nodes:
            raise TooLargeError(f"a document holds at most {self.policy.max_nodes:,} nodes", path="commands")


def check_submission(submission: object) -> Submission | Reversal:
    """Validate what a caller wrote: a transaction, or an undo or redo if its `type` says so."""
    if isinstance(submission, dict) and submission.get("type") in ("undo", "redo"):
        return validate(REVERSAL, submission)
    return validate(SUBMISSION, submission)
