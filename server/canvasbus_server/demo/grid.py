"""The grid that some boxes are nearest to being already."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

from canvasbus.core.nodes import Bounds, box, enclose, overlaps

Places = dict[str, Bounds]
_GAPS = (24, 8)  # The narrow one is for a frame that has no room for the wide one.
_NEAREST_OBSTACLES = 6


def area_of(bounds: Bounds) -> float:
    return (bounds["maxX"] - bounds["minX"]) * (bounds["maxY"] - bounds["minY"])


def contains(outer: Bounds, inner: Bounds) -> bool:
    is_within_sides = outer["minX"] <= inner["minX"] and inner["maxX"] <= outer["maxX"]
    return is_within_sides and outer["minY"] <= inner["minY"] and inner["maxY"] <= outer["maxY"]


def moved_to(bounds: Bounds, x: float, y: float) -> Bounds:
    return box(x, y, bounds["maxX"] - bounds["minX"], bounds["maxY"] - bounds["minY"])


def surroundings(bounds: Bounds) -> Bounds:
    """The box grown on every side by about half of its size."""
    margin = math.sqrt(area_of(bounds)) * 0.6
    left, top, right, bottom = bounds["minX"], bounds["minY"], bounds["maxX"], bounds["maxY"]
    return {"minX": left - margin, "minY": top - margin, "maxX": right + margin, "maxY": bottom + margin}


def arrange(
    cards: Mapping[str, Bounds], obstacles: Sequence[Bounds], frame: Bounds | None, in_view: Bounds | None
) -> Places:
    """The least move into a grid that is clear of the obstacles and inside the frame. Empty if there is none.

    A grid that stays in view is preferred, since nothing is known of what lies outside.
    """
    if _is_grid(list(cards.values())) and (frame is None or contains(frame, enclose(cards.values()))):
        return dict(cards)
    for gap in _GAPS:
        options = []
        for x, y in _corners(enclose(list(cards.values())), obstacles, frame, gap):
            for columns in range(1, len(cards) + 1):
                grid = _grid(cards, columns, x, y, gap)
                extent, effort = enclose(grid.values()), sum(_distance(grid[key], cards[key]) for key in cards)
                if frame is None or contains(frame, extent):
                    strays = effort > 0 and in_view is not None and not contains(in_view, extent)
                    options.append((effort * (2 if strays else 1), extent, grid))
        for _, extent, grid in sorted(options, key=lambda option: option[0]):
            near = [obstacle for obstacle in obstacles if overlaps(obstacle, extent)]
            if not any(overlaps(obstacle, place) for obstacle in near for place in grid.values()):
                return grid
    return {}


def _is_grid(cards: Sequence[Bounds]) -> bool:
    """Whether they fill evenly spaced rows and columns already, however wide the gaps."""
    columns, rows = _lanes((at["minX"], at["maxX"]) for at in cards), _lanes((at["minY"], at["maxY"]) for at in cards)
    for lanes in (columns, rows):
        gaps = [start - end for (_, end), (start, _) in pairwise(lanes)]
        if gaps and (min(gaps) <= 0 or max(gaps) - min(gaps) > 1):
            return False
    return len(columns) * (len(rows) - 1) < len({(at["minX"], at["minY"]) for at in cards}) == len(cards)


def _lanes(spans: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    """Each distinct start, in order, with the furthest end of the spans that start there."""
    return list(dict(sorted(spans)).items())


def _corners(
    extent: Bounds, obstacles: Sequence[Bounds], frame: Bounds | None, gap: int
) -> Iterator[tuple[float, float]]:
    """Where a grid might start: the frame's corner or the cards' own, or else just past an obstacle."""
    x, y = (frame["minX"] + gap, frame["minY"] + gap) if frame else (extent["minX"], extent["minY"])
    yield round(x), round(y)
    if obstacles:
        yield round(extent["minX"]), round(extent["minY"])
        for obstacle in sorted(obstacles, key=lambda other: _distance(other, extent))[:_NEAREST_OBSTACLES]:
            yield round(x), round(obstacle["maxY"] + gap)
            yield round(obstacle["maxX"] + gap), round(y)


def _grid(cards: Mapping[str, Bounds], columns: int, x: float, y: float, gap: int) -> Places:
    """Cards keep their reading order. A column is as wide, and a row as high, as its largest card."""
    downwards = sorted(cards, key=lambda key: (cards[key]["minY"], cards[key]["minX"]))
    rows = [
        sorted(downwards[at : at + columns], key=lambda key: cards[key]["minX"]) for at in range(0, len(cards), columns)
    ]
    sizes = {key: (_whole(at["maxX"] - at["minX"]), _whole(at["maxY"] - at["minY"])) for key, at in cards.items()}
    widths = [max(sizes[row[column]][0] for row in rows if column < len(row)) + gap for column in range(columns)]
    heights = [max(sizes[key][1] for key in row) + gap for row in rows]
    return {
        key: moved_to(cards[key], left, top)
        for row, top in zip(rows, accumulate(heights, initial=y), strict=False)
        for key, left in zip(row, accumulate(widths, initial=x), strict=False)
    }


def _whole(length: float) -> int:
    """Moving a box changes its width in the last bits, which must not change the grid."""
    return math.ceil(round(length, 3))


def _distance(a: Bounds, b: Bounds) -> float:
    return math.dist((a["minX"], a["minY"]), (b["minX"], b["minY"]))
