"""Plans that agents are still making, and the notice that one is doomed."""

from collections.abc import Sequence
from typing import NamedTuple

from canvasbus.core.conflicts import Claim, conflict_since, find_conflict
from canvasbus.core.document import Document, rewind
from canvasbus.core.errors import CanvasbusError, RevisionConflictError, TooLargeError
from canvasbus.core.log import Entry, NeedsRecall
from canvasbus.core.messages import Message, Watch
from canvasbus.core.staging import Staging
from canvasbus_server.hub.archive import Archive
from canvasbus_server.hub.audience import Member
from canvasbus_server.hub.services import Services

_MAX_PER_SOCKET = 32


class _Watching(NamedTuple):
    expected: int
    claim: Claim | None


class Watches:
    def __init__(self, document: Document, archive: Archive, services: Services) -> None:
        self._document, self._archive, self._services = document, archive, services
        self.open: dict[Member, dict[str, _Watching]] = {}

    def add(self, member: Member, watch: Watch) -> None:
        if len(self.open.get(member, ())) >= _MAX_PER_SOCKET:
            raise TooLargeError(f"a socket may hold at most {_MAX_PER_SOCKET} watches")
        watching = _Watching(watch["expectedRevision"], Claim(watch["scope"]) if "scope" in watch else None)
        self.open.setdefault(member, {})[watch["watchId"]] = watching
        self._check_past(member, watch["watchId"], watching)

    def _check_past(self, member: Member, watch_id: str, watching: _Watching) -> None:
        # A revision that is ahead of this node's was read from another node a moment ago.
        if self.open.get(member, {}).get(watch_id) is not watching or watching.expected > self._document.revision:
            return
        try:
            if conflict := conflict_since(*watching, Staging(self._document)):
                member.send(self._fire(member, watch_id, conflict))
        except NeedsRecall as need:
            self._services.spawn(self._check_after_recall(need.after, member, watch_id, watching))

    async def _check_after_recall(self, after: int, member: Member, watch_id: str, watching: _Watching) -> None:
        try:
            await self._archive.recall(after)
        except CanvasbusError:
            return  # The notice is only a hint. The plan is still judged when it is submitted.
        self._check_past(member, watch_id, watching)

    def check(self, entries: Sequence[Entry]) -> dict[Member, list[Message]]:
        """The notices that a batch causes. It has just been applied to the document."""
        revision = self._document.revision
        changes = list(rewind(reversed(entries), self._document.nodes.get))
        notices: dict[Member, list[Message]] = {}
        for member, watches in list(self.open.items()):
            for watch_id, (expected, claim) in list(watches.items()):
                later = changes[: max(0, revision - expected)]
                if later and (conflict := find_conflict(later, claim, expected, revision)):
                    notices.setdefault(member, []).append(self._fire(member, watch_id, conflict))
        return notices

    def _fire(self, member: Member, watch_id: str, conflict: RevisionConflictError) -> Message:
        self.remove(member, watch_id)
        self._services.metrics.conflict_notices.inc()
        return {"type": "conflict", "watchId": watch_id, "error": conflict.to_wire()}

    def remove(self, member: Member, watch_id: str) -> None:
        watches = self.open.get(member, {})
        if watches.pop(watch_id, None) and not watches:
            del self.open[member]

    def remove_for_plan(self, member: Member, expected: int | None) -> None:
        """Once a plan is submitted only its verdict counts, and its own commit is no conflict."""
        watches = self.open.get(member, {})
        matching = [watch_id for watch_id, watching in watches.items() if watching.expected == expected]
        if len(matching) == 1:
            self.remove(member, matching[0])

    def remove_all(self, member: Member) -> None:
        self.open.pop(member, None)
