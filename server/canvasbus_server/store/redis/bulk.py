"""Moving snapshots and whole documents, a little at a time so that Redis goes on serving everyone else.

A write goes to draft keys, and one script then renames them.
"""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from canvasbus.core.document import Snapshot
from canvasbus.core.errors import StorageError
from canvasbus.core.log import Position
from canvasbus_server.store.contract import StoredDocument
from canvasbus_server.store.redis.calls import COMPACT, DRAFT_PARTS, INSTALL, Call, command
from canvasbus_server.store.redis.keys import DocumentKeys, blob_field, format_head, pack_for_lua, parse_head
from canvasbus_server.store.redis.router import Router

T = TypeVar("T")
_BYTES_PER_TRIP = 1024 * 1024
_ITEMS_PER_READ = 8
_DRAFT_SECONDS = 600  # Then Redis removes what a node that died has left.


async def load(router: Router, keys: DocumentKeys) -> Snapshot | None:
    items: list[bytes] = []
    while True:
        page = await router.one(command("LRANGE", keys.snapshot, len(items), len(items) + _ITEMS_PER_READ - 1))
        if items and await router.one(command("LINDEX", keys.snapshot, 0)) != items[0]:
            items = []  # Another node has just replaced it.
            continue
        items += page
        if len(page) < _ITEMS_PER_READ:
            return Snapshot(parse_head(items[0]), items[1:]) if items else None


async def compact(router: Router, keys: DocumentKeys, snapshot: Snapshot, keep_after: int) -> None:
    draft, items = _draft_of(keys).snapshot, _items(snapshot)
    for trip in _trips((item, len(item)) for item in items):
        await router.one(DRAFT_PARTS([draft], _DRAFT_SECONDS, *trip))
    first_kept = min(keep_after, snapshot.position.revision) + 1
    await router.one(COMPACT((keys.log, keys.snapshot, draft), first_kept, len(items)))


async def install(router: Router, keys: DocumentKeys, stored: StoredDocument, *, replace: bool) -> bool:
    draft, head = _draft_of(keys), stored.snapshot.position
    expiries = [command("EXPIRE", key, _DRAFT_SECONDS) for key in (draft.log, draft.snapshot, draft.blobs)]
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


def _draft_of(keys: DocumentKeys) -> DocumentKeys:
    suffix = f":draft:{secrets.token_hex(8)}".encode()
    return DocumentKeys(*(key + suffix for key in keys))


def _items(snapshot: Snapshot) -> list[bytes]:
    return [format_head(snapshot.position).encode(), *snapshot.parts]


def _writes(draft: DocumentKeys, stored: StoredDocument) -> Iterator[tuple[Call, int]]:
    for item in _items(stored.snapshot):
        yield command("RPUSH", draft.snapshot, item), len(item)
    for batch in stored.batches:
        yield command("XADD", draft.log, batch.last, "batch", pack_for_lua(batch)), len(batch.data)
    for kind, name, data in stored.blobs:
        yield command("HSET", draft.blobs, blob_field(kind, name), data), len(data)


def _trips(things_and_sizes: Iterable[tuple[T, int]]) -> Iterator[list[T]]:
    trip, total = [], 0
    for thing, size in things_and_sizes:
        trip.append(thing)
        if (total := total + size) >= _BYTES_PER_TRIP:
            yield trip
            trip, total = [], 0
    if trip:
        yield trip
