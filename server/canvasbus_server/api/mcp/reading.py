"""The tools that change nothing. A docstring here is what the model reads."""

from typing import Annotated, Any, NamedTuple, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from canvasbus.agent.context import MAXIMUM_NODES, build_agent_context
from canvasbus.core.nodes import Bounds
from canvasbus.core.submissions import Region, Scope
from canvasbus.core.values import STRICT, Name
from canvasbus_server.api import documents
from canvasbus_server.api.agents import ContextRequest, context_of
from canvasbus_server.api.mcp.handles import Handle, Signer
from canvasbus_server.api.mcp.search import find_nodes
from canvasbus_server.api.routing import Call

# Not strict: models write 5.0 and "5".
_Limit = Annotated[int, Field(ge=1, le=500, strict=False)]
_MATCHES = 20


class View(NamedTuple):
    """A request to read, in the few bytes that a model must copy. Until its scope changes it shows the same nodes."""

    ids: list[str]
    corners: list[float]
    limit: int

    @property
    def region(self) -> Bounds | None:
        if not self.corners:
            return None
        left, top, right, bottom = self.corners
        return {"minX": left, "minY": top, "maxX": right, "maxY": bottom}

    @property
    def scope(self) -> Scope | None:
        if self.region:
            return {"nodes": self.ids, "regions": [self.region]}
        return {"nodes": self.ids} if self.ids else None

    @property
    def request(self) -> ContextRequest:
        request = ContextRequest(visibleIds=self.ids, maximumNodes=self.limit, areaOnly=self.scope is not None)
        return {**request, "region": self.region} if self.region else request


@with_config(STRICT)
class ListArguments(TypedDict):
    after: NotRequired[Annotated[str, Field(max_length=128)]]


@with_config(STRICT)
class ReadArguments(TypedDict):
    document: Name
    ids: NotRequired[Annotated[list[Name], Field(max_length=MAXIMUM_NODES)]]
    region: NotRequired[Region]
    limit: NotRequired[_Limit]


@with_config(STRICT)
class SearchArguments(TypedDict):
    document: Name
    query: Annotated[str, Field(max_length=200)]
    limit: NotRequired[_Limit]
    skip: NotRequired[Annotated[int, Field(ge=0, strict=False)]]


async def list_documents(call: Call, signer: Signer, arguments: ListArguments) -> dict[str, Any]:
    """List the canvases that you may open. If `more` is true, pass the last id as `after` for the next page."""
    return dict(await documents.list_documents(call, {"after": arguments.get("after", ""), "limit": 100}))


async def read_context(call: Call, signer: Signer, arguments: ReadArguments) -> dict[str, Any]:
    """Read the nodes with these `ids` and those in `region`, and get the `view` that a plan for them needs.
    With neither, it reads from the whole canvas, and then any edit by anyone makes the view stale: prefer an area.
    To place new nodes, read the region where they will go. It shows 100 nodes unless `limit` says otherwise.
    """
    doc, region = arguments["document"], arguments.get("region")
    corners = [region["minX"], region["minY"], region["maxX"], region["maxY"]] if region else []
    short_corners = [int(number) if number.is_integer() and abs(number) < 2**53 else number for number in corners]
    view = View(arguments.get("ids", []), short_corners, arguments.get("limit", MAXIMUM_NODES))
    room = await call.hub.read(doc, call.principal)
    context = await context_of(room, view.request)
    return {
        "view": signer.sign("view", Handle(doc, room.document.position, view)),
        **{field: value for field, value in context.to_wire().items() if field != "scope"},
    }


async def search_nodes(call: Call, signer: Signer, arguments: SearchArguments) -> dict[str, Any]:
    """Find nodes whose id, kind or payload holds every word of `query`. To change one, read it with read_context.
    It shows 20 unless `limit` says otherwise. If the result has `next`, pass it as `skip` for more.
    """
    room = await call.hub.read(arguments["document"], call.principal)
    skip, limit = arguments.get("skip", 0), arguments.get("limit", _MATCHES)
    revision, found = await find_nodes(room, arguments["query"], skip + limit + 1)
    matches = {node["id"]: node for node in found[skip:]}
    shown = build_agent_context(matches, revision, maximum_nodes=limit, policy=room.bus.policy).nodes
    # The byte budget may end a page early, or pass over a node that is too large to show.
    passed = list(matches).index(shown[-1]["id"]) + 1 if shown else limit
    return {"revision": revision, "nodes": shown, **({"next": skip + passed} if passed < len(matches) else {})}
