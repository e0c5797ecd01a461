"""For a host that calls its own model: what to show it, the tools to give it, and a place to send its reply."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, NotRequired, cast
from weakref import WeakKeyDictionary

from pydantic import Field, SkipValidation, with_config
from typing_extensions import TypedDict

from canvasbus.agent.context import MAXIMUM_BYTES, MAXIMUM_NODES, AgentContext, CompactNode, build_agent_context
from canvasbus.agent.replies import read_plan
from canvasbus.agent.spatial import SpatialIndex
from canvasbus.agent.tools import Tools
from canvasbus.core.commands import target_of
from canvasbus.core.log import Position
from canvasbus.core.messages import WirePosition
from canvasbus.core.rights import Principal
from canvasbus.core.submissions import CommitMessage, Region, Scope, Submission
from canvasbus.core.values import STRICT, Count, Name
from canvasbus_server.api.queries import QUERY
from canvasbus_server.api.routing import Api, Call
from canvasbus_server.hub.joining import plan_join
from canvasbus_server.hub.room import Room
from canvasbus_server.settings.types import MIB

api = Api()
_indexes: WeakKeyDictionary[Room, SpatialIndex] = WeakKeyDictionary()

# The scope that answers a request must hold every id named and every node shown, within its own limit of 10,000.
_Ids = Annotated[list[Name], Field(max_length=2_500, fail_fast=True)]


@with_config(STRICT)
class InView(TypedDict, total=False):
    selectedIds: _Ids
    visibleIds: _Ids
    recentIds: _Ids
    region: Region
    maximumNodes: Annotated[int, Field(ge=1, le=2_500)]


@with_config(STRICT)
class ContextRequest(InView, total=False):
    maximumBytes: Annotated[int, Field(ge=1, le=4 * MIB)]
    #: Leave out the rest of the document, so that edits there cannot make the plan stale.
    areaOnly: bool


class Context(TypedDict):
    revision: int
    nodes: list[CompactNode]
    totalNodeCount: int
    truncated: bool
    scope: Scope


@with_config(STRICT)
class ModelReply(TypedDict):
    actionId: Name
    expectedRevision: Count
    scope: NotRequired[Scope]
    #: The model's text, or its tool call. The reply parser judges it.
    content: SkipValidation[str | dict[str, Any] | None]


@with_config(QUERY)
class ToolsQuery(TypedDict, total=False):
    strict: bool


class ToolDefinitions(TypedDict):
    description: str
    schema: dict[str, Any]
    openai: list[dict[str, Any]]
    anthropic: list[dict[str, Any]]


@api.route("POST", "/api/docs/{doc}/context")
async def read_context(call: Call, body: ContextRequest) -> Context:
    """A bounded part of the document, fit to send to a model, and the scope to submit its plan with."""
    room = await call.hub.read(call.doc, call.principal)
    return cast(Context, (await context_of(room, body)).to_wire())


@api.route("POST", "/api/docs/{doc}/replies")
async def commit_reply(call: Call, body: ModelReply) -> CommitMessage:
    """Parse a model's raw reply and commit it. A resend with the same action id returns the first commit."""
    doc = call.doc
    # Targets and resulting nodes are left to the bus, which first answers a resend and then refuses a stale plan.
    plan = read_plan(body["content"], policy=call.hub.services.policy)
    bound = {field: value for field, value in body.items() if field != "content"}
    return await call.hub.commit(doc, cast(Submission, bound | plan.to_wire()), *as_agent(call.principal))


@api.route("GET", "/api/agent-tools")
async def define_tools(call: Call, query: ToolsQuery) -> ToolDefinitions:
    """Tool definitions from the policy in force. `strict` gives OpenAI's strict form."""
    tools, strict = Tools(call.hub.services.policy), query.get("strict", False)
    return {
        "description": tools.description,
        "schema": tools.schema(strict=strict),
        "openai": tools.openai(strict=strict),
        "anthropic": tools.anthropic(),
    }


def as_agent(caller: Principal) -> tuple[Principal, Principal | None]:
    """The principal and requester for a model's work: an agent's gates apply, and so do the caller's own rights."""
    return (caller, None) if caller.role == "agent" else (replace(caller, role="agent"), caller)


async def context_of(room: Room, request: ContextRequest) -> AgentContext:
    """It shows the room as it stands on return."""
    area_only, index = request.get("areaOnly", False), None
    if "region" in request or (area_only and request.get("selectedIds")):
        index = _index_of(room)
        await index.prepare()
    return build_agent_context(
        room.document.nodes,
        room.document.revision,
        selected_ids=request.get("selectedIds", ()),
        visible_ids=request.get("visibleIds", ()),
        recent_ids=request.get("recentIds", ()),
        region=request.get("region"),
        area_only=area_only,
        maximum_nodes=request.get("maximumNodes", MAXIMUM_NODES),
        maximum_bytes=request.get("maximumBytes", MAXIMUM_BYTES),
        policy=room.bus.policy,
        index=index,
    )


async def was_reset_since(position: Position, room: Room) -> bool:
    """Whether the revision that a model was shown now belongs to another history."""
    return (await plan_join(room, cast(WirePosition, position._asdict()))).was_reset


def _index_of(room: Room) -> SpatialIndex:
    if room not in _indexes:
        index = _indexes[room] = SpatialIndex(room.document.nodes)

        def mark(commits: Sequence[CommitMessage]) -> None:
            index.mark(target_of(command) for commit in commits for command in commit["commands"])

        room.observers.append(mark)
    return _indexes[room]
