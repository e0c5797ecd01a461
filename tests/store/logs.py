"""Small histories and a follower, for driving a store directly."""

import secrets
import zlib
from contextlib import asynccontextmanager

from canvasbus.core.document import Snapshot
from canvasbus.core.log import Batch, Position
from canvasbus_server import Settings
from canvasbus_server.store.choose import store_for
from canvasbus_server.store.contract import Append, Outcome


class Ear:
    """A follower that notes what it hears."""

    def __init__(self):
        self.batches, self.changes, self.signals, self.positions = [], [], [], {}

    def on_batch(self, doc, batch):
        self.batches.append((doc, batch))

    def on_change(self, doc):
        self.changes.append(doc)

    def on_signal(self, doc, signal):
        self.signals.append((doc, signal))

    def position_of(self, doc):
        return self.positions.get(doc)


@asynccontextmanager
async def opened(**settings):
    """An open store, whose follower is `store.ear`."""
    store = store_for(Settings(**settings))
    store.ear = Ear()
    await store.open(store.ear)
    try:
        yield store
    finally:
        await store.close()


def origin():
    return Position(secrets.token_hex(8), 0, 7)


def batch_on(head, data=b"edit", commits=1):
    return Batch(head.revision, head.revision + commits, head.hash, zlib.crc32(data, head.hash), data)


def end_of(head, batch):
    return Position(head.history, batch.last, batch.hash)


async def start(store, doc="board"):
    head = origin()
    assert await store.create(doc, Snapshot(head, [b"first", b"second"]))
    return head


async def offer(store, head, data=b"edit", doc="board"):
    """The outcome of one append. With no data it is a check, as for a refusal."""
    (outcome,) = await store.append([Append(doc, head, data and batch_on(head, data), True)])
    return outcome


async def grow(store, head, count=1, doc="board", data=b"edit", commits=1):
    """Append some batches. Returns the heads after each, and the batches."""
    heads, batches = [], []
    for _ in range(count):
        batches.append(batch := batch_on(head, data, commits))
        assert list(await store.append([Append(doc, head, batch, True)])) == [Outcome.DONE]
        heads.append(head := end_of(head, batch))
    return heads, batches
