"""What the hub needs from storage. `tests/store/test_contract.py` holds every store to it.

Any method may raise StorageError. When a write does, it may or may not have happened.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol

from canvasbus.core.document import Snapshot
from canvasbus.core.log import Batch, Position

#: Stands in for a document id in blobs and signals that belong to the whole server.
SERVER = ""


class Append(NamedTuple):
    doc: str
    #: The head that this node has validated against.
    head: Position
    #: None only checks the head, so that a refusal or a read is never based on an old view.
    batch: Batch | None
    #: Whether to queue for the document's lock if this fails. A plain read does not.
    wants_lock: bool


class Outcome(Enum):
    #: The head matched, and the batch, if there was one, is durable.
    DONE = auto()
    #: The head is elsewhere or the document is gone. Nothing was written: catch up and try again.
    BEHIND = auto()
    #: Another node holds the lock. Nothing was written: try again at `Follower.on_change`.
    LOCKED = auto()
    #: Not known to be written.
    FAILED = auto()


class Page(NamedTuple):
    """Consecutive batches. If the log was trimmed, they start later than was asked for."""

    head: Position
    batches: list[Batch]


class StoredDocument(NamedTuple):
    """All that a store holds of one document. The batches, if any, pass through the snapshot's position."""

    snapshot: Snapshot
    batches: Sequence[Batch]
    #: Kind, name and data.
    blobs: Sequence[tuple[str, str, bytes]]


class Follower(Protocol):
    """Hears what other nodes do. A call may be lost or repeated; `on_change` follows any loss of a batch."""

    def on_batch(self, doc: str, batch: Batch) -> None: ...

    def on_change(self, doc: str) -> None:
        """The log may have moved, been reset or been deleted, or it is this node's turn to append."""

    def on_signal(self, doc: str, signal: bytes) -> None: ...

    def position_of(self, doc: str) -> Position | None:
        """Where this node's replica stands, for a store that polls for what it missed."""


class Store(ABC):
    #: Whether other processes may use the same data. If not, a replica is never behind.
    is_shared = False

    @abstractmethod
    async def open(self, follower: Follower) -> None:
        """Raises StorageError, naming the fix, if the store is unfit or in use."""

    @abstractmethod
    async def close(self) -> None: ...

    @property
    def is_ready(self) -> bool:
        """False while this node may be missing what others write."""
        return True

    @abstractmethod
    async def create(self, doc: str, snapshot: Snapshot) -> bool:
        """Start a log at the snapshot's position. False, and no change, if the document exists."""

    @abstractmethod
    async def install(self, doc: str, stored: StoredDocument, *, replace: bool) -> bool:
        """Put a whole document in place in one step. False, and no change, if it exists and is not to be replaced."""

    @abstractmethod
    async def delete(self, doc: str) -> bool:
        """Remove a document with its log and blobs. False if there was none."""

    @abstractmethod
    async def list_documents(self, after: str, limit: int) -> list[tuple[str, int]]:
        """Ids and revisions, in order of id. Fewer than `limit` means that there are no more."""

    @abstractmethod
    async def load(self, doc: str) -> Snapshot | None:
        """The latest snapshot. None only if the document certainly does not exist."""

    @abstractmethod
    async def read(self, doc: str, after: int, max_bytes: int) -> Page | None:
        """Batches that hold commits after this revision: at least one if any, then up to about `max_bytes`."""

    @abstractmethod
    async def append(self, appends: Sequence[Append]) -> Sequence[Outcome]:
        """Append to many documents, one batch each, in as few writes as the store allows."""

    @abstractmethod
    async def compact(self, doc: str, snapshot: Snapshot, keep_after: int) -> None:
        """Save a snapshot, then drop the batches that end at or before `keep_after`.

        Does nothing if the stored snapshot is newer or the log did not pass through this position.
        """

    @abstractmethod
    async def put_blob(self, doc: str, kind: str, name: str, data: bytes) -> None:
        """Keep bytes beside a document, such as an image. Raises NotFoundError if the document is gone."""

    @abstractmethod
    async def get_blob(self, doc: str, kind: str, name: str) -> bytes | None: ...

    @abstractmethod
    async def list_blobs(self, doc: str, kind: str) -> dict[str, int]:
        """Names and sizes."""

    @abstractmethod
    async def delete_blob(self, doc: str, kind: str, name: str) -> bool: ...

    @abstractmethod
    async def claim_slot(self, pool: str, holder: str, limit: int, seconds: float) -> float:
        """Take one of a pool's slots, shared by all nodes, for this long. Returns 0, or seconds until one frees."""

    @abstractmethod
    async def release_slot(self, pool: str, holder: str) -> None: ...

    async def follow(self, doc: str) -> None:  # noqa: B027 - a store for one process has nobody to hear
        """Start telling the follower about this document. SERVER is always followed."""

    async def unfollow(self, doc: str) -> None:  # noqa: B027
        """Stop telling the follower about this document."""

    def signal(self, doc: str, signal: bytes) -> None:  # noqa: B027
        """Pass bytes to the other nodes that follow this document: in order, at most once, never stored."""
