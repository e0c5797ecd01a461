"""From a prompt to a plan that would commit: build the context, ask the provider, check its reply."""

import secrets
from dataclasses import replace
from typing import Annotated, NotRequired, cast

from pydantic import StringConstraints, with_config
from typing_extensions import TypedDict

from canvasbus.agent.context import AgentContext
from canvasbus.agent.planner import Plan
from canvasbus.agent.replies import read_plan
from canvasbus.agent.tools import Tools
from canvasbus.core.conflicts import Claim, conflict_since, history_reset_conflict
from canvasbus.core.log import NeedsRecall
from canvasbus.core.staging import Staging
from canvasbus.core.submissions import Scope, Submission
from canvasbus.core.values import STRICT, Count, Name, Text
from canvasbus_server.api.agents import ContextRequest, InView, as_agent, context_of, was_reset_since
from canvasbus_server.api.gateway.limits import while_connected
from canvasbus_server.api.gateway.providers import Provider, VisitorEndpoint, ask
from canvasbus_server.api.routing import Call
from canvasbus_server.hub.room import Room


@with_config(STRICT)
class PlanRequest(InView):
    documentId: Name
    expectedRevision: Count
    prompt: Annotated[Text, StringConstraints(strip_whitespace=True, min_length=1)]
    endpoint: NotRequired[VisitorEndpoint]


class Basis(TypedDict):
    """What a plan must be submitted with."""

    expectedRevision: int
    scope: NotRequired[Scope]


async def make_plan(call: Call, request: PlanRequest, provider: Provider) -> tuple[Plan, Basis]:
    hub, doc, services = call.hub, request["documentId"], call.hub.services
    room = await hub.read(doc, call.principal)
    context, scope = await _fresh_context(room, request)
    position = room.document.position
    asking = ask(provider, request["prompt"], context, Tools(services.policy), services.settings.model_timeout)
    plan = read_plan(await while_connected(call.request, asking), policy=services.policy)

    basis = Basis(expectedRevision=context.revision)
    if scope is not None:
        basis["scope"] = scope
    room = await hub.read(doc, call.principal)
    if await was_reset_since(position, room):
        raise history_reset_conflict(room.document.revision)
    # A token that may only propose can still be given a plan to propose.
    await room.dry_run(
        cast(Submission, {"actionId": secrets.token_hex(16), **basis, **plan.to_wire()}),
        *as_agent(replace(call.principal, propose_only=False)),
    )
    return plan, basis


async def _fresh_context(room: Room, request: PlanRequest) -> tuple[AgentContext, Scope | None]:
    """The caller's revision may be behind, as it mostly is on a live board, if what is in view has not changed."""
    has_area = bool(request.get("selectedIds") or request.get("visibleIds") or "region" in request)
    while True:
        context = await context_of(room, cast(ContextRequest, {**request, "areaOnly": has_area}))
        claim = Claim(context.scope) if has_area else None
        try:
            conflict = conflict_since(request["expectedRevision"], claim, Staging(room.document))
        except NeedsRecall as need:
            await room.archive.recall(need.after)
            continue
        if conflict:
            raise conflict
        return context, context.scope if has_area else None
