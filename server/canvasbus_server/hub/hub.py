"""One node: the documents that it has open, and the way in for routes, tools and host code."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import anyio

from canvasbus.core.bus import LOCAL_USER, check_submission
from canvasbus.core.document import Document, Snapshot
from canvasbus.core.errors import (
    CanvasbusError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    StorageError,
    UnauthenticatedError,
)
from canvasbus.core.log import Batch, Position
from canvasbus.core.messages import Close
from canvasbus.core.rights import Principal, Role
from canvasbus.core.submissions import AnySubmission, Commit, CommitMessage
from canvasbus_server.hub.archive import Archive, OutOfStepError, no_such_document
from canvasbus_server.hub.committer import Committer
from canvasbus_server.hub.intake import Intake
from canvasbus_server.hub.room import Room
from canvasbus_server.hub.services import Services
from canvasbus_server.hub.upkeep import Upkeep
from canvasbus_server.store.contract import SERVER, StoredDocument

if TYPE_CHECKING:
    from canvasbus_server.hub.session import Session

T = TypeVar("T")
DOC_ID = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9_.:@-]{0,127}")
SESSION_WEIGHT = 20
_DRAIN_SECONDS = 5
_CREATORS: tuple[Role, ...] = ("editor", "admin")


class Hub:
    def __init__(self, services: Services) -> None:
        self.services, self.store = services, services.store
        self.rooms: dict[str, Room] = {}
        self.sessions: set[Session] = set()
        #: While true, requests are still served but new sockets are sent elsewhere.
        self.is_draining = False
        #: The weight of all that has been let go but is held by reference cycles, for whoever runs the collector.
        self.discarded = 0
        self._committer = Committer(services)
        self.intake = Intake(self._committer)
        self._upkeep = Upkeep(self)
        self._loading: dict[str, asyncio.Task[Room | CanvasbusError]] = {}
        self._starting = asyncio.Lock()
        self._is_started = self._is_closing = False

    async def start(self) -> None:
        """Safe to call again: a mounted app gets no lifespan, so the first request starts the hub."""
        if self._is_started:
            return
        async with self._starting:
            if self._is_closing:
                raise StorageError("the server is shutting down")
            if not self._is_started:
                await self.store.open(self)
                await self.services.revocations.reload()
                self._upkeep.start()
                self.services.spawn(self.services.hooks.deliver_commits())
                self._is_started = True

    async def close(self) -> None:
        """Finish what was accepted, send clients elsewhere and let go of the store."""
        self.is_draining = self._is_closing = True
        if self._is_started:
            with anyio.move_on_after(_DRAIN_SECONDS):
                await self._committer.drain()
                for room in list(self.rooms.values()):
                    room.close(StorageError("the server is shutting down"), Close.RESTARTING)
                await self.services.hooks.drain()
                for room in list(self.rooms.values()):
                    await self._upkeep.save_on_leaving(room)
            self._is_started = False
            await self.services.cancel_tasks()
            await self.store.close()
        self.services.audit.close()

    @property
    def is_ready(self) -> bool:
        return self._is_started and not self.is_draining and self.store.is_ready

    @property
    def weight(self) -> int:
        """Roughly the kilobytes that rooms and sessions hold."""
        return sum(room.weight for room in self.rooms.values()) + SESSION_WEIGHT * len(self.sessions)

    def check_access(self, doc: str, principal: Principal) -> None:
        if not DOC_ID.fullmatch(doc):
            rule = "must be 1 to 128 letters, digits and _ - . : @, and start with none of the last three"
            raise InvalidError(rule, path="doc")
        if not principal.may_open(doc):
            raise ForbiddenError(f"this token does not cover document {doc!r}")

    async def create(self, doc: str, principal: Principal = LOCAL_USER) -> bool:
        """Returns False if the document was already there."""
        self.check_access(doc, principal)
        principal.require(*_CREATORS, to="create a document")
        await self.start()
        document = Document()
        created = await self.store.create(doc, Snapshot(document.position, list(document.dump())))
        if created:
            self.services.audit.record("create", doc, principal.user)
        return created

    async def delete(self, doc: str, principal: Principal = LOCAL_USER) -> None:
        self.check_access(doc, principal)
        principal.require("admin", to="delete a document")
        await self.start()
        if not await self.store.delete(doc):
            raise no_such_document(doc)
        await self._close_room(doc, no_such_document(doc), Close.NOT_FOUND)
        self.services.audit.record("delete", doc, principal.user)

    async def install(self, doc: str, stored: StoredDocument, principal: Principal, *, replace: bool) -> bool:
        """Put a backed-up document in place. Returns False if there is one that is not to be replaced."""
        self.check_access(doc, principal)
        principal.require("admin", to="restore a backup")
        await self.start()
        if installed := await self.store.install(doc, stored, replace=replace):
            await self._close_room(doc, OutOfStepError(), Close.RELOADING)
            self.services.audit.record("install", doc, principal.user)
        return installed

    async def _close_room(self, doc: str, error: CanvasbusError, code: Close) -> None:
        if loading := self._loading.get(doc):
            await asyncio.shield(loading)
        if room := self.rooms.get(doc):
            room.close(error, code)

    async def read(self, doc: str, principal: Principal = LOCAL_USER, *, create: bool = False) -> Room:
        """The document's room, holding everything that any node has acknowledged.

        With `create`, an absent document is made if the principal's role allows that.
        """

        async def sync(room: Room) -> Room:
            await room.sync()
            return room

        if create and principal.role in _CREATORS:
            with suppress(NotFoundError):
                return await self._in_room(doc, principal, sync)
            await self.create(doc, principal)
        return await self._in_room(doc, principal, sync)

    async def commit(
        self, doc: str, submission: AnySubmission, principal: Principal, requester: Principal | None = None
    ) -> CommitMessage:
        """Commit a submission that has been validated."""
        return await self._in_room(doc, principal, lambda room: room.commit(submission, principal, requester))

    async def submit(self, doc: str, submission: Mapping[str, Any], principal: Principal = LOCAL_USER) -> Commit:
        """Commit from host code, with every check that a client's submission gets."""
        return Commit.from_wire(await self.commit(doc, check_submission(submission), principal))

    async def revoke(self, user: str) -> None:
        """Refuse every token that this user holds now, and close their sockets on every node."""
        await self.start()
        await self.services.revocations.add(user)
        self.store.signal(SERVER, b"revoked")
        await self.apply_revocations()

    async def apply_revocations(self) -> None:
        if await self.services.revocations.reload():
            for room in list(self.rooms.values()):
                for member in list(room.audience.members.values()):
                    if self.services.revocations.covers(member.principal):
                        member.close(Close.UNAUTHENTICATED, UnauthenticatedError("this user's access was revoked"))

    async def _in_room(self, doc: str, principal: Principal, work: Callable[[Room], Awaitable[T]]) -> T:
        self.check_access(doc, principal)
        with suppress(OutOfStepError):
            return await work(await self._open(doc))
        return await work(await self._open(doc))

    async def _open(self, doc: str) -> Room:
        room: Room | CanvasbusError | None = self.rooms.get(doc)
        if not isinstance(room, Room) or room.closed_by:
            await self.start()
            if self._is_closing:
                raise StorageError("the server is shutting down")
            # A load that is under way may have looked before the document was created, so its word is not final.
            if earlier := self._loading.get(doc):
                await asyncio.shield(earlier)
            if doc not in self._loading:
                self._loading[doc] = self.services.spawn(self._load(doc))
            room = await asyncio.shield(self._loading[doc])
            if isinstance(room, CanvasbusError):
                raise room
        room.last_used = time.monotonic()
        return room

    async def _load(self, doc: str) -> Room | CanvasbusError:
        try:
            if (room := self.rooms.get(doc)) is None or room.closed_by:
                if room is not None:
                    self.discarded += self.rooms.pop(doc).weight
                await self.store.follow(doc)
                archive = await Archive.load(doc, self.services)
                room = self.rooms[doc] = Room(doc, archive, self.services, self._committer)
            return room
        except CanvasbusError as error:
            with suppress(StorageError):
                await self.store.unfollow(doc)
            return error
        finally:
            del self._loading[doc]

    async def unload(self, room: Room) -> None:
        if self.rooms.get(room.doc) is room and room.doc not in self._loading:
            del self.rooms[room.doc]
            self.discarded += room.weight
            room.close(room.closed_by or OutOfStepError(), Close.RELOADING)
            await self.store.unfollow(room.doc)

    def on_batch(self, doc: str, batch: Batch) -> None:
        if room := self.rooms.get(doc):
            room.on_batch(batch)

    def on_change(self, doc: str) -> None:
        if room := self.rooms.get(doc):
            room.on_change()

    def on_signal(self, doc: str, signal: bytes) -> None:
        if doc == SERVER:
            self.services.spawn(self.apply_revocations())
        elif room := self.rooms.get(doc):
            room.relay.receive(signal)

    def position_of(self, doc: str) -> Position | None:
        room = self.rooms.get(doc)
        return room.document.position if room and not room.closed_by else None
