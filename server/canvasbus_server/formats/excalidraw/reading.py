"""An Excalidraw file as nodes. Deleted elements, and images that no element shows, are left behind."""

import re

from canvasbus.client.editing import given
from canvasbus.core.errors import InvalidError
from canvasbus_server.formats import geometry
from canvasbus_server.formats.board import Board, Json, Shape, check, taken_from, unique_ids
from canvasbus_server.formats.excalidraw import layout, schema
from canvasbus_server.formats.excalidraw.scene import ENDS, Scene
from canvasbus_server.formats.images import asset_id, from_data_url
from canvasbus_server.formats.source import difference

_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def read(content: Json) -> Board:
    files = content.get("files") or {}
    if not isinstance(files, dict):
        raise InvalidError("must be an object", path="files")
    unknown = {key: value for key, value in content.items() if key not in ("type", "elements", "files")}
    board = Board(file_fields={"excalidraw": unknown})
    elements, places = _live_elements(content)
    heights = {element_id: height for height, element_id in enumerate(elements)}
    labels = _take_labels(elements)
    images = _Images(files, board.assets)
    shapes = {key: _shape(element, heights[key], labels.get(key), images) for key, element in elements.items()}
    targets = Scene(shapes, {})
    for key, element in elements.items():
        if element["type"] == "arrow":
            _attach(shapes[key], element, targets)
    scene = Scene(shapes, {key: label["id"] for key, label in labels.items()})
    for key, shape in shapes.items():
        element, written = elements.pop(key), scene.element(shape)
        source = {"format": "excalidraw", **difference(element, written)}
        if element.get("boundElements") != written["boundElements"]:
            source["bound"] = [entry["id"] for entry in written["boundElements"]]
        if label := labels.pop(key, None):
            written, anchor = scene.label(shape)
            size = written["width"], written["height"]
            source["label"] = {"id": label["id"], "at": anchor, "size": size, **difference(label, written)}
            if (above := heights[label["id"]] - heights[key]) != 1:
                source["label"]["above"] = above
        if shape.kind == "image" and (kept := images.kept(element.get("fileId") or "")):
            source["image"] = kept
        board.nodes.append(shape.to_node(places[key], source=source))
    return board


def _live_elements(content: Json) -> tuple[dict[str, Json], dict[str, str]]:
    """The elements by id, and where in the file each is."""
    live = {}
    for at, item in taken_from(content, "elements"):
        if not (isinstance(item, dict) and item.get("isDeleted") is True):
            element = check(schema.ELEMENT, _with_whole_characters(item), f"elements[{at}]")
            if not element.get("isDeleted"):
                live[f"elements[{at}]"] = element
    ids = unique_ids([element.get("id") for element in live.values()], "element")
    for element, element_id in zip(live.values(), ids, strict=True):
        element["id"] = element_id
    return dict(zip(ids, live.values(), strict=True)), dict(zip(ids, live, strict=True))


def _with_whole_characters(item: object) -> object:
    """Excalidraw has wrapped lines between the halves of an emoji. The text as typed is whole."""
    if isinstance(item, dict) and _HALF_A_CHARACTER.search(str(item.get("text"))):
        return item | {"text": item.get("originalText", item["text"])}
    return item


def _take_labels(elements: dict[str, Json]) -> dict[str, Json]:
    """Remove each container's bound text from `elements`, and return them by container."""
    labels: dict[str, Json] = {}
    for element in list(elements.values()):
        container = elements.get(element.get("containerId") or "") if element["type"] == "text" else None
        if container and container["type"] in schema.CONTAINERS and container["id"] not in labels:
            labels[container["id"]] = elements.pop(element["id"])
    return labels


class _Images:
    """The file's images, each decoded once however many elements show it."""

    def __init__(self, files: Json, assets: dict[str, bytes]) -> None:
        self._entries = {file_id: entry for file_id, entry in files.items() if isinstance(entry, dict)}
        self._assets = assets
        self._asset_of: dict[str, str | None] = {}

    def asset(self, file_id: str) -> str | None:
        if file_id not in self._asset_of:
            self._asset_of[file_id] = None
            if image := from_data_url(self._entries.get(file_id, {}).get("dataURL")):
                self._asset_of[file_id] = name = asset_id(image)
                self._assets[name] = image
                del self._entries[file_id]["dataURL"]
        return self._asset_of[file_id]

    def kept(self, file_id: str) -> Json:
        """The first element to show an image keeps the rest of its entry, which is all of one that holds no image."""
        return given(asset=self.asset(file_id), fields=self._entries.pop(file_id, None))


def _shape(element: Json, height: int, label: Json | None, images: _Images) -> Shape:
    kind, bounds, style = schema.kind_of(element), layout.read_bounds(element), schema.read_look(element)
    text = element if kind == "text" else label
    style |= schema.read_text(text) if text else schema.read_own_label(element)
    if kind in geometry.STROKES:
        style["points"] = geometry.from_corner(layout.read_points(element), bounds)
    if kind == "image" and (asset := images.asset(element.get("fileId") or "")):
        style["asset"] = asset
    return Shape(element["id"], kind, bounds, element.get("angle") or 0, height, style)


def _attach(connector: Shape, element: Json, scene: Scene) -> None:
    points = geometry.stretched(connector)
    for (end, name), point in zip(ENDS, (points[0], points[-1]), strict=True):
        if target := scene.target(schema.bound_id(element, name)):
            anchor = geometry.anchor_of(geometry.turned(point, connector.bounds, connector.rotation), target)
            connector.style.update({end: target.id, f"{end}Anchor": anchor})
