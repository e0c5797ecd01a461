"""Running the app under uvicorn, tuned for many sockets."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp

from canvasbus.core.errors import InvalidError
from canvasbus_server.app import CanvasApp
from canvasbus_server.hub.direct import DirectProtocol
from canvasbus_server.settings import Settings

BACKLOG = 4096


def uvicorn_config(app: ASGIApp, settings: Settings, *, direct: bool = True) -> uvicorn.Config:
    """The caller runs the app's lifespan, so that a store's refusal to open is an ordinary exception."""
    return uvicorn.Config(
        app,
        ws=DirectProtocol if direct else "auto",
        ws_max_size=settings.hard_frame_bytes,
        # Compression would cost memory on every socket, and encode each broadcast once for each client.
        ws_per_message_deflate=False,
        ws_ping_interval=settings.heartbeat_seconds,
        ws_ping_timeout=settings.heartbeat_seconds,
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        backlog=BACKLOG,
        timeout_graceful_shutdown=10,
    )


def listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise InvalidError(f"cannot listen on {settings.host} port {settings.port}: {error.strerror}") from None
    # Accepted sockets inherit this. asyncio would not set it for a socket that it was handed.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _GuestServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the program that this runs inside."""
        yield


@asynccontextmanager
async def serving(
    app: CanvasApp, *, host: ASGIApp | None = None, direct: bool = True, listener: socket.socket | None = None
) -> AsyncIterator[str]:
    """Serve on the present event loop for the length of a block, and give the URL.

    `host` is an app that has mounted this one. Port 0 in the settings picks a free port.
    """
    settings = app.hub.services.settings
    with listener or listen(settings) as listener:
        async with app.lifespan():
            server = _GuestServer(uvicorn_config(host or app, settings, direct=direct))
            task = asyncio.create_task(server.serve([listener]))
            try:
                yield url_of(listener)
            finally:
                app.hub.is_draining = server.should_exit = True
                await asyncio.shield(task)
