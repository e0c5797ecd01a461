"""Where elements and their text sit. Without the fonts, the size of text is an estimate."""

import math
import textwrap
from collections.abc import Sequence
from unicodedata import east_asian_width

from canvasbus.core.nodes import Bounds
from canvasbus_server.formats import geometry
from canvasbus_server.formats.board import Json, Shape
from canvasbus_server.formats.excalidraw.schema import kind_of
from canvasbus_server.formats.geometry import Point, tidy

_GLYPH_WIDTH = 0.55  # Of the font size.
_PADDING = 5
_INNER_SHARE = {"ellipse": 0.7, "diamond": 0.5}
_ALIGNMENT = {"left": 0.0, "top": 0.0, "center": 0.5, "middle": 0.5, "right": 1.0, "bottom": 1.0}


def read_points(element: Json) -> list[Point]:
    """A stroke's points on the canvas, before rotation. Generated files may give only a size or an end."""
    x, y = element.get("x") or 0, element.get("y") or 0
    if points := element.get("points"):
        return [(x + point[0], y + point[1]) for point in points]
    if element.get("endX") is not None and element.get("endY") is not None:
        return [(x, y), (element["endX"], element["endY"])]
    return [(x, y), (x + (element.get("width") or 0), y + (element.get("height") or 0))]


def read_bounds(element: Json) -> Bounds:
    if kind_of(element) in geometry.STROKES:
        return geometry.around(read_points(element))
    width, height = element.get("width"), element.get("height")
    if width is None or height is None:
        usual = measure(element) if element["type"] == "text" else (100, 100)
        width, height = usual[0] if width is None else width, usual[1] if height is None else height
    return geometry.spanning(element.get("x") or 0, element.get("y") or 0, width, height)


def write_bounds(bounds: Bounds) -> Json:
    width, height = geometry.size_of(bounds)
    corner = {"x": tidy(bounds["minX"], None), "y": tidy(bounds["minY"], None)}
    return {**corner, "width": tidy(width), "height": tidy(height)}


def write_points(points: Sequence[Point]) -> Json:
    (left, top), (width, height) = points[0], geometry.size_of(geometry.around(points))
    relative = [[tidy(x - left), tidy(y - top)] for x, y in points]
    return {"x": tidy(left), "y": tidy(top), "width": tidy(width), "height": tidy(height), "points": relative}


def shift(element: Json, across: float, down: float) -> None:
    for name, distance in (("x", across), ("y", down)):
        if tidy(distance, 5):
            element[name] = tidy((element.get(name) or 0) + distance, 9)


def measure(text: Json) -> Point:
    lines, size = (text.get("text") or "").split("\n"), text.get("fontSize") or 20
    columns = max(
        len(line) if line.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in line) for line in lines
    )
    return tidy(columns * size * _GLYPH_WIDTH, 2), tidy(len(lines) * size * (text.get("lineHeight") or 1.25), 2)


def wrap(label: str, width: float, font_size: float) -> str:
    columns = max(1, int(width / (max(1, font_size) * _GLYPH_WIDTH)))
    if len(label) <= columns:
        return label
    wrapper = textwrap.TextWrapper(columns, break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill(line) if len(line) > columns else line for line in label.split("\n"))


def label_width(shape: Shape) -> float:
    width = geometry.size_of(shape.bounds)[0]
    if shape.kind in geometry.STROKES:
        return max(0.7 * width, 200)
    return width * _INNER_SHARE.get(shape.kind, 1) - 2 * _PADDING


def alignment(text: Json) -> Point:
    """The point of a text's box that stays put when it grows, as fractions of the box."""
    return _ALIGNMENT.get(str(text.get("textAlign")), 0.5), _ALIGNMENT.get(str(text.get("verticalAlign")), 0.5)


def label_anchor(shape: Shape, route: Sequence[Point], text: Json) -> Point:
    """Where a label with this text's alignment hangs: inside a shape, or on the middle of a stroke."""
    if route:
        (x1, y1), (x2, y2) = route[(len(route) - 1) // 2], route[math.ceil((len(route) - 1) / 2)]
        return (x1 + x2) / 2, (y1 + y2) / 2
    (x, y), (width, height) = geometry.centre_of(shape.bounds), geometry.size_of(shape.bounds)
    (across, down), share = alignment(text), _INNER_SHARE.get(shape.kind, 1)
    return x + (across - 0.5) * (width * share - 2 * _PADDING), y + (down - 0.5) * (height * share - 2 * _PADDING)
