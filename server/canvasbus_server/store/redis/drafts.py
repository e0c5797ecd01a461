"""Putting a whole document in place in one step, however large it is: first under other keys, then renamed."""

import secrets
from collections.abc import Iterator
from contextlib import suppress

from canvasbus.core.errors import StorageError
from canvasbus.core.log import Position
from canvasbus_server.store.contract import StoredDocument
from canvasbus_server.store.redis.calls import INSTALL, Call, command
from canvasbus_server.store.redis.keys import DocumentKeys, blob_field, format_head, pack_for_lua
from canvasbus_server.store.redis.router import Router

_BYTES_PER_TRIP = 1024 * 1024
_DRAFT_SECONDS = 600  # Then Redis removes what a node that died has left.


async def install(router: Router, keys: DocumentKeys, stored: StoredDocument, *, replace: bool) -> bool:
    suffix = f":draft:{secrets.token_hex(8)}".encode()
    draft = DocumentKeys(*(key + suffix for key in keys))
    expiries = [command("EXPIRE", key, _DRAFT_SECONDS) for key in (draft.log, draft.snapshot, draft.blobs)]
    head = stored.snapshot.position
    if stored.batches:
        head = Position(head.history, stored.batches[-1].last, stored.batches[-1].hash)
    sizes = len(stored.batches), len(stored.snapshot.parts) + 1, len(stored.blobs)
    try:
        for trip in _trips(_writes(draft, stored)):
            for reply in await router.many(trip + expiries):
                if isinstance(reply, StorageError):
                    raise reply
        return bool(await router.one(INSTALL(keys + draft, format_head(head), int(replace), *sizes), confirmed=True))
    finally:
        with suppress(StorageError):
            await router.one(command("UNLINK", *draft))


def _writes(draft: DocumentKeys, stored: StoredDocument) -> Iterator[tuple[Call, int]]:
    for item in (format_head(stored.snapshot.position).encode(), *stored.snapshot.parts):
        yield command("RPUSH", draft.snapshot, item), len(item)
    for batch in stored.batches:
        yield command("XADD", draft.log, batch.last, "batch", pack_for_lua(batch)), len(batch.data)
    for kind, name, data in stored.blobs:
        yield command("HSET", draft.blobs, blob_field(kind, name), data), len(data)


def _trips(writes: Iterator[tuple[Call, int]]) -> Iterator[list[Call]]:
    trip, total = [], 0
    for call, size in writes:
        trip.append(call)
        if (total := total + size) >= _BYTES_PER_TRIP:
            yield trip
            trip, total = [], 0
    yield trip
