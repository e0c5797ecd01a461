"""One hub's life in its process: serving until a signal, then draining."""

import asyncio
import logging
import socket
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial

from canvasbus.core.messages import Close
from canvasbus_server.app import create_app
from canvasbus_server.cli.garbage import collect_sparingly
from canvasbus_server.cli.logs import LogFormatter, secrets_in
from canvasbus_server.cli.process import allow_many_sockets, run_until_stopped
from canvasbus_server.hub.hub import Hub
from canvasbus_server.running import serving
from canvasbus_server.settings import Settings

logger = logging.getLogger("canvasbus.server")
_DRAIN_STEP_SECONDS = 0.05


def run_with_logs(main: Callable[[], Awaitable[None]], settings: Settings) -> None:
    allow_many_sockets()
    formatter = LogFormatter(as_json=settings.log_format == "json", secrets=secrets_in(settings))
    run_until_stopped(main, level=settings.log_level.upper(), formatter=formatter)


def announce_listening(url: str, settings: Settings) -> None:
    logger.info("listening on %s%s", url, f" with {settings.workers} workers" if settings.workers > 1 else "")
    if settings.redis is not None and settings.secret is None:
        logger.warning("tokens use the secret in %s; hubs on other machines need one CANVASBUS_SECRET", settings.data)


def run_server(settings: Settings) -> None:
    async def wait(hub: Hub, url: str) -> None:
        announce_listening(url, settings)
        await asyncio.Event().wait()

    run_with_logs(partial(serve, settings, wait), settings)


async def serve(
    settings: Settings, meanwhile: Callable[[Hub, str], Awaitable[None]], listener: socket.socket | None = None
) -> None:
    """Serve until `meanwhile` ends or is cancelled. Cancelling again cuts the draining short."""
    app = create_app(settings)
    async with serving(app, listener=listener) as url:
        app.hub.services.spawn(collect_sparingly(app.hub))
        sys.setswitchinterval(0.001)  # The SQLite thread waits this long for the interpreter lock.
        try:
            await meanwhile(app.hub, url)
        finally:
            await drain(app.hub, settings.drain_seconds)


async def drain(hub: Hub, seconds: float) -> None:
    """Fail the readiness probe and send clients away a few at a time, so that they reach other nodes as a trickle."""
    hub.is_draining = True
    sessions, started = list(hub.sessions), time.monotonic()
    total = len(sessions)
    logger.info("stopping with %d sockets open", total)
    while (elapsed := time.monotonic() - started) < seconds:
        while len(sessions) > total * (1 - elapsed / seconds) + 0.5:
            if (session := sessions.pop()) in hub.sessions:
                session.close(Close.RESTARTING)
        await asyncio.sleep(_DRAIN_STEP_SECONDS)
