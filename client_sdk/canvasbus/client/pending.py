"""Edits that have no verdict yet. They are sent in order, and again after a reconnect, until they get one."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from canvasbus.client.replica import Replica
from canvasbus.core.commands import stamped
from canvasbus.core.conflicts import history_reset_conflict
from canvasbus.core.errors import ActionIdConflictError, CanvasbusError
from canvasbus.core.messages import MAX_IN_FLIGHT
from canvasbus.core.submissions import Commit, CommitMessage, led_to
from canvasbus.core.wire import Codec


@dataclass(slots=True)
class _Edit:
    message: dict[str, Any]
    encoded: bytes
    verdict: "asyncio.Future[Commit]"
    place: int
    first_sent_at: int | None = None
    is_in_flight: bool = False


class PendingEdits:
    def __init__(self, replica: Replica, codec: Codec, send: Callable[[bytes], None]) -> None:
        self._replica, self._codec, self._send = replica, codec, send
        self.edits: dict[str, _Edit] = {}
        self.is_empty = asyncio.Event()
        self.is_empty.set()
        self._unsent: deque[_Edit] = deque()
        self._in_flight = self._added = 0
        self._latest_committed: _Edit | None = None

    def add(self, message: dict[str, Any], encoded: bytes, user: str) -> "asyncio.Future[Commit]":
        action_id = message["actionId"]
        if earlier := self.edits.get(action_id):
            if earlier.message != message:
                raise ActionIdConflictError("is already used by a pending edit", path="actionId")
            if earlier.verdict.cancelled():
                earlier.verdict = asyncio.get_running_loop().create_future()
            return earlier.verdict
        self._added += 1
        edit = self.edits[action_id] = _Edit(message, encoded, asyncio.get_running_loop().create_future(), self._added)
        self._unsent.append(edit)
        self.is_empty.clear()
        if "commands" in message:
            self._replica.predict(action_id, stamped(message["commands"], user))
        return edit.verdict

    def send_more(self, revision: int) -> None:
        while self._unsent and self._in_flight < MAX_IN_FLIGHT:
            edit = self._unsent.popleft()
            if self.edits.get(edit.message["actionId"]) is not edit:
                continue
            if edit.first_sent_at is None:
                edit.first_sent_at = revision
                self._send(edit.encoded)
            else:
                self._send(self._codec.encode({**edit.message, "sentAt": edit.first_sent_at}))
            edit.is_in_flight = True
            self._in_flight += 1

    def announce_resends(self) -> None:
        """Lets the server refuse an edit that a later one has overtaken."""
        if sent := [edit for edit in self.edits.values() if edit.first_sent_at is not None]:
            in_order = sorted(filter(None, [*sent, self._latest_committed]), key=lambda edit: edit.place)
            ids = [edit.message["actionId"] for edit in in_order]
            self._send(self._codec.encode({"type": "resending", "actionIds": ids}))

    def on_disconnect(self) -> None:
        self._unsent, self._in_flight = deque(self.edits.values()), 0
        for edit in self._unsent:
            edit.is_in_flight = False

    def on_reset(self, revision: int) -> None:
        """Revision numbers from before a reset of history may now mean something else."""
        for action_id, edit in list(self.edits.items()):
            if "expectedRevision" in edit.message:
                edit.message["afterReset"] = True
                edit.encoded = self._codec.encode(edit.message)
            if edit.first_sent_at is not None:
                edit.first_sent_at = min(edit.first_sent_at, revision)
            if "commands" not in edit.message and "revision" in edit.message:
                self.reject(action_id, history_reset_conflict(revision))

    def acknowledge(self, commit: CommitMessage) -> None:
        """The commit is this user's. It may still be another plan, sent under the same id by another client."""
        edit = self.edits.get(commit["actionId"])
        if edit is None or not led_to(edit.message, commit):
            return
        self._remove(commit["actionId"])
        if self._latest_committed is None or self._latest_committed.place < edit.place:
            self._latest_committed = edit
        if not edit.verdict.done():
            edit.verdict.set_result(Commit.from_wire(commit))

    def reject(self, action_id: str, error: CanvasbusError) -> None:
        if action_id in self.edits and not (verdict := self._remove(action_id).verdict).done():
            verdict.set_exception(error)

    def _remove(self, action_id: str) -> _Edit:
        edit = self.edits.pop(action_id)
        self._replica.forget(action_id)
        self._in_flight -= edit.is_in_flight
        if not self.edits:
            self.is_empty.set()
        return edit
