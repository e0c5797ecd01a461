"""Large JSON, written a piece at a time."""

from collections.abc import Iterator, Mapping
from typing import Any

import orjson

_CHUNK_BYTES = 256 * 1024


def json_chunks(content: Mapping[str, Any]) -> Iterator[bytes]:
    """A top-level list may be an iterator. Each item gets a line of its own, so that files compare well."""
    chunk = bytearray(b"{")
    for at, (key, value) in enumerate(content.items()):
        chunk += (b",\n" if at else b"\n") + orjson.dumps(key) + b":"
        if not isinstance(value, list | Iterator):
            chunk += orjson.dumps(value)
            continue
        chunk += b"["
        for index, item in enumerate(value):
            chunk += (b",\n" if index else b"\n") + orjson.dumps(item)
            if len(chunk) >= _CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
        chunk += b"]"
    yield bytes(chunk + b"\n}\n")
