"""JSON Canvas, the format of Obsidian's canvases: https://jsoncanvas.org/spec/1.0/."""

import re
from collections.abc import Mapping
from html import escape
from typing import Any, Required

from pydantic import TypeAdapter, with_config
from typing_extensions import TypedDict

from canvasbus.client.editing import given
from canvasbus.core.nodes import Bounds, box, footprint
from canvasbus_server.formats import geometry
from canvasbus_server.formats.board import (
    FOREIGN,
    Board,
    Ids,
    Json,
    Numeric,
    Shape,
    check,
    shapes_of,
    style_of,
    taken_from,
    unique_ids,
)
from canvasbus_server.formats.colors import read_color, write_color
from canvasbus_server.formats.images import asset_id, from_data_url, to_data_url
from canvasbus_server.formats.source import difference, original_of, rewrite, rewrite_changed


@with_config(FOREIGN)
class _Item(TypedDict, total=False):
    id: str | None
    color: str | None
    label: str | None


@with_config(FOREIGN)
class _Node(_Item, total=False):
    type: str | None
    x: Required[Numeric]
    y: Required[Numeric]
    width: Numeric | None
    height: Numeric | None
    text: str | None
    file: str | None
    url: str | None


@with_config(FOREIGN)
class _Edge(_Item, total=False):
    fromNode: Required[str]
    toNode: Required[str]


_NODE: TypeAdapter[Any] = TypeAdapter(_Node)
_EDGE: TypeAdapter[Any] = TypeAdapter(_Edge)
_DEFAULT_SIZE = 250, 60
_CONTENT = ("type", "text", "label", "file", "url")
_NODE_FIELDS = dict.fromkeys(("label", "file", "link", "asset"), _CONTENT) | {"fill": ["color"], "stroke": ["color"]}
_EDGE_FIELDS = {
    "label": ["label"],
    "stroke": ["color"],
    "from": ["fromNode"],
    "to": ["toNode"],
    "fromSide": ["fromSide"],
    "toSide": ["toSide"],
    "startArrow": ["fromEnd"],
    "endArrow": ["toEnd"],
}
# The format has no images or strokes of its own, but a text node is Markdown.
_PICTURE = re.compile(r"!\[\]\((data:image/[^)]+)\)(?:\n\n(.+))?", re.DOTALL)


def read(content: Json) -> Board:
    board = Board()
    if unknown := {key: value for key, value in content.items() if key not in ("nodes", "edges")}:
        board.file_fields["jsoncanvas"] = unknown
    nodes = [check(_NODE, item, f"nodes[{at}]") for at, item in taken_from(content, "nodes")]
    edges = [check(_EDGE, item, f"edges[{at}]") for at, item in taken_from(content, "edges")]
    ids = unique_ids([item.get("id") for item in (*nodes, *edges)], "node")
    shapes: dict[str, Shape] = {}
    for at, item in enumerate(nodes):
        item["id"] = ids[at]
        kind, style = _read_content(item, board.assets)
        shapes[ids[at]] = shape = Shape(ids[at], kind, _read_bounds(item), 0, at, style)
        source = {"format": "jsoncanvas", **difference(item, _write_node(shape, shapes, board.assets))}
        board.nodes.append(shape.to_node(f"nodes[{at}]", source=source, **given(markdown=kind == "card" or None)))
    for at, item in enumerate(edges, len(nodes)):
        item["id"] = item.get("id") or ids[at]
        shape = Shape(ids[at], "connector", box(0, 0, 0, 0), 0, at, _read_edge(item, shapes))
        points = geometry.route(shape, shapes)
        shape = shape._replace(bounds=geometry.around(points))
        source = {"format": "jsoncanvas", **difference(item, _write_edge(shape, shapes))}
        points = geometry.from_corner(points, shape.bounds)
        board.nodes.append(shape.to_node(f"edges[{at - len(nodes)}]", points=points, source=source))
    return board


def write(board: Board) -> Json:
    shapes = shapes_of(board.nodes)
    edges = [shape for shape in shapes.values() if _is_edge(shape)]
    for edge in edges:
        del shapes[edge.id]
    edge_ids = Ids()
    written_edges = [item for edge in edges if (item := _export_edge(edge, shapes))]
    for item in written_edges:
        item["id"] = edge_ids.claim(item.get("id") or "edge")
    nodes = (_export_node(shape, shapes, board.assets) for shape in shapes.values())
    return board.with_file_fields("jsoncanvas", {"nodes": nodes, "edges": written_edges})


def _is_edge(shape: Shape) -> bool:
    if shape.kind != "connector":
        return False
    kept = shape.source("jsoncanvas").get("fields", {})
    return all(end in shape.style or f"{end}Node" in kept for end in ("from", "to"))


def _read_bounds(item: Json) -> Bounds:
    width, height = item.get("width"), item.get("height")
    size = _DEFAULT_SIZE[0] if width is None else width, _DEFAULT_SIZE[1] if height is None else height
    return geometry.spanning(item["x"], item["y"], *size)


def _read_content(item: Json, assets: dict[str, bytes]) -> tuple[str, Json]:
    """The kind and the payload. An image that is found is added to `assets`."""
    colors, label, text = read_color(item.get("color"), filled=True), item.get("label"), item.get("text")
    if item.get("type") == "group":
        return "frame", colors | given(label=label)
    if item.get("type") == "file":
        return "file", colors | given(label=label or item.get("file"), file=item.get("file"))
    if item.get("type") == "link":
        return "link", colors | given(label=label or item.get("url"), link=item.get("url"))
    if (picture := _PICTURE.fullmatch(text or "")) and (image := from_data_url(picture[1])):
        assets[asset_id(image)] = image
        return "image", colors | given(asset=asset_id(image), label=picture[2])
    return "card", colors | given(label=label if text is None else text)


