"""Where strokes run, and where a connector's attached ends sit."""

import math
from collections.abc import Mapping, Sequence

from canvasbus.core.nodes import Bounds
from canvasbus.core.values import MAX_SAFE_INTEGER
from canvasbus_server.formats.board import Shape

Point = tuple[float, float]
STROKES = ("connector", "line", "freehand")
SIDES = {"top": (0.5, 0.0), "right": (1.0, 0.5), "bottom": (0.5, 1.0), "left": (0.0, 0.5)}
_UNSEEN = 0.01  # Canvas units.


def tidy(number: float, digits: int | None = 6) -> float:
    """Without the noise of arithmetic, and whole if it can be."""
    number = number if digits is None else round(number, digits)
    return int(number) if abs(number) <= MAX_SAFE_INTEGER and number == int(number) else float(number)


def size_of(bounds: Bounds) -> Point:
    return bounds["maxX"] - bounds["minX"], bounds["maxY"] - bounds["minY"]


def centre_of(bounds: Bounds) -> Point:
    return (bounds["minX"] + bounds["maxX"]) / 2, (bounds["minY"] + bounds["maxY"]) / 2


def around(points: Sequence[Point]) -> Bounds:
    xs, ys = zip(*points, strict=True)
    return {"minX": min(xs), "minY": min(ys), "maxX": max(xs), "maxY": max(ys)}


def spanning(x: float, y: float, width: float, height: float) -> Bounds:
    """A width or height may be negative."""
    return around([(x, y), (x + width, y + height)])


def from_corner(points: Sequence[Point], bounds: Bounds) -> list[Point]:
    """As `payload.points` has them."""
    left, top = bounds["minX"], bounds["minY"]
    return [(round(x - left, 3), round(y - top, 3)) for x, y in points]


def coincide(these: Sequence[Point], those: Sequence[Point]) -> bool:
    return len(these) == len(those) and max(map(math.dist, these, those)) < _UNSEEN


def turned(point: Point, bounds: Bounds, angle: float) -> Point:
    if not angle:
        return point
    centre_x, centre_y = centre_of(bounds)
    x, y, cos, sin = point[0] - centre_x, point[1] - centre_y, math.cos(angle), math.sin(angle)
    return centre_x + x * cos - y * sin, centre_y + x * sin + y * cos


def stretched(stroke: Shape) -> list[Point]:
    """The stroke's points on the canvas, before rotation."""
    points: list[Point] = stroke.style.get("points") or [(0, 0), (1, 1)]
    left, top, (width, height) = stroke.bounds["minX"], stroke.bounds["minY"], size_of(stroke.bounds)
    reach = around(points)
    across = width / reach["maxX"] if reach["maxX"] > 1e-9 else 1
    down = height / reach["maxY"] if reach["maxY"] > 1e-9 else 1
    return [(left + x * across, top + y * down) for x, y in points]


def anchor_of(point: Point, target: Shape) -> Point:
    """The point as fractions of the target's bounds, which must have an area."""
    (x, y), (width, height) = turned(point, target.bounds, -target.rotation), size_of(target.bounds)
    return round((x - target.bounds["minX"]) / width, 8), round((y - target.bounds["minY"]) / height, 8)


def has_area(shape: Shape) -> bool:
    return min(size_of(shape.bounds)) > _UNSEEN


def route(stroke: Shape, shapes: Mapping[str, Shape]) -> list[Point]:
    """The stroke as it is seen: rotated, and with attached ends on their nodes."""
    points = [turned(point, stroke.bounds, stroke.rotation) for point in stretched(stroke)]
    if stroke.kind != "connector":
        return points
    points *= 2 if len(points) == 1 else 1
    targets = {at: shapes.get(stroke.style.get(end, "")) for at, end in ((0, "from"), (-1, "to"))}
    loose = []
    for at, end in ((0, "from"), (-1, "to")):
        if target := targets[at]:
            anchor = SIDES.get(stroke.style.get(f"{end}Side", "")) or stroke.style.get(f"{end}Anchor")
            points[at] = _at_anchor(anchor or (0.5, 0.5), target)
            if not anchor:
                loose.append((at, target))
    aims = points[1], points[-2]
    for at, target in loose:
        points[at] = _on_edge(target, aims[at])
    return points


def facing_side(shape: Shape, point: Point) -> str:
    """The side that a line from the centre to this point crosses."""
    (centre_x, centre_y), (width, height) = centre_of(shape.bounds), size_of(shape.bounds)
    x, y = point[0] - centre_x, point[1] - centre_y
    if abs(x) * height >= abs(y) * width:
        return "right" if x >= 0 else "left"
    return "bottom" if y >= 0 else "top"


def _at_anchor(anchor: Point, target: Shape) -> Point:
    bounds, (width, height) = target.bounds, size_of(target.bounds)
    return turned((bounds["minX"] + anchor[0] * width, bounds["minY"] + anchor[1] * height), bounds, target.rotation)


def _on_edge(target: Shape, aim: Point) -> Point:
    if not has_area(target):
        return centre_of(target.bounds)
    x, y = (fraction - 0.5 for fraction in anchor_of(aim, target))
    outlines = {"ellipse": math.hypot(x, y), "diamond": abs(x) + abs(y)}
    reach = 2 * outlines.get(target.kind, max(abs(x), abs(y))) or 1
    return _at_anchor((0.5 + x / reach, 0.5 + y / reach), target)
