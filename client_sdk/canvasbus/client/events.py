"""Callbacks for what happens to a document, and its commits as an async stream."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from typing import Any, Literal, Self

from canvasbus.core.errors import CanvasbusError
from canvasbus.core.submissions import Commit

logger = logging.getLogger("canvasbus.client")
Event = Literal["submit", "commit", "rejected", "reload", "presence", "task", "proposal", "status"]
_MAX_UNREAD = 100_000


class HistoryGapError(CanvasbusError):
    """A commit stream skipped ahead. The replica is whole: read it afresh, and go on with the stream."""

    code = "history_gap"


class Listeners(dict[Event, list[Callable[[Any], object]]]):
    def add(self, event: Event, callback: Callable[[Any], object]) -> Callable[[], None]:
        self[event] = [*self.get(event, ()), callback]

        def remove() -> None:
            self[event] = [other for other in self[event] if other is not callback]

        return remove

    def emit(self, event: Event, value: object) -> None:
        for callback in self.get(event, ()):
            try:
                callback(value)
            except Exception:
                logger.exception("a %s callback failed", event)


class CommitStream:
    """Every commit from the moment that it was made, in order. It ends when the document is closed."""

    def __init__(self) -> None:
        self._items: deque[Commit | BaseException] = deque()
        self._has_items = asyncio.Event()
        self._end: BaseException | None = None

    def put(self, item: Commit | BaseException) -> None:
        if len(self._items) >= _MAX_UNREAD:
            self._items = deque([HistoryGapError(f"more than {_MAX_UNREAD} commits were left unread")])
        self._items.append(item)
        self._has_items.set()

    def end(self, error: BaseException | None) -> None:
        self._end = error or StopAsyncIteration()
        self._has_items.set()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Commit:
        while not self._items:
            if self._end is not None:
                raise self._end
            self._has_items.clear()
            await self._has_items.wait()
        if isinstance(item := self._items.popleft(), BaseException):
            raise item
        return item
