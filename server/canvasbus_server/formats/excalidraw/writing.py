"""Nodes as an Excalidraw file: each as it was imported, but for what has changed since."""

from collections.abc import Iterator, Mapping

from canvasbus_server.formats import geometry
from canvasbus_server.formats.board import Board, Json, KeptLabel, Shape, Source, shapes_of
from canvasbus_server.formats.excalidraw import layout, schema
from canvasbus_server.formats.excalidraw.scene import ENDS, Scene
from canvasbus_server.formats.images import media_type, to_data_url
from canvasbus_server.formats.source import original_of, rewrite, rewrite_changed

_HEADER = {"version": 2, "source": "canvasbus", "appState": {"viewBackgroundColor": "#ffffff"}}
_PLACE = ("x", "y", "width", "height", "points", "endX", "endY")


def write(board: Board) -> Json:
    shapes = shapes_of(board.nodes)
    scene = Scene(shapes, {key: wanted for key, shape in shapes.items() if (wanted := _label_id(shape))})
    files = _Files(board.assets)
    header = {} if "excalidraw" in board.file_fields else _HEADER
    # `files` fills as the elements are drawn, so it comes after them.
    content = {"type": "excalidraw", **header, "elements": _elements(scene, files), "files": files.entries}
    return board.with_file_fields("excalidraw", content)


def _elements(scene: Scene, files: "_Files") -> Iterator[Json]:
    stack = []
    for shape in scene.shapes.values():
        stack.append((shape.z_index, shape, False))
        if shape.id in scene.label_ids:
            stack.append((shape.z_index + shape.source("excalidraw").get("label", {}).get("above", 0), shape, True))
    for _, shape, is_label in sorted(stack, key=lambda entry: entry[0]):
        source = shape.source("excalidraw")
        element = _label(shape, source.get("label", {}), scene) if is_label else _element(shape, source, scene)
        if shape.kind == "image" and not is_label:
            files.add(element, shape.style.get("asset"), source)
        yield element


def _label_id(shape: Shape) -> str | None:
    """None if the node needs no text element beside its own."""
    source, label = shape.source("excalidraw"), shape.style.get("label")
    if shape.kind in ("text", "frame") or _holds_own_label(source):
        return None
    kept = source.get("label", {})
    return kept.get("id", f"{shape.id}-label") if label or (kept and label is not None) else None


def _holds_own_label(source: Source) -> bool:
    fields = source.get("fields", {})
    return "label" not in source and bool(fields.get("label", fields.get("text")))


def _element(shape: Shape, source: Source, scene: Scene) -> Json:
    written = scene.element(shape)
    if not source:
        if shape.kind == "text":
            wrapped = layout.wrap(written["text"], written["width"], written["fontSize"])
            return written | {"text": wrapped, "autoResize": False}
        return written
    element = original_of(written, source, schema.ELEMENT) | {"id": shape.id}
    if schema.kind_of(element) != shape.kind:
        return written | {"groupIds": element.get("groupIds", [])}
    _follow_place(element, written, shape)
    rewrite_changed(element, written, schema.read_look(element), shape.style, schema.LOOK_FIELDS)
    if shape.kind == "text":
        rewrite_changed(element, written, schema.read_text(element), shape.style, schema.TEXT_FIELDS)
    elif shape.kind == "frame":
        rewrite_changed(element, written, schema.read_own_label(element), shape.style, {"label": ["name"]})
    elif _holds_own_label(source):
        _follow_own_label(element, shape.style.get("label", ""))
    if shape.kind == "connector":
        _follow_bindings(element, written, shape, scene)
    if "bound" in source:
        _follow_bound(element, written["boundElements"], set(source["bound"]))
    return element


def _follow_place(element: Json, written: Json, shape: Shape) -> None:
    if (element.get("angle") or 0) != written["angle"]:
        element["angle"] = written["angle"]
    then, now = layout.read_bounds(element), layout.read_bounds(written)
    if shape.kind in geometry.STROKES:
        forms = [geometry.from_corner(layout.read_points(e), bounds) for e, bounds in ((element, then), (written, now))]
    else:
        forms = [[geometry.size_of(then)], [geometry.size_of(now)]]
    if geometry.coincide(*forms):
        layout.shift(element, now["minX"] - then["minX"], now["minY"] - then["minY"])
    else:
        rewrite(element, written, _PLACE)


def _follow_own_label(element: Json, label: str) -> None:
    if label != schema.read_own_label(element).get("label", ""):
        name = "label" if "label" in element else "text"
        element[name] = element[name] | {"text": label} if isinstance(element.get(name), dict) else label


def _follow_bindings(element: Json, written: Json, connector: Shape, scene: Scene) -> None:
    for end, name in ENDS:
        then, now = schema.bound_id(element, name), connector.style.get(end)
        was_dangling = now is None and not scene.target(then)
        if not was_dangling and (then != now or not scene.target(now)):
            rewrite(element, written, (f"{name}Binding", name))


def _follow_bound(element: Json, bound: list[Json], then: set[str]) -> None:
    """Change the element's own list only by what has been bound or unbound since the import."""
    if (now := {entry["id"] for entry in bound}) != then:
        listed = element.get("boundElements")
        entries = {str(e.get("id")): e for e in listed if isinstance(e, dict)} if isinstance(listed, list) else {}
        entries |= {entry["id"]: entry for entry in bound if entry["id"] not in then}
        element["boundElements"] = [entry for key, entry in entries.items() if key in now or key not in then]


def _label(shape: Shape, kept: KeptLabel, scene: Scene) -> Json:
    written, (x, y) = scene.label(shape)
    if "at" not in kept:
        return written
    # A field that was not kept is written for the label as it is now, so only kept ones need to follow.
    text = original_of(written, kept, schema.ELEMENT) | {"id": written["id"], "containerId": written["containerId"]}
    fields, then = kept.get("fields", {}), schema.read_text(text)
    layout.shift(text, (x - kept["at"][0]) * ("x" in fields), (y - kept["at"][1]) * ("y" in fields))
    rewrite_changed(text, written, then, shape.style, schema.TEXT_FIELDS)
    width, height = kept.get("size", (0, 0))
    if written["width"] > width or written["height"] > height:
        rewrite(text, written, _PLACE)
    return text


class _Files:
    def __init__(self, assets: Mapping[str, bytes]) -> None:
        self._assets = assets
        self.entries: dict[str, Json] = {}
        self._asset_of: dict[str, str | None] = {}

    def add(self, element: Json, asset: str | None, source: Source) -> None:
        kept, file_id = source.get("image", {}), element.get("fileId")
        fields = kept.get("fields", {})
        # Two imports may have used one file id for different images.
        if asset != kept.get("asset") or self._asset_of.get(file_id or "", asset) != asset:
            element["fileId"] = file_id = asset
            fields = {}
        if file_id is None or file_id in self.entries:
            return
        self._asset_of[file_id] = asset
        if image := self._assets.get(asset or ""):
            fields = fields or {"id": file_id, "mimeType": media_type(image), "created": 1}
            declared = fields.get("mimeType")
            self.entries[file_id] = fields | {
                "dataURL": to_data_url(image, declared if isinstance(declared, str) else None)
            }
        elif "dataURL" in fields:
            self.entries[file_id] = fields
