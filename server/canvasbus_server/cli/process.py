"""A server as a process of its own: logging, limits, the garbage collector and signals."""

import asyncio
import gc
import logging
import signal

import uvicorn

from canvasbus_server.app import create_app
from canvasbus_server.running import serving
from canvasbus_server.settings import Settings

logger = logging.getLogger("canvasbus.server")


def run_server(settings: Settings) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    logging.getLogger("canvasbus").setLevel(logging.INFO)
    with asyncio.Runner(loop_factory=uvicorn.Config("").get_loop_factory()) as runner:
        runner.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with serving(create_app(settings)) as url:
        # Nodes and commits hold no cycles, so frequent collection would only walk them again and again.
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)
        logger.info("listening on %s", url)
        await stop.wait()
