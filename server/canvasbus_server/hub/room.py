"""One open document on this node: its replica, its turn at the log, and the people in it."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence

from canvasbus.core.bus import AlreadyCommitted, CommandBus
from canvasbus.core.commands import Effects
from canvasbus.core.errors import CanvasbusError, NotFoundError, StorageError
from canvasbus.core.log import Batch, Entry
from canvasbus.core.messages import Close
from canvasbus.core.rights import Principal
from canvasbus.core.submissions import AnySubmission, CommitMessage
from canvasbus_server.hub.archive import Archive, OutOfStepError
from canvasbus_server.hub.audience import Audience, Frames, Member
from canvasbus_server.hub.committer import Committer
from canvasbus_server.hub.desk import Desk
from canvasbus_server.hub.presence import Presence
from canvasbus_server.hub.relay import Relay
from canvasbus_server.hub.sequencer import Caller, Request, Sequencer
from canvasbus_server.hub.services import Services
from canvasbus_server.hub.watches import Watches
from canvasbus_server.store.contract import Append, Outcome

logger = logging.getLogger("canvasbus.hub")
_LOCK_RETRY_SECONDS = 0.1  # In case the word that it is our turn is lost, or the holder has died.
_CALLER_BYTES_PER_COMMAND = 256


class Room:
    """At most one append or catch-up is under way, and only those change the replica."""

    def __init__(self, doc: str, archive: Archive, services: Services, committer: Committer) -> None:
        self.doc, self.archive, self.document = doc, archive, archive.document
        self._services, self._committer = services, committer
        self.bus = CommandBus(services.policy, self.document)
        self.audience = Audience()
        self.relay = Relay(doc, services.store)
        self.presence = Presence(self.audience, self.relay)
        self.desk = Desk(self.audience, self.presence, self.relay, services, self._ask)
        self.watches = Watches(self.document, archive, services)
        self._sequencer = Sequencer(
            doc,
            self.bus,
            services,
            recall=archive.recall,
            requester_of=self.desk.requester_of,
            wake=self._advance,
        )
        self.relay.handlers["opened"] = lambda node, body: self.announce()
        self.relay.send("opened")
        #: Called with each batch's commits, on the commit path: do next to nothing.
        self.observers: list[Callable[[Sequence[CommitMessage]], None]] = []
        self.closed_by: CanvasbusError | None = None
        self.last_used = time.monotonic()
        self._is_busy = self._is_behind = False
        self._lock_retry: asyncio.TimerHandle | None = None
        self._batch: Batch | None = None
        self._frames: Frames = {}
        self._heard: list[Batch] = []
        self._readers: list[asyncio.Future[CanvasbusError | None]] = []
        self._readers_in_flight = 0

    def submit(self, request: Request) -> None:
        self._sequencer.waiting.append(request)
        self._advance()

    async def commit(
        self, submission: AnySubmission, principal: Principal, requester: Principal | None = None
    ) -> CommitMessage:
        """`requester` is the person whom an agent acts for; the rights of both apply."""
        return (await self._ask(submission, principal, requester, False))[0]

    async def dry_run(
        self, submission: AnySubmission, principal: Principal, requester: Principal | None = None
    ) -> Effects:
        """Every check that a commit would get, the host's hook included. Empty for a resend."""
        return (await self._ask(submission, principal, requester, True))[1]

    async def _ask(
        self, submission: AnySubmission, principal: Principal, requester: Principal | None, is_dry_run: bool
    ) -> tuple[CommitMessage, Effects]:
        caller = Caller(principal)
        commands: Sequence[object] = submission.get("commands", ())  # type: ignore[assignment]
        request = Request(submission, caller, _CALLER_BYTES_PER_COMMAND * len(commands))
        request.requester, request.is_dry_run = requester, is_dry_run
        self.submit(request)
        verdict = await caller.verdict
        if isinstance(verdict, CanvasbusError):
            raise verdict
        if isinstance(verdict, AlreadyCommitted):
            return verdict.commit, {}
        assert not isinstance(verdict, int)
        return verdict[0][0], verdict[1]

    async def sync(self) -> None:
        """Wait until the replica holds everything that any node had acknowledged when this was called."""
        if self._services.store.is_shared and not self.closed_by:
            self._readers.append(reader := asyncio.get_running_loop().create_future())
            self._advance()
            if error := await asyncio.shield(reader):
                raise error
        if self.closed_by:
            raise self.closed_by

    def _advance(self) -> None:
        """Start whatever comes next."""
        if self._is_busy:
            return
        if self.closed_by:
            self._fail_waiters(self.closed_by)
            return
        if self._heard:
            self._apply_heard()
        if self._is_behind or (self._readers and self._lock_retry):
            self._is_busy = True
            self._services.spawn(self._catch_up())
        elif (self._sequencer.waiting or self._readers) and not self._lock_retry:
            self._is_busy = True
            self._committer.schedule(self)

    def stage(self, now: float) -> Append:
        staging = self.bus.staging
        if self._heard:
            self._apply_heard()
        self._readers_in_flight = len(self._readers)
        self._sequencer.stage(now)
        if entries := staging.entries:
            self._batch = staging.seal()
            self._frames = self.audience.encode_batch(self._batch, entries)
        return Append(self.doc, self.document.position, self._batch, bool(self._sequencer.staged))

    def settle(self, outcome: Outcome) -> None:
        batch, frames = self._batch, self._frames
        self._batch, self._frames, self._is_busy = None, {}, False
        if outcome is Outcome.DONE:
            if batch is not None:
                self._publish(batch, frames)
            self._sequencer.answer()
            if self._readers_in_flight:
                self._answer_readers(self._readers_in_flight)
        elif outcome is Outcome.FAILED:
            self.bus.staging.reset()
            failure = StorageError("the store did not confirm the write; resend with the same action id")
            # A store that is full can still be read, so readers that shared a write's turn try again alone.
            (self._sequencer.fail_all if batch else self._fail_waiters)(failure)
        else:
            self.bus.staging.reset()
            self._sequencer.requeue(batch)
            if outcome is Outcome.BEHIND:
                self._is_behind = True
            elif not self._is_behind:
                self._services.metrics.lock_waits.inc()
                self._lock_retry = asyncio.get_running_loop().call_later(_LOCK_RETRY_SECONDS, self.on_change)
        self._advance()

    def abandon(self) -> None:
        logger.exception("%r is reloaded after an unexpected error", self.doc)
        self._is_busy = False
        self.close(StorageError("the server failed; resend with the same action id"), Close.RELOADING)

    def _publish(self, batch: Batch, frames: Frames) -> None:
        audit, hooks = self._services.audit, self._services.hooks
        self.bus.staging.publish(batch)
        self.archive.unsaved_commits += batch.last - batch.after
        self.archive.unsaved_bytes += len(batch.data)
        is_read = self.watches.open or self.observers or audit.records_commits or hooks.follows_commits
        entries = batch.entries() if is_read else ()  # A copy, so the host's hook cannot spoil the document.
        self._broadcast(batch, frames, entries)
        for commit, _, _ in entries:
            if audit.records_commits:
                audit.committed(self.doc, commit)
            if hooks.follows_commits:
                hooks.committed(self.doc, commit)

    def _broadcast(self, batch: Batch, frames: Frames, entries: Sequence[Entry]) -> None:
        self.audience.send_batch(batch, frames, self.watches.check(entries) if self.watches.open else None)
        for observer in self.observers:
            observer([entry[0] for entry in entries])

    def on_batch(self, batch: Batch) -> None:
        """Another node appended."""
        self._heard.append(batch)
        self._advance()

    def on_change(self) -> None:
        if self._lock_retry is not None:
            self._lock_retry.cancel()
        self._lock_retry, self._is_behind = None, True
        self._advance()

    def _apply_heard(self) -> None:
        heard, self._heard = self._heard, []
        for batch in heard:
            if (batch.after, batch.parent) == (
                self.document.revision,
                self.document.hash,
            ) and batch.is_intact():
                self._follow(batch)
            elif batch.last > self.document.revision:
                self._is_behind = True

    def _follow(self, batch: Batch) -> None:
        entries = self.document.replay(batch)
        self.bus.staging.reset()
        self._broadcast(batch, self.audience.encode_batch(batch, entries), entries)

    async def _catch_up(self) -> None:
        self._is_behind, readers = False, len(self._readers)
        try:
            async for batch in self.archive.missed_batches():
                self._follow(batch)
            self._answer_readers(readers)
        except NotFoundError as error:
            self.close(error, Close.NOT_FOUND)
        except OutOfStepError as error:
            self._services.metrics.reloads.inc()
            self.close(error, Close.RELOADING)
        except StorageError as error:
            self._fail_waiters(error)
        except Exception:
            self.abandon()
        finally:
            self._is_busy = False
        # A change heard meanwhile must not keep this node from its turn at the lock.
        if self._is_behind and self._sequencer.waiting:
            self._is_behind = False
        self._advance()

    def _answer_readers(self, count: int, error: CanvasbusError | None = None) -> None:
        for reader in self._readers[:count]:
            reader.set_result(error)
        del self._readers[:count]

    def _fail_waiters(self, error: CanvasbusError) -> None:
        self._sequencer.fail_all(error)
        self._answer_readers(len(self._readers), error)

    def announce(self) -> None:
        self.presence.announce()
        self.desk.announce()

    def leave(self, member: Member) -> None:
        self.last_used = time.monotonic()
        self.audience.remove(member)
        self.watches.remove_all(member)
        self.desk.remove_all(member)
        self.presence.remove(member)

    @property
    def weight(self) -> int:
        """Roughly the kilobytes that it holds."""
        return 100 + len(self.document.nodes) + self.document.log.size // 1024

    @property
    def is_in_use(self) -> bool:
        return bool(self.audience.members or self._is_busy or self._sequencer.waiting or self._sequencer.aside)

    def close(self, error: CanvasbusError, code: Close) -> None:
        """Nothing more is accepted. An append that is under way is still answered truthfully."""
        self.closed_by = error
        for member in list(self.audience.members.values()):
            member.close(code, error)
        self._advance()
