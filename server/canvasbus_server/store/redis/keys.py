"""The names and forms of what is kept in Redis."""

from typing import NamedTuple

import msgpack

from canvasbus.core.log import Batch, Position

#: Lua's cmsgpack knows strings but not MessagePack's binary type.
pack_for_lua = msgpack.Packer(use_bin_type=False).pack
_SERVER_TAG = ".server"  # No document's id starts with a dot.


class DocumentKeys(NamedTuple):
    """They share a hash tag, so one script can use them all in a Cluster."""

    head: bytes
    log: bytes
    lock: bytes
    snapshot: bytes
    blobs: bytes


class Keys:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.format = f"{prefix}:format".encode()
        self.index = f"{prefix}:{{{_SERVER_TAG}}}:documents".encode()
        #: Made once for each open document, since every append needs them.
        self.of_open: dict[str, DocumentKeys] = {}

    def of(self, doc: str) -> DocumentKeys:
        if known := self.of_open.get(doc):
            return known
        stem = f"{self._prefix}:{{{doc or _SERVER_TAG}}}:".encode()
        return DocumentKeys(stem + b"head", stem + b"log", stem + b"lock", stem + b"snapshot", stem + b"blobs")

    def slots(self, pool: str) -> bytes:
        return f"{self._prefix}:slots:{pool}".encode()


def blob_field(kind: str, name: str) -> str:
    return f"{kind}\0{name}"


def format_head(position: Position) -> str:
    return f"{position.history}:{position.revision}:{position.hash}"


def parse_head(head: bytes) -> Position:
    history, revision, batch_hash = head.decode().rsplit(":", 2)
    return Position(history, int(revision), int(batch_hash))


def parse_batch(entry: bytes) -> Batch:
    return Batch(*msgpack.unpackb(entry, raw=True))
