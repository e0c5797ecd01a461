"""What the commands that talk to a running server share: signing in, and moving files with a progress bar."""

import getpass
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from canvasbus_server.cli.options import local_token, server_url, settings_from

if TYPE_CHECKING:
    from canvasbus.client.http import HttpClient

T = TypeVar("T")
STANDARD_STREAM = Path("-")
_CHUNK_BYTES = 256 * 1024
_PATIENCE_SECONDS = 3600  # The server says nothing while it checks a large file.


def with_server(
    url: str | None, token: str | None, data: Path | None, work: Callable[["HttpClient"], Awaitable[T]]
) -> T:
    """Without a token, act as an admin under the name of this machine's user."""
    import asyncio

    from canvasbus.client.http import HttpClient
    from canvasbus.core.errors import DisconnectedError, UnauthenticatedError

    settings = settings_from(data=data)
    url = server_url(url, settings)

    async def run() -> T:
        async with HttpClient(url, token=token or "none") as probe:
            try:
                await probe.call("GET", "/healthz")
            except DisconnectedError as error:
                advice = "start a server with `canvasbus serve`, or give its address with --url"
                raise DisconnectedError(f"{error}; {advice}") from None
        signed = token or local_token(settings, _local_user(), "admin", ["*"])
        async with HttpClient(url, token=signed, timeout=_PATIENCE_SECONDS) as client:
            try:
                return await work(client)
            except UnauthenticatedError as error:
                advice = "" if token else "; pass --token, or --data with the server's folder"
                raise UnauthenticatedError(f"{error}{advice}") from None

    return asyncio.run(run())


def _local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "cli"


def report(value: object, as_json: bool, *lines: str) -> None:
    import orjson

    from canvasbus_server.cli.failures import printable

    for line in [orjson.dumps(value).decode()] if as_json else map(printable, lines):
        print(line)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def _progress(description: str, total: int | None) -> Iterator[Callable[..., None]]:
    """A bar on standard error, if that is a terminal. Gives a function that takes `Progress.update`'s keywords."""
    if not sys.stderr.isatty():
        yield lambda **changes: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(finished_text=""), "{task.description}", BarColumn(), DownloadColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(description, total=total)
        yield lambda **changes: progress.update(task, **changes)


async def upload(client: "HttpClient", route: str, source: Path, activity: str, **query: Any) -> Any:
    from canvasbus.client.editing import given

    with sys.stdin.buffer if source == STANDARD_STREAM else source.open("rb") as file:
        size = os.fstat(file.fileno()).st_size if source != STANDARD_STREAM and source.is_file() else None
        # One more than the size keeps the bar alive while the server works.
        with _progress("Sending", size and size + 1) as update:

            async def chunks() -> AsyncIterator[bytes]:
                while chunk := file.read(_CHUNK_BYTES):
                    yield chunk
                    update(advance=len(chunk))
                update(description=activity)

            headers = {} if size is None else {"content-length": str(size)}
            return (await client.send("POST", route, content=chunks(), headers=headers, params=given(**query))).json()


async def download(client: "HttpClient", route: str, target: Path, *, force: bool, **query: Any) -> int:
    """Returns the size. The file appears whole or not at all."""
    from canvasbus.client.editing import given

    size = 0
    with _output(target, force) as file, _progress("Receiving", None) as update:
        async with client.stream("GET", route, params=given(**query)) as response:
            async for chunk in response.aiter_bytes():
                size += file.write(chunk)
                update(completed=size)
    return size


@contextmanager
def _output(target: Path, force: bool) -> Iterator[IO[bytes]]:
    if target == STANDARD_STREAM:
        yield sys.stdout.buffer
    elif target.exists() and not target.is_file():  # A pipe or a device must be written to, not replaced.
        with target.open("wb") as file:
            yield file
    elif target.exists() and not force:
        raise FileExistsError(f"{target} exists; pass --force to overwrite it")
    elif not target.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {target.parent}")
    else:
        with tempfile.TemporaryDirectory(prefix=".canvasbus-", dir=target.resolve().parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target.resolve())
