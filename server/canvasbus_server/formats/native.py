"""Our own JSON: the nodes as they are, with their images."""

from typing import Any, NotRequired

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from canvasbus.client.replies import Format
from canvasbus.core.errors import InvalidError
from canvasbus.core.values import JsonObject, format_path
from canvasbus_server.formats.board import Board, Json, Numeric, check, checked_node, style_of, taken_from
from canvasbus_server.formats.images import asset_id, from_data_url, to_data_url

TYPE = "canvasbus"
_VERSION = 1
_NUMERIC_KEYS = ("fontSize", "strokeWidth", "opacity", "points", "fromAnchor", "toAnchor")
_KNOWN = ("type", "version", "revision", "nodes", "assets", "fileFields")


class _Header(TypedDict, total=False):
    version: int
    assets: dict[str, str]
    fileFields: dict[Format, JsonObject]


class _Numbers(TypedDict):
    bounds: dict[str, Numeric]
    rotation: NotRequired[Numeric]
    zIndex: NotRequired[Numeric]


_HEADER, _NUMBERS = TypeAdapter(_Header), TypeAdapter(_Numbers)


def read(content: Json) -> Board:
    header = check(_HEADER, content, "")
    if header.get("version", _VERSION) > _VERSION:
        raise InvalidError("the file is from a newer canvasbus; upgrade to read it", path="version")
    board = Board(file_fields={**header.get("fileFields", {})})  # type: ignore[dict-item]
    if unknown := {key: content[key] for key in content if key not in _KNOWN}:
        board.file_fields["json"] = unknown
    for name, url in header.get("assets", {}).items():
        if (image := from_data_url(url)) is None or asset_id(image) != name:
            raise InvalidError("is not the image that its id names", path=format_path(["assets", name]))
        board.assets[name] = image
    seen: set[str] = set()
    for at, item in taken_from(content, "nodes"):
        numbers: Any = check(_NUMBERS, item, f"nodes[{at}]")
        if isinstance(item["bounds"].get("minX"), str) and isinstance(payload := item.get("payload"), dict):
            # Only here is it clear that text in the payload was meant as numbers too.
            numbers["payload"] = payload | {k: value for k, value in style_of(payload).items() if k in _NUMERIC_KEYS}
        board.nodes.append(node := checked_node(item | numbers, f"nodes[{at}]"))
        if node["id"] in seen:
            raise InvalidError(f"an earlier node also has the id {node['id']!r}", path=f"nodes[{at}].id")
        seen.add(node["id"])
    return board


def write(board: Board) -> Json:
    content = {
        "type": TYPE,
        "version": _VERSION,
        "revision": board.revision,
        "nodes": board.nodes,
        "assets": {name: to_data_url(image) for name, image in board.assets.items()},
        "fileFields": {name: fields for name, fields in board.file_fields.items() if name != "json"},
    }
    return board.with_file_fields("json", content)
