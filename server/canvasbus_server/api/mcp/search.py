"""Finding nodes by their words. Only what a model may be shown is searched, so a match gives nothing else away."""

import asyncio
from collections.abc import Iterable
from itertools import islice
from weakref import WeakKeyDictionary

from canvasbus.agent.context import shown_payload
from canvasbus.core.nodes import Node
from canvasbus_server.hub.room import Room

_NODES_PER_TURN = 500
_searching: WeakKeyDictionary[Room, asyncio.Lock] = WeakKeyDictionary()


async def find_nodes(room: Room, query: str, limit: int) -> tuple[int, list[Node]]:
    """The revision that was searched, and its first nodes that hold every word of the query, in any case.

    A document has one search at a time, in short turns, so that live edits go on however many are asked for.
    """
    words, policy = set(query.casefold().split()), room.bus.policy
    found: list[Node] = []
    async with _searching.setdefault(room, asyncio.Lock()):
        revision, remaining = room.document.revision, iter(list(room.document.nodes.values()))
        while len(found) < limit and (some := list(islice(remaining, _NODES_PER_TURN))):
            for node in some:
                text = f"{node['id']} {node['kind']} {_text_of(shown_payload(node, policy).values())}".casefold()
                if all(map(text.__contains__, words)):
                    found.append(node)
            await asyncio.sleep(0)
    return revision, found[:limit]


def _text_of(values: Iterable[object]) -> str:
    return " ".join([value if isinstance(value, str) else _text_inside(value) for value in values])


def _text_inside(value: object) -> str:
    if isinstance(value, dict):
        return _text_of(value.values())
    return _text_of(value) if isinstance(value, list | tuple) else str(value)
