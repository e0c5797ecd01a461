"""Whether a scoped plan overwrote work that its planner had not seen."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from canvasbus.core.policy import Policy
from canvasbus.load.history.model import Change, Node

_Box = tuple[float, float, float, float]
_SHOWN_KEYS = frozenset(Policy().payload_keys)


def unseen_change(scope: Mapping[str, Any], plan: Sequence[Change], between: Iterable[Change]) -> str | None:
    """Describe the first of the changes between planning and committing that should have stopped the plan."""
    relied_on = {*scope.get("nodes", ()), *(change.id for change in plan)}
    regions = [_corners(region) for region in scope.get("regions", ())]
    places = [place for change in plan if (place := _new_place(change))]
    keys = _SHOWN_KEYS.union(*map(_written_keys, plan))
    for change in between:
        if change.id in relied_on:
            reason = "which it relied on"
        elif any(_meet(_extent(node), region) for region in regions for node in change[1:] if node):
            reason = "in its region"
        elif places and (place := _new_place(change)) and any(_overlap(place, ours) for ours in places):
            reason = "now where it puts a node"
        else:
            continue
        if _visible(change.before, keys) != _visible(change.after, keys):
            return f"a change to {change.id!r}, {reason}"
    return None


def _visible(node: Node | None, keys: frozenset[str]) -> Node | None:
    return node and node | {"payload": {key: value for key, value in node["payload"].items() if key in keys}}


def _written_keys(change: Change) -> set[str]:
    old = change.before["payload"] if change.before else {}
    new = change.after["payload"] if change.after else {}
    return {key for key in old | new if old.get(key, ...) != new.get(key, ...)}


def _corners(bounds: Mapping[str, float]) -> _Box:
    return bounds["minX"], bounds["minY"], bounds["maxX"], bounds["maxY"]


def _extent(node: Node) -> _Box:
    """The upright box around the node's corners, once they are turned about its centre."""
    left, top, right, bottom = box = _corners(node["bounds"])
    if not node["rotation"]:
        return box
    centre = complex(left + right, top + bottom) / 2
    turn = complex(math.cos(node["rotation"]), math.sin(node["rotation"]))
    points = [centre + (complex(x, y) - centre) * turn for x in (left, right) for y in (top, bottom)]
    xs, ys = [point.real for point in points], [point.imag for point in points]
    return min(xs), min(ys), max(xs), max(ys)


def _new_place(change: Change) -> _Box | None:
    place = _extent(change.after) if change.after else None
    return None if change.before and _extent(change.before) == place else place


def _meet(a: _Box, b: _Box) -> bool:
    return max(a[0], b[0]) <= min(a[2], b[2]) and max(a[1], b[1]) <= min(a[3], b[3])


def _overlap(a: _Box, b: _Box) -> bool:
    return a == b or (max(a[0], b[0]) < min(a[2], b[2]) and max(a[1], b[1]) < min(a[3], b[3]))
