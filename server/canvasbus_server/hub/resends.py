"""The edits that a client is sending again after a reconnect, in the order in which it first sent them."""

from collections.abc import Iterable

from canvasbus.core.document import Document
from canvasbus.core.errors import OutcomeUnknownError
from canvasbus.core.receipts import receipt_key


class Resends:
    def __init__(self, user: str, action_ids: Iterable[str]) -> None:
        self._places = {receipt_key(user, action_id): place for place, action_id in enumerate(action_ids)}
        self._checked_at = self._latest_committed = -1

    def check_not_overtaken(self, key: bytes, sent_at: int, document: Document) -> None:
        """If a later edit has committed, this one was refused. Passed now, it could overwrite the later one."""
        if key not in self._places:
            return
        if self._checked_at != document.revision:
            find = document.receipts.find
            committed = (place for later, place in reversed(self._places.items()) if (find(later) or 0) > sent_at)
            self._checked_at, self._latest_committed = document.revision, next(committed, -1)
        if self._places[key] < self._latest_committed:
            raise OutcomeUnknownError("the verdict was lost with the connection; read the document")
