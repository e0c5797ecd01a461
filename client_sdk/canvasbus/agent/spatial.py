"""Which nodes lie in a region. A commit only marks ids; the tree catches up when it is next searched."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

import anyio

from canvasbus.core.nodes import Bounds, Node, footprint, touches

_Corners = tuple[float, float, float, float]
_MAX_REPAIRS = 1_000  # Repairs run on the event loop. Past this many, a thread builds the tree afresh.
_MAX_HALVINGS = 32


def _corners(bounds: Bounds) -> _Corners:
    return bounds["minX"], bounds["minY"], bounds["maxX"], bounds["maxY"]


def _centre(region: Bounds) -> tuple[float, float]:
    return region["minX"] / 2 + region["maxX"] / 2, region["minY"] / 2 + region["maxY"] / 2


def nodes_in(region: Bounds, candidates: Iterable[Node], limit: int) -> list[Node]:
    """Those that touch the region, from its centre outwards. The order depends on the nodes alone."""
    x, y = _centre(region)
    found = [
        (max(at["minX"] - x, x - at["maxX"], at["minY"] - y, y - at["maxY"], 0), node["id"], node)
        for node in candidates
        if touches(at := footprint(node), region)
    ]
    return [node for _, _, node in heapq.nsmallest(limit, found)]


class _Tree:
    """An R-tree knows entries by number, and deletes one only if it is told the very same corners."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        from rtree.index import Index, Property, RT_Quadratic

        self._ids = {number: node["id"] for number, node in enumerate(nodes)}
        self._entries = {node["id"]: (number, _corners(footprint(node))) for number, node in enumerate(nodes)}
        self._numbers = count(len(nodes))
        # With the default, an R*-tree of 100 entries a page, a delete among 100,000 takes ten times as long.
        shape = Property(variant=RT_Quadratic, leaf_capacity=16, index_capacity=16, near_minimum_overlap_factor=4)
        shape.fill_factor = 0.49
        entries = ((*entry, None) for entry in self._entries.values())
        self._index = Index(entries, properties=shape) if nodes else Index(properties=shape)

    def put(self, node_id: str, node: Node | None) -> None:
        corners = _corners(footprint(node)) if node else None
        if old := self._entries.get(node_id):
            if old[1] == corners:
                return
            self._index.delete(*old)
            del self._entries[node_id], self._ids[old[0]]
        if corners:
            number = next(self._numbers)
            self._index.insert(number, corners)
            self._entries[node_id], self._ids[number] = (number, corners), node_id

    def central_ids(self, region: Bounds, limit: int) -> list[str]:
        """At least the `limit` nearest the centre. The window narrows first, so a crowded region costs little."""
        window = left, top, right, bottom = _corners(region)
        x, y = _centre(region)
        reach = max(right - x, bottom - y)
        for _ in range(_MAX_HALVINGS):
            reach /= 2
            inner = max(left, x - reach), max(top, y - reach), min(right, x + reach), min(bottom, y + reach)
            if self._index.count(inner) < limit:
                break
            window = inner
        return [self._ids[number] for number in self._index.intersection(window)]


class SpatialIndex:
    """An index over a live mapping of nodes. Whoever changes the mapping calls `mark` or `reset`."""

    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self.nodes = nodes
        self._tree: _Tree | None = None
        self._dirty: set[str] = set()
        #: The nodes that a thread is building a tree from, while that tree is still wanted.
        self._building: list[Node] | None = None
        self._lock = anyio.Lock()

    def mark(self, node_ids: Iterable[str]) -> None:
        """These nodes were created, changed or deleted."""
        if self._tree is not None or self._building is not None:
            self._dirty.update(node_ids)
            if len(self._dirty) > _MAX_REPAIRS:
                self.reset()

    def reset(self) -> None:
        """Any node may have changed."""
        self._tree = self._building = None
        self._dirty.clear()

    async def prepare(self) -> None:
        """Build the tree, in a thread, if there is none. Call it before each search; mostly it does nothing."""
        if self._tree is not None:
            return
        async with self._lock:
            if self._tree is None:
                self.reset()
                self._building = nodes = list(self.nodes.values())
                tree = await anyio.to_thread.run_sync(_Tree, nodes)
                if self._building is nodes:
                    self._tree, self._building = tree, None

    def search(self, region: Bounds, limit: int) -> list[Node]:
        """What `nodes_in` finds among all the nodes. With no tree, it scans them."""
        if self._tree is None:
            return nodes_in(region, self.nodes.values(), limit)
        while self._dirty:
            node_id = self._dirty.pop()
            self._tree.put(node_id, self.nodes.get(node_id))
        return nodes_in(region, map(self.nodes.__getitem__, self._tree.central_ids(region, limit)), limit)
