"""The nodes that a document starts with: cards in a square grid."""

import math

from canvasbus.core.nodes import Bounds, NewNode, box

CELL, CARD_WIDTH, CARD_HEIGHT = 300, 240, 120


def columns(nodes: int) -> int:
    return math.ceil(math.sqrt(nodes))


def home(index: int, nodes: int) -> Bounds:
    row, column = divmod(index, columns(nodes))
    return box(column * CELL, row * CELL, CARD_WIDTH, CARD_HEIGHT)


def card(index: int, nodes: int) -> NewNode:
    payload = {"label": f"Card {index}", "fill": "#fde68a"}
    return {"id": f"n{index}", "kind": "card", "bounds": home(index, nodes), "payload": payload}
