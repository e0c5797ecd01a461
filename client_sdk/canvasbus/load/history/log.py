"""A copy of one document's log, taken page by page before the server trims it."""

import zlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from canvasbus.load.history.digests import logged_digest

Logged = dict[str, Any]
#: Answers as `GET /api/docs/{doc}/commits?after=N` does.
ReadPage = Callable[[int], Awaitable[dict[str, Any]]]


class _Page(NamedTuple):
    last: int
    last_digest: int
    data: bytes


class LogCopy:
    """Pages stay compressed until they are judged, so following costs little time or memory."""

    def __init__(self) -> None:
        self._pages: list[_Page] = []

    @property
    def revision(self) -> int:
        return self._pages[-1].last if self._pages else 0

    def extend(self, commits: Sequence[Logged]) -> None:
        if commits:
            last = commits[-1]
            self._pages.append(_Page(last["revision"], logged_digest(last), zlib.compress(orjson.dumps(commits), 1)))

    async def catch_up(self, read: ReadPage) -> None:
        """Each read overlaps the copy by one commit. If that one differs, the tail was lost: step back a page."""
        goal = None
        while True:
            page = await read(max(0, self.revision - 1))
            commits = page["commits"]
            is_trimmed = bool(commits) and commits[0]["revision"] > self.revision
            if self._pages and not is_trimmed:
                if not commits or logged_digest(commits[0]) != self._pages[-1].last_digest:
                    self._pages.pop()
                    continue
                commits = commits[1:]
            if not commits and page["more"]:
                commits = (await read(self.revision))["commits"]  # The overlap alone filled the page.
            self.extend(commits)
            goal = goal or page["revision"]
            if not page["more"] or self.revision >= goal:
                return

    def __iter__(self) -> Iterator[Logged]:
        for page in self._pages:
            yield from orjson.loads(zlib.decompress(page.data))
