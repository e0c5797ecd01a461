"""A program as a process of its own: its event loop, logging, signals and limits."""

import asyncio
import logging
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress

from canvasbus_server.cli.logs import LogFormatter, configure_logging

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_MOST_OPEN_FILES = 1_048_576


def run_until_stopped(
    main: Callable[[], Awaitable[None]], *, level: int | str = logging.INFO, formatter: LogFormatter | None = None
) -> bool:
    """Run `main`, which each SIGINT or SIGTERM cancels. Returns whether it finished by itself."""
    configure_logging(level, formatter or LogFormatter(as_json=False))

    async def supervise() -> bool:
        task, loop = asyncio.ensure_future(main()), asyncio.get_running_loop()
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(task.cancel))
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
        return not task.cancelled()

    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    try:
        with asyncio.Runner(loop_factory=_new_loop) as runner:
            return runner.run(supervise())
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


def allow_many_sockets() -> None:
    """The usual soft limit of 1,024 open files would stop a hub at about that many clients."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = _MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else hard
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
