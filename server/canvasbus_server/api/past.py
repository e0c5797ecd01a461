"""Reading a document's stored log, and the document as it was."""

from collections.abc import AsyncGenerator, Iterator

from canvasbus.core.document import rewind
from canvasbus.core.errors import NotFoundError
from canvasbus.core.log import Batch, Entry, Position
from canvasbus.core.nodes import Node
from canvasbus_server.api.bulk import aside, decode
from canvasbus_server.hub.archive import OutOfStepError, no_such_document
from canvasbus_server.hub.hub import Hub
from canvasbus_server.hub.room import Room
from canvasbus_server.store.contract import Store

_PAGE_BYTES = 256 * 1024


class TrimmedError(NotFoundError):
    def __init__(self, revision: int, oldest: int) -> None:
        message = f"the commits after revision {revision} are no longer all kept; the oldest kept is {oldest}"
        super().__init__(message, oldest=oldest)


async def extent_of(store: Store, doc: str) -> tuple[int, Position]:
    """The oldest commit that is kept, and the head. With none kept, the oldest is the next to be made."""
    if (page := await store.read(doc, 0, 1)) is None:
        raise no_such_document(doc)
    return (page.batches[0].after if page.batches else page.head.revision) + 1, page.head


async def batches_between(
    store: Store, doc: str, history: str, after: int, last: int, page_bytes: int = _PAGE_BYTES
) -> AsyncGenerator[Batch, None]:
    """The batches that hold the commits after `after`, up to `last`. Raises TrimmedError at a gap."""
    while after < last:
        if (page := await store.read(doc, after, page_bytes)) is None:
            raise no_such_document(doc)
        if page.head.history != history or page.head.revision < last:
            raise OutOfStepError
        if (start := page.batches[0].after if page.batches else page.head.revision) > after:
            raise TrimmedError(after, start + 1)
        for batch in page.batches:
            if after < last:
                yield batch
                after = batch.last


def entries_of(batch: Batch, after: int, last: int) -> list[Entry]:
    return batch.entries(decode)[max(0, after - batch.after) : last - batch.after]


async def nodes_at(hub: Hub, room: Room, revision: int) -> dict[str, Node]:
    """Worked out backwards from the present, so it needs no snapshot from that time."""
    nodes, now = dict(room.document.nodes), room.document.position
    if revision > now.revision:
        raise NotFoundError(f"the document is only at revision {now.revision}", path="revision")
    batches = [batch async for batch in batches_between(hub.store, room.doc, now.history, revision, now.revision)]
    if batches and (batches[-1].last, batches[-1].hash) != (now.revision, now.hash):
        raise OutOfStepError

    def newest_first() -> Iterator[Entry]:
        for batch in reversed(batches):
            yield from reversed(entries_of(batch, revision, now.revision))

    def wind_back() -> dict[str, Node]:
        changes = rewind(newest_first(), nodes.get)
        earlier = {node_id: before for _, effects in changes for node_id, (before, _) in effects.items()}
        return {node_id: node for node_id, node in (nodes | earlier).items() if node}

    return await aside(sum(len(batch.data) for batch in batches), wind_back) if batches else nodes
