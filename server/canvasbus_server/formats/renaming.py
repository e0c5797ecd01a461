"""Fitting an imported board in beside what a document already holds."""

from collections.abc import Callable, Iterable
from typing import Any

from canvasbus.core.nodes import Node
from canvasbus_server.formats.board import Ids

# Inside `payload.source`, the keys whose text names a node, a bound label or a group.
_ID_KEYS = {"id", "elementId", "containerId", "frameId", "groupIds", "boundElementIds", "bound"}


def fit_beside(nodes: list[Node], existing: Iterable[Node]) -> tuple[list[Node], dict[str, str]]:
    """The nodes, stacked above the existing ones and sharing no id with them, and the ids that had to change."""
    if not (existing := list(existing)) or not nodes:
        return nodes, {}
    taken, own = set(_ids_in(existing)), _ids_in(nodes)
    ids = Ids(taken.union(own))
    renamed = {old: ids.claim(old) for old in own if old in taken}
    lift = max(0, max(node["zIndex"] for node in existing) + 1 - min(node["zIndex"] for node in nodes))

    def rename(old: Any) -> Any:
        return renamed.get(old, old) if isinstance(old, str) else old

    fitted: list[Node] = []
    for node in nodes:
        payload = node["payload"]
        if renamed:
            payload = payload | {end: rename(payload[end]) for end in ("from", "to") if end in payload}
            if "source" in payload:
                payload["source"] = _with_ids(payload["source"], rename)
        fitted.append({**node, "id": rename(node["id"]), "zIndex": node["zIndex"] + lift, "payload": payload})
    return fitted, {node["id"]: renamed[node["id"]] for node in nodes if node["id"] in renamed}


def _ids_in(nodes: list[Node]) -> dict[str, None]:
    """In a steady order, so that the same import is always renamed in the same way."""
    found = dict.fromkeys(node["id"] for node in nodes)
    for node in nodes:
        _with_ids(node["payload"].get("source"), found.setdefault)
    return found


def _with_ids(value: Any, change: Callable[[str], Any], is_id: bool = False) -> Any:
    if isinstance(value, dict):
        return {
            key: item if key in ("points", "image", "customData") else _with_ids(item, change, key in _ID_KEYS)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_with_ids(item, change, is_id) for item in value]
    return change(value) if is_id and isinstance(value, str) else value
