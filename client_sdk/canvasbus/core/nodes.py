"""Nodes and their geometry. A node is a plain dict that is replaced, never changed in place."""

import math
from collections.abc import Iterable
from typing import NotRequired

from pydantic import with_config
from typing_extensions import TypedDict

from canvasbus.core.values import STRICT, JsonObject, Name, Number


@with_config(STRICT)
class Bounds(TypedDict):
    minX: Number
    minY: Number
    maxX: Number
    maxY: Number


@with_config(STRICT)
class NewNode(TypedDict):
    """A node as a client writes it. `createdBy` is accepted so that nodes can be copied, and is replaced."""

    id: Name
    kind: Name
    bounds: Bounds
    rotation: NotRequired[Number]
    zIndex: NotRequired[Number]
    payload: NotRequired[JsonObject]
    protected: NotRequired[bool]
    createdBy: NotRequired[Name]


class Node(TypedDict):
    """A node in a document. `protected` is present only while it is true."""

    id: str
    kind: str
    bounds: Bounds
    rotation: float
    zIndex: float
    payload: JsonObject
    createdBy: str
    protected: NotRequired[bool]


def box(x: float, y: float, width: float, height: float) -> Bounds:
    return {"minX": x, "minY": y, "maxX": x + width, "maxY": y + height}


def stamp(new: NewNode, author: str) -> Node:
    node: Node = {
        "id": new["id"],
        "kind": new["kind"],
        "bounds": new["bounds"],
        "rotation": new.get("rotation", 0.0),
        "zIndex": new.get("zIndex", 0.0),
        "payload": new.get("payload", {}),
        "createdBy": author,
    }
    if new.get("protected"):
        node["protected"] = True
    return node


def footprint(node: Node) -> Bounds:
    """The upright box around a node once it is rotated."""
    bounds, rotation = node["bounds"], node["rotation"]
    if not rotation:
        return bounds
    cos, sin = abs(math.cos(rotation)), abs(math.sin(rotation))
    width, height = bounds["maxX"] - bounds["minX"], bounds["maxY"] - bounds["minY"]
    wide, high = width * cos + height * sin, width * sin + height * cos
    return box(bounds["minX"] + (width - wide) / 2, bounds["minY"] + (height - high) / 2, wide, high)


def touches(a: Bounds, b: Bounds) -> bool:
    """Whether the boxes meet, if only along an edge."""
    return a["minX"] <= b["maxX"] and b["minX"] <= a["maxX"] and a["minY"] <= b["maxY"] and b["minY"] <= a["maxY"]


def overlaps(a: Bounds, b: Bounds) -> bool:
    """Whether the boxes take the same space. Neighbours that share an edge do not."""
    return a == b or (
        a["minX"] < b["maxX"] and b["minX"] < a["maxX"] and a["minY"] < b["maxY"] and b["minY"] < a["maxY"]
    )


def enclose(boxes: Iterable[Bounds]) -> Bounds:
    """The smallest box around one or more boxes."""
    left, top, right, bottom = zip(*((b["minX"], b["minY"], b["maxX"], b["maxY"]) for b in boxes), strict=True)
    return {"minX": min(left), "minY": min(top), "maxX": max(right), "maxY": max(bottom)}
