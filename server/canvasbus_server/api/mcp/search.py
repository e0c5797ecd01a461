"""Finding nodes by their words. Only what a model may be shown is searched, so a match gives nothing else away."""

import asyncio
from collections.abc import Iterable
from itertools import islice

from canvasbus.agent.context import shown_payload
from canvasbus.core.nodes import Node
from canvasbus.core.policy import Policy

_NODES_PER_TURN = 1_000


async def find_nodes(nodes: Iterable[Node], query: str, policy: Policy, limit: int) -> list[Node]:
    """The first nodes that hold every word of the query, in any case. Live edits go on meanwhile."""
    first, *words = sorted({*query.casefold().split()}, key=len, reverse=True) or [""]
    found: list[Node] = []
    remaining = iter(list(nodes))
    while len(found) < limit and (some := list(islice(remaining, _NODES_PER_TURN))):
        for node in some:
            text = f"{node['id']} {node['kind']} {_text_of(shown_payload(node, policy).values())}".casefold()
            if first in text and all(word in text for word in words):
                found.append(node)
        await asyncio.sleep(0)
    return found[:limit]


def _text_of(values: Iterable[object]) -> str:
    return " ".join([value if isinstance(value, str) else _text_inside(value) for value in values])


def _text_inside(value: object) -> str:
    if isinstance(value, dict):
        return _text_of(value.values())
    return _text_of(value) if isinstance(value, list | tuple) else str(value)
