"""The server that `canvasbus load` starts for itself. Run as a module, it is `canvasbus serve` tied to its parent."""

import asyncio
import os
import secrets
import signal
import socket
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from subprocess import PIPE
from threading import Thread

import anyio
import typer

from canvasbus.client.http import HttpClient
from canvasbus.core.errors import CanvasbusError, StorageError
from canvasbus_server.cli import main
from canvasbus_server.settings import Settings

_START_SECONDS, _STOP_SECONDS, _POLL_SECONDS = 60, 20, 0.05
#: These belong to the user's real server. Every other CANVASBUS_* variable tunes this one too.
_NOT_INHERITED = tuple(f"CANVASBUS_{name}" for name in ("AUDIT_LOG", "JWKS_URL", "JWT_ISSUER", "JWT_AUDIENCE"))


@asynccontextmanager
async def own_server(redis: str | None) -> AsyncIterator[tuple[str, Settings]]:
    """Gives its URL, and settings that sign tokens for it."""
    with tempfile.TemporaryDirectory(prefix="canvasbus-load-") as folder:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        own = {"HOST": "127.0.0.1", "PORT": str(port), "DATA": folder, "SECRET": secrets.token_urlsafe(48)}
        own |= {"REDIS": redis or "", "REDIS_PREFIX": "canvasbus-load", "LOG_LEVEL": "warning", "DRAIN_SECONDS": "0"}
        inherited = {name: value for name, value in os.environ.items() if name.upper() not in _NOT_INHERITED}
        environment = inherited | {f"CANVASBUS_{name}": value for name, value in own.items()}
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__, "serve"),
            stdin=PIPE,
            stdout=sys.stderr,
            env=environment,
            process_group=0,
        )
        try:
            await _wait_until_ready(url := f"http://127.0.0.1:{port}", process)
            yield url, Settings(secret=own["SECRET"], jwt_issuer=None, jwt_audience=None)
        finally:
            assert process.stdin is not None
            process.stdin.close()
            with anyio.move_on_after(_STOP_SECONDS, shield=True):
                await process.wait()
            if process.returncode is None:
                process.kill()


async def _wait_until_ready(url: str, process: asyncio.subprocess.Process) -> None:
    async with HttpClient(url, token="none") as http:
        with anyio.move_on_after(_START_SECONDS):
            while process.returncode is None:
                with suppress(CanvasbusError):
                    await http.send("GET", "/readyz")
                    return
                await asyncio.sleep(_POLL_SECONDS)
            raise typer.Exit(process.returncode or 1)  # It has said why.
    raise StorageError(f"the load test's own server was not ready within {_START_SECONDS} s")


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    Thread(target=_stop_with_parent, daemon=True).start()
    main()
