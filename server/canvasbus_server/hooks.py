"""The host's code, called so that one that raises or hangs fails only its own request."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeVar

import anyio
from starlette.requests import HTTPConnection

from canvasbus.core.commands import Effects
from canvasbus.core.errors import CanvasbusError, ForbiddenError
from canvasbus.core.nodes import Node
from canvasbus.core.rights import Principal
from canvasbus.core.submissions import Commit, CommitMessage

logger = logging.getLogger("canvasbus.hooks")
T = TypeVar("T")
_MAX_UNDELIVERED = 100_000


class NodeChange(NamedTuple):
    """`before` is None for a created node and `after` for a deleted one. Do not change either."""

    id: str
    before: Node | None
    after: Node | None


Authenticate = Callable[[HTTPConnection, str | None], Awaitable[Principal | None]]
Authorize = Callable[[Principal, str, Sequence[NodeChange]], Awaitable[bool]]
AfterCommit = Callable[[str, Commit], Awaitable[object]]


class Hooks:
    def __init__(
        self,
        timeout: float,
        authenticate: Authenticate | None = None,
        authorize: Authorize | None = None,
        after_commit: AfterCommit | None = None,
    ) -> None:
        self._timeout = timeout
        self._authenticate, self._authorize, self._after_commit = authenticate, authorize, after_commit
        self.authorizes, self.follows_commits = authorize is not None, after_commit is not None
        self._undelivered: asyncio.Queue[tuple[str, CommitMessage]] = asyncio.Queue(_MAX_UNDELIVERED)

    async def authenticate(self, connection: HTTPConnection, token: str | None) -> Principal | None:
        if self._authenticate is None:
            return None
        return await self._call("authenticate", self._authenticate, connection, token)

    async def authorize(self, principal: Principal, doc: str, effects: Effects) -> None:
        assert self._authorize is not None
        changes = [NodeChange(node_id, *change) for node_id, change in effects.items()]
        if not await self._call("authorize", self._authorize, principal, doc, changes):
            raise ForbiddenError(f"the host does not allow {principal.user!r} to make this change")

    def committed(self, doc: str, commit: CommitMessage) -> None:
        try:
            self._undelivered.put_nowait((doc, commit))
        except asyncio.QueueFull:
            logger.error("after_commit is too far behind and misses revision %d of %r", commit["revision"], doc)

    async def deliver_commits(self) -> None:
        """Runs for as long as the hub does."""
        while self._after_commit is not None:
            doc, commit = await self._undelivered.get()
            try:
                await self._call("after_commit", self._after_commit, doc, Commit.from_wire(commit))
            except CanvasbusError as error:
                logger.error("revision %d of %r was not handled: %s", commit["revision"], doc, error)
            self._undelivered.task_done()

    async def drain(self) -> None:
        with anyio.move_on_after(self._timeout):
            await self._undelivered.join()

    async def _call(self, name: str, hook: Callable[..., Awaitable[T]], *arguments: object) -> T:
        try:
            with anyio.fail_after(self._timeout):
                return await hook(*arguments)
        except CanvasbusError:
            raise
        except TimeoutError:
            raise CanvasbusError(f"the host's {name} hook gave no answer in {self._timeout:g} s") from None
        except Exception:
            logger.exception("the %s hook failed", name)
            raise CanvasbusError(f"the host's {name} hook failed") from None
