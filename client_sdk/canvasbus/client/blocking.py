"""The live client for scripts and notebooks: the same document, kept up by an event loop on another thread."""

import atexit
import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, Self, TypeVar, overload

import anyio
from anyio.from_thread import start_blocking_portal

from canvasbus.client.connection import TokenSource
from canvasbus.client.document import LiveDocument, connect
from canvasbus.client.editing import Editing, Transaction
from canvasbus.client.follower import Status
from canvasbus.core.commands import Command
from canvasbus.core.errors import DisconnectedError
from canvasbus.core.messages import Message
from canvasbus.core.nodes import Node
from canvasbus.core.submissions import Commit

T = TypeVar("T")


class BlockingDocument(Editing[Commit]):
    """Each edit waits for its verdict: it returns the commit or raises the refusal. Any thread may call."""

    def __init__(self, url: str, doc: str, token: TokenSource, timeout: float, options: Mapping[str, Any]) -> None:
        self.id, self._timeout = doc, timeout
        with ExitStack() as stack:
            self._portal = stack.enter_context(start_blocking_portal())
            joining = connect(url, doc, token=token, timeout=timeout, **options)
            self._live = stack.enter_context(self._portal.wrap_async_context_manager(joining))
            self._stack = stack.pop_all()
        self._is_closed = False
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._is_closed = True
        atexit.unregister(self.close)
        self._stack.__exit__(*exception)

    def close(self) -> None:
        self.__exit__(None, None, None)

    @overload
    def run(self, work: Callable[[LiveDocument], Awaitable[T]]) -> T: ...

    @overload
    def run(self, work: Callable[[LiveDocument], T]) -> T: ...

    def run(self, work: Callable[[LiveDocument], Any]) -> Any:
        """Use the async document on its own loop, as in `doc.run(lambda live: Agent(live, planner).run("Tidy"))`."""

        async def call() -> Any:
            result = work(self._live)
            return await result if inspect.isawaitable(result) else result

        if self._is_closed:
            raise DisconnectedError("the document is closed")
        running = self._portal.start_task_soon(call)
        try:
            return running.result()
        finally:
            running.cancel()  # An interrupted cell must not leave its work behind.

    @property
    def nodes(self) -> dict[str, Node]:
        """The nodes at this moment. Later commits do not change the dict. Do not change a node in place."""
        return dict(self._live.nodes) if self._is_closed else self.run(lambda live: dict(live.nodes))

    @property
    def peers(self) -> dict[str, Message]:
        return self.run(lambda live: dict(live.peers))

    @property
    def revision(self) -> int:
        return self._live.revision

    @property
    def status(self) -> Status:
        return self._live.status

    @property
    def me(self) -> Message:
        return self._live.me

    def submit(self, commands: Iterable[Command], **options: Any) -> Commit:
        """Commit these commands together. The options are those of `LiveDocument.submit`."""
        commands = list(commands)  # Here, because a generator may itself read this document.
        return self._verdict(lambda live: live.submit(commands, **options))

    def _edit(self, command: Any) -> Commit:
        return self.submit([command])

    @contextmanager
    def transaction(self, label: str | None = None, **options: Any) -> Iterator[Transaction]:
        """Gathers edits and commits them together when its block ends, unless the block raises."""
        yield (transaction := self._live.transaction())
        if transaction.commands:
            transaction.commit = self.submit(transaction.commands, label=label, **options)

    def undo(self, commit: Commit | int | None = None, *, partial: bool = False) -> Commit:
        return self._verdict(lambda live: live.undo(commit, partial=partial))

    def redo(self, *, partial: bool = False) -> Commit:
        return self._verdict(lambda live: live.redo(partial=partial))

    def set_presence(self, state: Mapping[str, Any]) -> None:
        self.run(lambda live: live.set_presence(state))

    def wait_for_revision(self, revision: int) -> None:
        self.run(lambda live: live.wait_for_revision(revision))

    def commits(self) -> Iterator[Commit]:
        """Everyone's commits from now on, until the document is closed."""
        stream = self.run(lambda live: live.commits())
        return iter(lambda: None if self._is_closed else self.run(lambda live: anext(stream, None)), None)

    def _verdict(self, send: Callable[[LiveDocument], Awaitable[Commit]]) -> Commit:
        async def wait(live: LiveDocument) -> Commit:
            with anyio.move_on_after(self._timeout):
                return await send(live)
            raise DisconnectedError(f"the edit had no verdict within {self._timeout:g} s; it may still be committed")

        return self.run(wait)


def connect_blocking(
    url: str, doc: str, *, token: TokenSource, timeout: float = 30, **options: Any
) -> BlockingDocument:
    """Join a document, in a `with` block or until `close()`. The options are those of `connect`.

    `timeout` also bounds the wait for each edit's verdict.
    """
    return BlockingDocument(url, doc, token, timeout, options)
