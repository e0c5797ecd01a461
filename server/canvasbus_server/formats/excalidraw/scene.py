"""Nodes as the elements that they would be if no file had ever held them."""

import zlib
from collections.abc import Mapping

from canvasbus_server.formats import geometry
from canvasbus_server.formats.board import Ids, Json, Shape
from canvasbus_server.formats.excalidraw import layout
from canvasbus_server.formats.excalidraw.schema import CONTAINERS, INK, type_of, write_font, write_look
from canvasbus_server.formats.geometry import Point, tidy

ENDS = (("from", "start"), ("to", "end"))
_OWN_FIELDS: dict[str, Json] = {
    "arrow": {"lastCommittedPoint": None},
    "line": {"lastCommittedPoint": None, "startBinding": None, "endBinding": None},
    "freedraw": {"lastCommittedPoint": None, "pressures": [], "simulatePressure": True},
    "image": {"status": "saved", "scale": [1, 1]},
}


class Scene:
    def __init__(self, shapes: Mapping[str, Shape], label_ids: Mapping[str, str]) -> None:
        """`label_ids` has, by node, the id wanted for each label that is an element of its own."""
        self.shapes = shapes
        ids = Ids(shapes)
        self.label_ids = {node_id: ids.claim(wanted) for node_id, wanted in label_ids.items()}
        self._arrows: dict[str, dict[str, None]] = {}
        for shape in shapes.values():
            if shape.kind == "connector":
                for end, _ in ENDS:
                    if target := self.target(shape.style.get(end)):
                        self._arrows.setdefault(target.id, {})[shape.id] = None

    def target(self, node_id: str | None) -> Shape | None:
        """The node, if an arrow can be bound to it."""
        shape = self.shapes.get(node_id or "")
        return shape if shape and geometry.has_area(shape) and shape.kind not in geometry.STROKES else None

    def course(self, stroke: Shape) -> tuple[list[Point], float]:
        """A stroke's points and angle. Once an end has followed its node, the rotation is part of the points."""
        points = geometry.stretched(stroke)
        if stroke.kind == "connector":
            route = geometry.route(stroke, self.shapes)
            ends = [geometry.turned(point, stroke.bounds, stroke.rotation) for point in (points[0], points[-1])]
            if not geometry.coincide(ends, [route[0], route[-1]]):
                return route, 0
        return points, stroke.rotation

    def element(self, shape: Shape) -> Json:
        element_type, style = type_of(shape.kind), shape.style
        if shape.kind in geometry.STROKES:
            points, angle = self.course(shape)
            place = layout.write_points(points)
        else:
            place, angle = layout.write_bounds(shape.bounds), shape.rotation
        element = _new_element(shape.id, element_type, place, angle, write_look(shape))
        element["boundElements"] = [{"id": arrow, "type": "arrow"} for arrow in self._arrows.get(shape.id, ())]
        if shape.id in self.label_ids and element_type in CONTAINERS:
            element["boundElements"].insert(0, {"id": self.label_ids[shape.id], "type": "text"})
        if element_type == "text":
            label, font = style.get("label", ""), write_font(style, centred=False)
            element |= {**font, "text": label, "originalText": label, "containerId": None, "autoResize": True}
            element["strokeColor"] = style.get("labelColor", element["strokeColor"])
        elif element_type == "frame":
            element["name"] = style.get("label")
        elif element_type == "image":
            element["fileId"] = style.get("asset")
        elif element_type == "arrow":
            for end, name in ENDS:
                target = self.target(style.get(end))
                element[f"{name}Binding"] = target and {"elementId": target.id, "focus": 0, "gap": 1}
        return element

    def label(self, shape: Shape) -> tuple[Json, Point]:
        """The text element for a node's label, and the point that it hangs from."""
        label, font = shape.style.get("label", ""), write_font(shape.style, centred=True)
        text = {**font, "text": layout.wrap(label, layout.label_width(shape), font["fontSize"]), "originalText": label}
        route = geometry.route(shape, self.shapes) if shape.kind in geometry.STROKES else []
        (x, y), (width, height) = layout.label_anchor(shape, route, text), layout.measure(text)
        across, down = layout.alignment(text)
        place = {"x": tidy(x - across * width), "y": tidy(y - down * height), "width": width, "height": height}
        look = write_look(shape._replace(kind="text", style={"stroke": shape.style.get("labelColor", INK)}))
        element = _new_element(self.label_ids[shape.id], "text", place, 0 if route else shape.rotation, look)
        container = shape.id if type_of(shape.kind) in CONTAINERS else None
        return element | text | {"containerId": container, "autoResize": True}, (x, y)


def _new_element(element_id: str, element_type: str, place: Json, angle: float, look: Json) -> Json:
    return {
        "id": element_id,
        "type": element_type,
        **place,
        "angle": tidy(angle, None),
        **look,
        "roughness": 0,
        "groupIds": [],
        "frameId": None,
        "seed": zlib.crc32(element_id.encode(errors="replace")) >> 1,
        "version": 1,
        "versionNonce": 0,
        "isDeleted": False,
        "boundElements": [],
        "updated": 1,
        "locked": False,
        **_OWN_FIELDS.get(element_type, {}),
    }
