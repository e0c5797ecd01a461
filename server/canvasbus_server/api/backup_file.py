"""The backup file: gzip around MessagePack records. A header comes first, then one record a document, then nil."""

import gzip
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import msgpack

from canvasbus.core.document import Document, Snapshot
from canvasbus.core.errors import InvalidError, StorageError, TooLargeError
from canvasbus.core.log import Batch, Position
from canvasbus_server.store.contract import StoredDocument

_TYPE, _VERSION = "canvasbus-backup", 1
_GZIP = 16 + zlib.MAX_WBITS
_MAX_ITEMS = 50_000_000
_BROKEN = (ValueError, TypeError, LookupError, AttributeError, OSError, zlib.error, msgpack.UnpackException)


class Contents(NamedTuple):
    #: Each document's revision.
    docs: dict[str, int]
    revocations: list[str]


class BackupWriter:
    """Each call returns the next bytes of the file."""

    def __init__(self) -> None:
        self._packer = zlib.compressobj(1, wbits=_GZIP)

    def start(self, revocations: list[str]) -> bytes:
        return self._write({"type": _TYPE, "version": _VERSION, "revocations": revocations})

    def add(self, doc: str, stored: StoredDocument) -> bytes:
        return self._write([doc, *stored])

    def finish(self) -> bytes:
        return self._write(None) + self._packer.flush()

    def _write(self, record: object) -> bytes:
        return self._packer.compress(msgpack.packb(record))


def check_backup(file: IO[bytes], limit: int) -> Contents:
    """Read the whole file and open every document in it. Raises InvalidError unless all of it is sound."""
    try:
        records = _records(file, limit)
        contents = Contents({}, next(records)["revocations"])
        for revocation in contents.revocations:
            float(revocation.partition(":")[0])
        for doc, stored in map(_document, records):
            contents.docs[doc] = _replayed(stored).revision
    except EOFError:
        raise InvalidError("the backup is cut short") from None
    except msgpack.BufferFull:
        message = f"a document in the backup is over the limit of {limit} bytes (CANVASBUS_MAX_RESTORE_BYTES)"
        raise TooLargeError(message, limit=limit) from None
    except StorageError as error:
        raise InvalidError(f"the backup cannot be used: {error}") from None
    except _BROKEN:
        raise InvalidError("the backup is damaged") from None
    return contents


def documents_in(file: IO[bytes], limit: int) -> Iterator[tuple[str, StoredDocument]]:
    """The documents of a file that has been checked."""
    records = _records(file, limit)
    next(records)
    return map(_document, records)


def _records(file: IO[bytes], limit: int) -> Iterator[Any]:
    file.seek(0)
    if not (magic := file.read(2)):
        raise InvalidError("the backup is empty")
    file.seek(0)
    with gzip.open(file) as content:
        records = msgpack.Unpacker(content, max_buffer_size=limit, max_array_len=_MAX_ITEMS, max_map_len=100)
        header = next(records, None) if magic == b"\x1f\x8b" else None
        if not isinstance(header, dict) or header.get("type") != _TYPE:
            raise InvalidError("the file is not a canvasbus backup; a single board is brought in by importing it")
        if header["version"] != _VERSION:
            raise InvalidError("the backup is from a newer canvasbus; upgrade to restore it")
        yield header
        for record in records:
            if record is None:
                break
            yield record
        else:
            raise EOFError
        if list(records):  # Reading to the end is also what makes gzip compare its checksum.
            raise InvalidError("the backup has more data after its end")


def _document(record: Any) -> tuple[str, StoredDocument]:
    doc, (position, parts), batches, blobs = record
    snapshot = Snapshot(Position(*position), parts)
    return str(doc), StoredDocument(snapshot, [Batch(*batch) for batch in batches], [tuple(blob) for blob in blobs])


def _replayed(stored: StoredDocument) -> Document:
    document = Document(stored.snapshot.position)
    list(document.load(stored.snapshot.parts))
    for batch in stored.batches:
        if batch.last > stored.snapshot.position.revision:
            document.replay(batch)
    return document
