"""What a planner is shown, and the scope that keeps its plan honest."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, NotRequired

import orjson
from pydantic import TypeAdapter
from typing_extensions import TypedDict

from canvasbus.agent.spatial import SpatialIndex
from canvasbus.core.errors import InvalidError
from canvasbus.core.nodes import Bounds, Node, enclose, footprint
from canvasbus.core.policy import Policy
from canvasbus.core.submissions import Region, Scope
from canvasbus.core.values import validate

MAXIMUM_NODES = 100
MAXIMUM_BYTES = 64 * 1024
DEFAULT_POLICY = Policy()
_REGION: TypeAdapter[dict[str, Bounds]] = TypeAdapter(dict[str, Region], config={"defer_build": True})
_EVERYWHERE: Bounds = {"minX": -1e30, "minY": -1e30, "maxX": 1e30, "maxY": 1e30}


class CompactNode(TypedDict):
    """A node as it leaves the machine. `protected` is there when agents may not touch it."""

    id: str
    kind: str
    bounds: Bounds
    rotation: float
    zIndex: float
    payload: dict[str, Any]
    protected: NotRequired[bool]


@dataclass(frozen=True, slots=True)
class AgentContext:
    revision: int
    nodes: list[CompactNode]
    #: In the whole document.
    total_node_count: int
    #: Whether a limit left out nodes that would have been shown.
    truncated: bool
    #: Submit with it, and the plan commits only if the same request would still show these nodes.
    scope: Scope
    #: Those of `nodes` that were selected.
    selected_ids: tuple[str, ...] = ()
    region: Bounds | None = None
    #: Why the last attempt came to nothing, in words that a model may be shown.
    feedback: str | None = None

    def to_wire(self) -> dict[str, Any]:
        return {
            "revision": self.revision,
            "nodes": self.nodes,
            "totalNodeCount": self.total_node_count,
            "truncated": self.truncated,
            "scope": self.scope,
        }


def shown_payload(node: Node, policy: Policy) -> Mapping[str, Any]:
    if policy.compact_payload:
        return policy.compact_payload(node)
    return {key: value for key, value in node["payload"].items() if key in policy.payload_keys}


def compact_node_for_remote_agent(node: Node, policy: Policy = DEFAULT_POLICY) -> CompactNode:
    """A copy with the geometry, and the part of the payload that the policy lets out."""
    compact = CompactNode(
        id=node["id"],
        kind=node["kind"],
        bounds=node["bounds"],
        rotation=node["rotation"],
        zIndex=node["zIndex"],
        payload=dict(shown_payload(node, policy)),
    )
    if "protected" in node:
        compact["protected"] = True
    # A planner may change what it is given, and must not reach the document that way.
    copy: CompactNode = orjson.loads(orjson.dumps(compact))
    return copy


def build_agent_context(
    nodes: Mapping[str, Node],
    revision: int,
    *,
    selected_ids: Iterable[str] = (),
    visible_ids: Iterable[str] = (),
    recent_ids: Iterable[str] = (),
    region: Bounds | None = None,
    area_only: bool = False,
    maximum_nodes: int = MAXIMUM_NODES,
    maximum_bytes: int = MAXIMUM_BYTES,
    policy: Policy = DEFAULT_POLICY,
    index: SpatialIndex | None = None,
) -> AgentContext:
    """Show the selected nodes, then the visible ones and those in `region`, then the recent, then the rest.

    `area_only` leaves out the rest, and takes the box around the selection if there is no region.
    `maximum_bytes` bounds the nodes as a JSON list. Without an `index`, a region costs a scan of `nodes`.
    """
    if maximum_nodes < 1 or maximum_bytes < 1:
        raise InvalidError("must be at least 1", path="maximumNodes" if maximum_nodes < 1 else "maximumBytes")
    if region is not None:
        region = validate(_REGION, {"region": region})["region"]
    selected, visible, recent = dict.fromkeys(selected_ids), list(visible_ids), list(recent_ids)
    relied_on: list[str] = []
    if area_only and region is None:
        relied_on += selected
        if boxes := [footprint(nodes[node_id]) for node_id in selected if node_id in nodes]:
            region = enclose(boxes)
    in_region = (index or SpatialIndex(nodes)).search(region, maximum_nodes + 1) if region else []
    wanted = chain(selected, visible, (node["id"] for node in in_region), recent, () if area_only else nodes)
    considered, is_cut = _first_known(wanted, nodes, maximum_nodes)
    known = [nodes[node_id] for node_id in considered if node_id in nodes]
    shown = _within_budget(known, maximum_bytes, policy)

    # Absent and oversize nodes are in the scope too: they would be shown if they appeared or shrank.
    scope: Scope = {"nodes": list(dict.fromkeys(considered + relied_on))}
    if not area_only and not is_cut:
        scope["regions"] = [_EVERYWHERE.copy()]
    elif region:
        scope["regions"] = [region.copy()]
    return AgentContext(
        revision=revision,
        nodes=shown,
        total_node_count=len(nodes),
        truncated=is_cut or len(shown) < len(known),
        scope=scope,
        selected_ids=tuple(node["id"] for node in shown if node["id"] in selected),
        region=region,
    )


def _first_known(ids: Iterable[str], nodes: Mapping[str, Node], limit: int) -> tuple[list[str], bool]:
    """The distinct ids up to the `limit`th that names a node, and whether more nodes follow."""
    taken: dict[str, None] = {}
    for node_id in ids:
        if node_id in nodes and node_id not in taken:
            if limit == 0:
                return list(taken), True
            limit -= 1
        taken[node_id] = None
    return list(taken), False


def _within_budget(nodes: Iterable[Node], budget: int, policy: Policy) -> list[CompactNode]:
    """The first nodes that fit. One that could never fit is passed over, so that it cannot hide the others."""
    shown, used = [], len("[")
    for node in nodes:
        compact = compact_node_for_remote_agent(node, policy)
        size = len(orjson.dumps(compact)) + len(",")
        if size < budget:
            used += size
            if used > budget:
                break
            shown.append(compact)
    return shown
