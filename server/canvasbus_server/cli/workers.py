"""`--workers N`: hubs that share a port and a Redis, under a parent that replaces any that dies."""

import asyncio
import logging
import multiprocessing
import os
import socket
import sys
from contextlib import ExitStack
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory

from canvasbus.core.errors import CanvasbusError, InvalidError
from canvasbus_server.app import create_app
from canvasbus_server.cli.node import announce_listening, run_with_logs, serve
from canvasbus_server.cli.shared_metrics import SharedMetrics
from canvasbus_server.hub.hub import Hub
from canvasbus_server.running import BACKLOG, listen, url_of
from canvasbus_server.settings import Settings

logger = logging.getLogger("canvasbus.server")
_WATCH_SECONDS = 0.5
_PATIENCE_SECONDS = 30  # Beyond the draining, before a worker that will not stop is killed.


def run_workers(settings: Settings) -> None:
    if settings.redis is None:
        raise InvalidError("several workers need --redis: a SQLite folder is for one process")
    run_with_logs(partial(_supervise, settings), settings)


async def _supervise(settings: Settings) -> None:
    with ExitStack() as stack:
        listeners = [stack.enter_context(listener) for listener in _listeners(settings)]
        # What would stop every worker, such as an unfit Redis, is reported once and from here.
        async with create_app(settings).lifespan():
            pass
        start = partial(_start, settings, Path(stack.enter_context(TemporaryDirectory(prefix="canvasbus-"))))
        workers = [start(number, listener) for number, listener in enumerate(listeners)]
        announce_listening(url_of(listeners[0]), settings)
        try:
            while True:
                await asyncio.sleep(_WATCH_SECONDS)
                for number, worker in enumerate(workers):
                    if not worker.is_alive():
                        logger.error("worker %d ended with status %s; starting another", number, worker.exitcode)
                        workers[number] = start(number, listeners[number])
        finally:
            for listener in listeners:
                listener.close()
            await _stop(workers, settings.drain_seconds + _PATIENCE_SECONDS)


def _listeners(settings: Settings) -> list[socket.socket]:
    """Linux deals connections evenly among sockets that share a port. With one socket, the quickest takes most."""
    with listen(settings) as first:  # Not shared, so it fails if another server has the port.
        if sys.platform != "linux":
            return [first.dup() for _ in range(settings.workers)]
        address, family = first.getsockname(), first.family
    shared = partial(socket.create_server, address, family=family, backlog=BACKLOG, reuse_port=True)
    return [shared() for _ in range(settings.workers)]


def _start(settings: Settings, folder: Path, number: int, listener: socket.socket) -> BaseProcess:
    # A policy may hold functions that cannot be pickled, so each worker imports it again.
    fields = {name: value for name, value in settings if name != "policy"}
    worker = multiprocessing.get_context("spawn").Process(target=_work, args=(fields, folder, number, listener))
    worker.start()
    logger.info("worker %d is process %d", number, worker.pid)
    return worker


async def _stop(workers: list[BaseProcess], seconds: float) -> None:
    for worker in workers:
        worker.terminate()
    try:
        async with asyncio.timeout(seconds):
            while any(worker.is_alive() for worker in workers):
                await asyncio.sleep(0.05)
    finally:
        for worker in workers:
            worker.kill()


def _work(fields: dict[str, object], folder: Path, number: int, listener: socket.socket) -> None:
    if sys.platform != "win32":
        os.setsid()  # Ctrl-C reaches the parent alone, which then tells each worker once.
    settings, parent = Settings(**fields), multiprocessing.parent_process()  # type: ignore[arg-type]

    async def until_orphaned(hub: Hub, url: str) -> None:
        metrics = SharedMetrics(hub.services.metrics, folder, number)
        while parent is not None and parent.is_alive():
            metrics.publish()
            await asyncio.sleep(_WATCH_SECONDS)

    try:
        run_with_logs(partial(serve, settings, until_orphaned, listener), settings)
    except CanvasbusError as error:
        logger.error("worker %d cannot start: %s", number, error)
        sys.exit(1)