def _write_node(shape: Shape, shapes: Mapping[str, Shape], assets: Mapping[str, bytes]) -> Json:
    style, label = shape.style, shape.style.get("label")
    bounds = footprint({"bounds": shape.bounds, "rotation": shape.rotation})  # type: ignore[typeddict-item]
    image = assets.get(style.get("asset", "")) if shape.kind == "image" else None
    if shape.kind in geometry.STROKES:
        bounds, image = _draw(shape, geometry.route(shape, shapes))
    if shape.kind == "frame":
        content = given(type="group", label=label)
    elif shape.kind == "file" and "file" in style:
        content = given(type="file", file=style["file"], label=None if label == style["file"] else label)
    elif "link" in style and (shape.kind == "link" or not (label or image)):
        content = given(type="link", url=style["link"], label=None if label == style["link"] else label)
    else:
        parts = image and f"![]({to_data_url(image)})", label, "link" in style and f"<{style['link']}>"
        content = {"type": "text", "text": "\n\n".join(part for part in parts if isinstance(part, str))}
    width, height = geometry.size_of(bounds)
    exact = {"x": bounds["minX"], "y": bounds["minY"], "width": width, "height": height}
    place = {name: geometry.tidy(value, 0) for name, value in exact.items()}
    return {"id": shape.id, **content, **place, **given(color=write_color(style))}


def _export_node(shape: Shape, shapes: Mapping[str, Shape], assets: Mapping[str, bytes]) -> Json:
    written = _write_node(shape, shapes, assets)
    if not (source := shape.source("jsoncanvas")).keys() - {"format"}:
        return written
    item: Json = original_of(written, source, _NODE) | {"id": shape.id}
    (kind, style), bounds = _read_content(item, {}), _read_bounds(item)
    rewrite_changed(item, written, style, shape.style, _NODE_FIELDS)
    if kind != shape.kind:
        rewrite(item, written, _CONTENT)
    if not geometry.coincide([geometry.size_of(bounds)], [geometry.size_of(shape.bounds)]):
        rewrite(item, written, ("x", "y", "width", "height"))
    for name, edge in (("x", "minX"), ("y", "minY")):
        if shift := geometry.tidy(shape.bounds[edge] - _read_bounds(item)[edge]):  # type: ignore[literal-required]
            item[name] = geometry.tidy(item[name] + shift, 0)
    return item


def _draw(stroke: Shape, points: list[geometry.Point]) -> tuple[Bounds, bytes]:
    reach, margin = geometry.around(points), 8
    width, height = (round(length) + 2 * margin for length in geometry.size_of(reach))
    bounds = box(reach["minX"] - margin, reach["minY"] - margin, width, height)
    path = " ".join(f"{x:g},{y:g}" for x, y in geometry.from_corner(points, bounds))
    color, thickness = escape(stroke.style.get("stroke", "#1e1e1e")), stroke.style.get("strokeWidth", 2)
    has_head = stroke.style.get("endArrow", "arrow" if stroke.kind == "connector" else "none") != "none"
    head = '<marker id="h" overflow="visible" orient="auto"><path d="M-5-3 0 0-5 3"/></marker>' if has_head else ""
    return bounds, (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" fill="none" stroke="{color}">'
        f'{head}<polyline points="{path}" stroke-width="{thickness}" marker-end="url(#h)"/></svg>'
    ).encode()


def _read_edge(item: Json, shapes: Mapping[str, Shape]) -> Json:
    ends = {end: item[f"{end}Node"] for end in ("from", "to") if item[f"{end}Node"] in shapes}
    sides = given(fromSide=item.get("fromSide"), toSide=item.get("toSide"))
    heads = given(startArrow=item.get("fromEnd"), endArrow=item.get("toEnd"))
    return style_of(ends | sides | heads | given(label=item.get("label")) | read_color(item.get("color"), filled=False))


def _write_edge(edge: Shape, shapes: Mapping[str, Shape]) -> Json:
    style, item = edge.style, {"id": edge.id}
    for at, end, head in ((0, "from", "startArrow"), (-1, "to", "endArrow")):
        target, side = shapes.get(style.get(end, "")), style.get(f"{end}Side")
        if target and not side:
            side = geometry.facing_side(target, geometry.route(edge, shapes)[at])
        tip = style.get(head) and ("none" if style[head] == "none" else "arrow")
        item |= given(**{f"{end}Node": target and target.id, f"{end}Side": side, f"{end}End": tip})
    return item | given(color=write_color(given(stroke=style.get("stroke"))), label=style.get("label"))


def _export_edge(edge: Shape, shapes: Mapping[str, Shape]) -> Json | None:
    """None if a node at its end was deleted: in this format an edge goes with its nodes."""
    if any(end in edge.style and edge.style[end] not in shapes for end in ("from", "to")):
        return None
    written = _write_edge(edge, shapes)
    item = original_of(written, edge.source("jsoncanvas"), _EDGE)
    if "fromNode" not in item or "toNode" not in item:
        return None
    rewrite_changed(item, written, _read_edge(item, shapes), edge.style, _EDGE_FIELDS)
    return item if "fromNode" in item and "toNode" in item else None
