"""Small boards with the oddities of real files, and a way through import and export with no server."""

import base64
import json

from canvasbus import CommandBus, box
from canvasbus_server.formats import read_board, write_board
from canvasbus_server.formats.board import Board
from canvasbus_server.formats.renaming import fit_beside

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(40))
PNG_URL = "data:image/png;base64," + base64.b64encode(PNG).decode()


def element(element_id, element_type, x, y, width, height, **fields):
    place = {"x": x, "y": y, "width": width, "height": height, "angle": 0}
    look = {"strokeColor": "#1971c2", "backgroundColor": "transparent", "fillStyle": "cross-hatch", "opacity": 100}
    return {"id": element_id, "type": element_type, **place, **look, "groupIds": [], "seed": 7, **fields}


def text(element_id, x, y, shown, typed=None, **fields):
    font = {"fontSize": 20, "fontFamily": 1, "textAlign": "center", "verticalAlign": "middle"}
    return element(element_id, "text", x, y, 90.5, 50, text=shown, originalText=typed or shown, **font, **fields)


def drawing():
    listed = [{"type": "arrow", "id": "arrow"}, {"type": "text", "id": "_caption"}, {"type": "arrow", "id": "gone"}]
    ends = {
        "startBinding": {"elementId": "-box", "focus": 0.2, "gap": 5},
        "endBinding": {"elementId": "oval", "focus": -0.1, "gap": 3.5},
    }
    scribble = [[3.3333333333, -1], [-20.123456789, 7.1], [4, 9]]
    elements = [
        element("-box", "rectangle", 0.1, 0.2, 200.7, 99.3, backgroundColor="#ffec99", boundElements=listed),
        element("oval", "ellipse", 400, 10, 80, 60, angle=7.5, groupIds=["inner", "outer"], customData={"id": "oval"}),
        text("_caption", 55.2, 24.85, "Café\nplan 😀", "Café plan 😀", containerId="-box"),
        element("arrow", "arrow", 205, 50, 190, 30, points=[[0, 0], [90.5, -30], [190, -5]], **ends),
        text("on-arrow", 250, -5, "yes", containerId="arrow"),
        element("loose", "arrow", 5, 300, 50, 0, points=[[0, 0], [-50, 0]], endBinding={"elementId": "gone"}),
        element("ink", "freedraw", 10, 200, 24.1, 10, points=scribble, pressures=[0.1, 0.5, 0.2]),
        element("old", "draw", 0, 0, 0, 5, points=[[0, 0], [0, 5]], strokeSharpness="round", boundElementIds=None),
        text("title", 0, -100, "Title", containerId="gone", link="https://example.com/", frameId="frame"),
        element("photo", "image", 500, 200, 64, 64, fileId="file-1", scale=[-1, 1]),
        element("frame", "frame", -20, -120, 700, 500, name="Sprint"),
        element("web", "embeddable", 0, 600, -30, 40, link="https://example.com/video"),
        {"id": "made", "type": "rectangle", "x": 0, "y": 700, "width": 90, "height": 40, "label": {"text": "Inline"}},
        {"id": "pointless", "type": "arrow", "x": 45, "y": 745, "endX": 45, "endY": 800, "start": {"id": "made"}},
    ]
    files = {"file-1": {"id": "file-1", "mimeType": "image/png", "dataURL": PNG_URL, "created": 5}}
    return {"type": "excalidraw", "version": 2, "elements": elements, "appState": {"gridSize": 20}, "files": files}


def canvas():
    size = {"width": 200, "height": 100}
    return {
        "nodes": [
            {"id": "group", "type": "group", "x": -50, "y": -50, "width": 900, "height": 400, "label": "Ideas"},
            {"id": "a", "type": "text", "x": 0, "y": 0, **size, "text": "# Café <b>😀</b>", "color": "1", "own": [1]},
            {"id": "b", "type": "file", "x": 400, "y": 0, **size, "file": "notes/b.md", "subpath": "#top"},
            {"id": "c", "type": "link", "x": 0.5, "y": 200, **size, "url": "https://example.com/", "color": "#ABC"},
            {"id": "d", "type": "text", "x": 400, "y": 200, **size, "text": "", "color": "#333333"},
        ],
        "edges": [
            {"id": "ab", "fromNode": "a", "fromSide": "right", "toNode": "b", "toSide": "left", "label": "leads to"},
            {"id": "c", "fromNode": "c", "toNode": "group", "fromEnd": "arrow", "toEnd": "none", "color": "4"},
            {"id": "dangling", "fromNode": "d", "toNode": "gone"},
        ],
        "metadata": {"version": "1.0"},
    }


def encoded(content):
    return json.dumps(content, ensure_ascii=False).encode()


class Workbench:
    """A document that files go into and come out of."""

    def __init__(self, *files):
        self.bus, self.extras = CommandBus(), Board()
        for content in files:
            self.add(content)

    @property
    def nodes(self):
        return self.bus.nodes

    def add(self, content):
        _, board = read_board(content if isinstance(content, bytes) else encoded(content))
        self.extras.assets |= board.assets
        self.extras.file_fields |= board.file_fields
        nodes, renamed = fit_beside(board.nodes, self.nodes.values())
        if nodes:
            self.edit(*({"type": "create", "node": node} for node in nodes))
        return renamed

    def edit(self, *commands):
        self.bus.submit({"actionId": str(self.bus.revision), "commands": list(commands)})

    def shift(self, node_id, across, down):
        left, top, right, bottom = self.nodes[node_id]["bounds"].values()
        bounds = box(left + across, top + down, right - left, bottom - top)
        self.edit({"type": "update", "id": node_id, "patch": {"bounds": bounds}})

    def export(self, file_format):
        board = Board(list(self.nodes.values()), self.extras.assets, self.extras.file_fields)
        return json.loads(b"".join(write_board(board, file_format)))


def by_id(items):
    return {item["id"]: item for item in items}


def changes(before, after):
    """For each item that differs, the fields that do."""
    before, after = by_id(before), by_id(after)
    assert before.keys() == after.keys()
    fields = {
        key: {f for f in old | after[key] if old.get(f, ...) != after[key].get(f, ...)} for key, old in before.items()
    }
    return {key: names for key, names in fields.items() if names}
