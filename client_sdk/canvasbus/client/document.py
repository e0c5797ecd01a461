"""`connect`, and the live document that it gives."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import count
from types import MappingProxyType
from typing import Any, Literal

import anyio
import orjson

from canvasbus.client.connection import TokenSource, socket_url
from canvasbus.client.editing import Editing, Transaction, given
from canvasbus.client.events import CommitStream, Event, HistoryGapError
from canvasbus.client.follower import Follower, Status
from canvasbus.core.commands import Command
from canvasbus.core.errors import DisconnectedError, RevisionConflictError, TooLargeError
from canvasbus.core.messages import Message
from canvasbus.core.nodes import Node
from canvasbus.core.policy import Policy
from canvasbus.core.submissions import Commit, Scope
from canvasbus.core.wire import JSON, MSGPACK


class LiveDocument(Editing["asyncio.Future[Commit]"]):
    """An edit shows in `nodes` at once and returns a future: await it for the commit, or for the refusal."""

    def __init__(self, doc: str, follower: Follower) -> None:
        self.id = doc
        self._follower = follower
        self._running = asyncio.create_task(follower.connection.run())
        self._running.add_done_callback(lambda task: follower.finish(None if task.cancelled() else task.exception()))
        self._id_prefix, self._numbers = secrets.token_urlsafe(6), count()
        #: The nodes with this client's pending edits applied. Do not change them in place.
        self.nodes: Mapping[str, Node] = follower.replica
        #: The nodes exactly as they are at `revision`.
        self.confirmed: Mapping[str, Node] = MappingProxyType(follower.replica.confirmed)
        #: Other clients that have set a presence, by peer id: `user`, `name`, `role` and `state`.
        self.peers: Mapping[str, Message] = MappingProxyType(follower.peers)
        self.desk = follower.desk
        self.connection = follower.connection

    @property
    def revision(self) -> int:
        return self._follower.revision

    @property
    def me(self) -> Message:
        """This client as the server knows it: `id`, `user`, `name`, `role` and `proposeOnly`."""
        you: Message = self._follower.welcome["you"]
        return you

    @property
    def policy(self) -> Policy:
        """The server's rules for agents, less the host's callbacks."""
        return Policy.from_wire(self._follower.welcome["agentPolicy"])

    @property
    def status(self) -> Status:
        return self._follower.status

    @property
    def unsaved(self) -> int:
        """How many edits have no verdict yet."""
        return len(self._follower.pending.edits)

    def new_action_id(self) -> str:
        return f"{self._id_prefix}{next(self._numbers):x}"

    def submit(
        self,
        commands: Iterable[Command],
        *,
        label: str | None = None,
        expected_revision: int | None = None,
        scope: Scope | None = None,
        action_id: str | None = None,
        task_id: str | None = None,
    ) -> "asyncio.Future[Commit]":
        """Commit these commands together. A malformed or oversize submission raises at once."""
        options = given(label=label, expectedRevision=expected_revision, scope=scope, taskId=task_id)
        action_id = action_id or self.new_action_id()
        return self._follower.submit({"type": "submit", "actionId": action_id, "commands": list(commands), **options})

    def _edit(self, command: Any) -> "asyncio.Future[Commit]":
        return self._follower.submit({"type": "submit", "actionId": self.new_action_id(), "commands": [command]})

    def transaction(self, label: str | None = None, **options: Any) -> Transaction:
        """Use with `async with`. The options are those of `submit`."""
        return Transaction(lambda commands: self.submit(commands, label=label, **options))

    def undo(self, commit: Commit | int | None = None, *, partial: bool = False) -> "asyncio.Future[Commit]":
        """Reverse a commit, by default this user's latest. `partial` leaves alone what others have changed."""
        return self._reverse("undo", commit.revision if isinstance(commit, Commit) else commit, partial)

    def redo(self, *, partial: bool = False) -> "asyncio.Future[Commit]":
        return self._reverse("redo", None, partial)

    def _reverse(self, kind: str, revision: int | None, partial: bool) -> "asyncio.Future[Commit]":
        options = given(revision=revision, partial=partial)
        return self._follower.submit({"type": kind, "actionId": self.new_action_id(), **options})

    def commits(self) -> CommitStream:
        """Everyone's commits from now on, for `async for`."""
        self._follower.streams.add(stream := CommitStream())
        if self.status == "closed":
            stream.end(None)
        return stream

    def on(self, event: Event, callback: Callable[[Any], object]) -> Callable[[], None]:
        """Call a plain function on each event. Returns a function that stops it."""
        return self._follower.listeners.add(event, callback)

    def set_presence(self, state: Mapping[str, Any]) -> None:
        """Replace what others see of this client, such as its cursor. It is restored after a reconnect."""
        message, _ = self._follower.encode({"type": "presence", "state": dict(state)})
        if len(orjson.dumps(message["state"])) > (limit := self._follower.welcome["limits"]["presenceBytes"]):
            raise TooLargeError(f"presence is over the limit of {limit} bytes", path="state")
        self._follower.presence = message
        self._follower.send_if_live(message)

    @contextmanager
    def watch(
        self, expected_revision: int, scope: Scope | None = None
    ) -> Iterator["asyncio.Future[RevisionConflictError]"]:
        """A future whose result is the conflict, as soon as a plan made at this revision would be stale."""
        follower, watch_id = self._follower, self.new_action_id()
        message = {
            "type": "watch",
            "watchId": watch_id,
            **given(expectedRevision=expected_revision, scope=scope),
        }
        follower.send_if_live(message)
        notice = asyncio.get_running_loop().create_future()
        follower.watches[watch_id] = message, notice
        try:
            yield notice
        finally:
            if follower.watches.pop(watch_id, None) and self.status == "live":
                follower.send_if_live({"type": "unwatch", "watchId": watch_id})

    async def flush(self) -> None:
        """Wait until every edit so far has its verdict."""
        await self._follower.pending.is_empty.wait()

    async def wait_for_revision(self, revision: int) -> None:
        stream = self.commits()
        while self.revision < revision:
            with suppress(HistoryGapError):
                if await anext(stream, None) is None:
                    raise DisconnectedError(f"the document was closed at revision {self.revision}")

    async def wait_until_live(self) -> None:
        """Returns at once unless the connection is down. Raises if it is closed for good."""
        if self.status != "live":
            live = asyncio.ensure_future(self._follower.is_live.wait())
            try:
                await asyncio.wait([live, self._running], return_when=asyncio.FIRST_COMPLETED)
            finally:
                live.cancel()
            if self._running.done():
                await self.wait_closed()
                raise DisconnectedError("the document is closed")

    async def wait_closed(self) -> None:
        """Returns when the document is closed, and raises the reason if the server closed it."""
        await asyncio.wait([self._running])
        if not self._running.cancelled():
            self._running.result()

    def drop_connection(self) -> None:
        """Cut the socket as a network fault would, to test a program's recovery."""
        self._follower.connection.drop()

    async def close(self) -> None:
        """Close at once. Edits with no verdict fail with DisconnectedError."""
        self._running.cancel()
        await asyncio.wait([self._running])


@asynccontextmanager
async def connect(
    url: str,
    doc: str,
    *,
    token: TokenSource,
    create: bool = False,
    encoding: Literal["msgpack", "json"] = "msgpack",
    timeout: float = 30,
) -> AsyncIterator[LiveDocument]:
    """Join a document, and stay joined through network faults and restarts.

    `timeout` bounds the first join, and the wait for pending edits when the block ends.
    """
    follower = Follower(socket_url(url, doc), token, {"msgpack": MSGPACK, "json": JSON}[encoding], create=create)
    document = LiveDocument(doc, follower)
    try:
        with anyio.move_on_after(timeout) as joining:
            await document.wait_until_live()
        if joining.cancelled_caught:
            raise follower.connection.last_error or DisconnectedError(f"could not join within {timeout:g} s")
        yield document
        with anyio.move_on_after(timeout):
            await document.flush()
        if document.unsaved:
            raise DisconnectedError(f"{document.unsaved} edits were not confirmed within {timeout:g} s")
    finally:
        await document.close()
