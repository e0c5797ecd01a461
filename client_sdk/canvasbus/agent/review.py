"""A plan that a person must accept before it commits."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from canvasbus.agent.request import AgentCancelledError
from canvasbus.client.document import LiveDocument
from canvasbus.core.errors import DisconnectedError, OutcomeUnknownError, error_from_wire
from canvasbus.core.messages import Proposal
from canvasbus.core.submissions import Commit


async def await_review(
    doc: LiveDocument,
    submission: Mapping[str, Any],
    stopped: "asyncio.Future[AgentCancelledError]",
    on_proposed: Callable[[], None],
) -> Commit:
    """Propose, and return the commit that acceptance makes. Raises what its second check raised."""
    commits: list[Commit] = []

    def keep_ours(commit: Commit) -> None:
        if (commit.author, commit.action_id) == (doc.me["user"], submission["actionId"]):
            commits.append(commit)

    stop_listening = doc.on("commit", keep_ours)
    try:
        proposal = await _decision(doc, submission, stopped, on_proposed)
        if proposal["status"] == "accepted":
            await doc.wait_for_revision(proposal["revision"])
    finally:
        stop_listening()
    if commits:
        return commits[0]
    if proposal["status"] == "accepted":
        raise OutcomeUnknownError(f"the plan was accepted at revision {proposal['revision']}, before a reload")
    if proposal["status"] == "refused":
        raise error_from_wire(proposal["error"])
    if proposal["status"] == "rejected":
        raise AgentCancelledError(f"{proposal['decidedBy']} rejected the proposal", reason="rejected")
    if stopped.done():
        raise stopped.result()
    raise DisconnectedError("the proposal ended with the connection")


async def _decision(
    doc: LiveDocument, submission: Mapping[str, Any], stopped: "asyncio.Future[Any]", on_proposed: Callable[[], None]
) -> Proposal:
    proposal_id = (await doc.desk.propose(submission))["id"]
    outcome: asyncio.Future[Proposal] = asyncio.ensure_future(doc.desk.outcome(proposal_id))
    try:
        on_proposed()
        await asyncio.wait([outcome, stopped], return_when=asyncio.FIRST_COMPLETED)
        # A person may be accepting it at this moment, so the server has the last word.
        doc.desk.withdraw(proposal_id)
        return await outcome
    finally:
        outcome.cancel()
        doc.desk.withdraw(proposal_id)
