"""Files in and out: Excalidraw, JSON Canvas and our own JSON. Nothing here does I/O."""

import json
from collections.abc import Iterator
from typing import Any

from canvasbus.client.replies import Format
from canvasbus.core.errors import InvalidError
from canvasbus.core.values import MAX_DEPTH
from canvasbus_server.formats import excalidraw, jsoncanvas, native
from canvasbus_server.formats.board import Board, Json
from canvasbus_server.formats.encoding import json_chunks

_MODULES = {"json": native, "excalidraw": excalidraw, "jsoncanvas": jsoncanvas}
_EXPECTED = "expected an Excalidraw, JSON Canvas or canvasbus JSON file"
_LOOKALIKES = {
    b"version https://git-lfs": "a Git LFS pointer; run `git lfs pull` to get the real one",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"%PDF": "a PDF",
    b"PK\x03\x04": "a ZIP archive",
    b"\x1f\x8b": "compressed with gzip",
    b"<": "HTML, SVG or XML",
    b"---": "Markdown or YAML",
}


def read_board(data: bytes) -> tuple[Format, Board]:
    """Tell the format from the content. Raises InvalidError, naming the cause."""
    content = _parse(data)
    if not isinstance(content, dict):
        raise InvalidError(f"the file is JSON but not an object; {_EXPECTED}")
    file_format = _format_of(content)
    board: Board = _MODULES[file_format].read(content)
    return file_format, board


def write_board(board: Board, file_format: Format) -> Iterator[bytes]:
    return json_chunks(_MODULES[file_format].write(board))


def _parse(data: bytes) -> Any:
    try:
        # The hook is Python code, so a thread that parses a large file lets the event loop run.
        return json.loads(data, object_hook=lambda fields: fields)
    except RecursionError:
        raise InvalidError(f"the file is nested deeper than the limit of {MAX_DEPTH} levels") from None
    except ValueError as error:
        raise InvalidError(f"the file is {_diagnose(data, error)}") from None


def _diagnose(data: bytes, error: ValueError) -> str:
    for start, description in _LOOKALIKES.items():
        if data.startswith(start):
            return f"{description}; {_EXPECTED}"
    if isinstance(error, UnicodeDecodeError):
        if error.end == len(error.object):
            return "cut short: it ends in the middle of a character"
        return f"not UTF-8 or UTF-16 text (at byte {error.start}); save it as UTF-8"
    if not isinstance(error, json.JSONDecodeError):
        return "not valid JSON: a number has too many digits"
    text = error.doc.strip()
    if not text:
        return "empty"
    if text[0] not in "{[":
        return f"not JSON; {_EXPECTED}"
    if error.msg.startswith("Unterminated") or not any(mark in error.doc[error.pos :] for mark in "]}"):
        return f"cut short or has stray text at its end: the JSON stops at line {error.lineno}, column {error.colno}"
    return f"not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"


def _format_of(content: Json) -> Format:
    declared, nodes = content.get("type"), content.get("nodes")
    if declared == "excalidrawlib":
        raise InvalidError("the file is an Excalidraw library; place its items on a board and save that")
    if declared in ("excalidraw", "excalidraw/clipboard") or isinstance(content.get("elements"), list):
        return "excalidraw"
    first = nodes[0] if isinstance(nodes, list) and nodes else None
    if declared == native.TYPE or (isinstance(first, dict) and "bounds" in first and "x" not in first):
        return "json"
    if "nodes" in content or "edges" in content or not content:
        return "json" if content.keys() == {"revision", "nodes"} else "jsoncanvas"
    raise InvalidError(f"the file is JSON with neither `elements` nor `nodes`; {_EXPECTED}")
