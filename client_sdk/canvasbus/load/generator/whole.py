"""An ordinary SDK client, with its edits timed and its history recorded."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from time import monotonic

from canvasbus.client.document import LiveDocument
from canvasbus.core.errors import CanvasbusError
from canvasbus.core.messages import Message
from canvasbus.core.submissions import Commit
from canvasbus.load.generator.room import Due, EditKey, Room
from canvasbus.load.history.recorder import Recorder
from canvasbus.load.history.witness import Witness


class WholeMember:
    """`connected` holds the document's `connect` block."""

    def __init__(self, doc: LiveDocument, connected: AsyncExitStack, room: Room, due: Due) -> None:
        self.doc, self._connected, self.room, self._due = doc, connected, room, due
        self.connection, self.flush = doc.connection, doc.flush
        self._recorder, self._user = Recorder(doc), doc.me["user"]
        self._dropped_at = 0.0
        doc.on("submit", self._on_submit)
        doc.on("commit", lambda commit: room.arrived(self, (commit.author, commit.action_id)))
        doc.on("reload", lambda gap: room.reloaded(self))
        doc.on("status", self._on_status)

    @property
    def revision(self) -> int:
        return self.doc.revision

    async def finish(self, revision: int, timeout: float) -> Witness:
        witness = await self._recorder.finish(revision, timeout)
        await self.doc.close()
        await self._connected.aclose()
        return witness

    def _on_submit(self, edit: "tuple[Message, asyncio.Future[Commit]]") -> None:
        message, verdict = edit
        key, due = (self._user, message["actionId"]), self._due()
        self.room.sent(self, key, due)
        verdict.add_done_callback(partial(self._on_verdict, key, due))

    def _on_verdict(self, key: EditKey, due: float, verdict: "asyncio.Future[Commit]") -> None:
        if verdict.cancelled():
            return
        if isinstance(error := verdict.exception(), CanvasbusError):
            self.room.refused(key, error.code, str(error), due)
        else:
            self.room.meter.acknowledged(due)

    def _on_status(self, status: str) -> None:
        if status == "connecting":
            self._dropped_at = monotonic()
        elif status == "live":
            self.room.meter.reconnected(self._dropped_at)
