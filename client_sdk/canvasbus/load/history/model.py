"""A document replayed from its log, written from the documented rules alone."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from canvasbus.load.history.digests import digest

Node = dict[str, Any]


class Change(NamedTuple):
    """What one commit did to one node. None means absent."""

    id: str
    before: Node | None
    after: Node | None


class Model:
    def __init__(self) -> None:
        self._nodes: dict[str, Node] = {}
        self._digests: dict[str, int] = {}
        self._total = 0
        self._touched: set[str] = set()

    def apply(self, commands: Iterable[dict[str, Any]]) -> list[Change]:
        """Raises LookupError if a command does not fit the document."""
        nodes = self._nodes
        before: dict[str, Node | None] = {}
        for command in commands:
            is_create = command["type"] == "create"
            node_id = command["node"]["id"] if is_create else command["id"]
            node = nodes.get(node_id)
            if is_create != (node is None):
                raise LookupError(f"cannot {command['type']} node {node_id!r}")
            before.setdefault(node_id, node)
            if node is None:
                nodes[node_id] = command["node"]
            elif command["type"] == "delete":
                del nodes[node_id]
            else:
                nodes[node_id] = _updated(node, command["patch"], command.get("unset", ()))
        self._touched.update(before)
        return [Change(node_id, node, nodes.get(node_id)) for node_id, node in before.items()]

    def digest(self) -> int:
        """As `state_digest` of the nodes, at the cost of those that changed since the last call."""
        for node_id in self._touched:
            self._total -= self._digests.pop(node_id, 0)
            if node_id in self._nodes:
                self._digests[node_id] = digest(self._nodes[node_id])
                self._total += self._digests[node_id]
        self._touched.clear()
        return self._total


def _updated(node: Node, patch: dict[str, Any], unset: Iterable[str]) -> Node:
    result = node | patch
    if unset or "payload" in patch:
        merged = node["payload"] | patch.get("payload", {})
        result["payload"] = {key: value for key, value in merged.items() if key not in unset}
    if result.get("protected") is False:
        del result["protected"]
    return result
