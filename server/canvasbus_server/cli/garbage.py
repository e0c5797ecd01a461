"""When a hub's process collects garbage."""

import asyncio
import gc
import sys
import time

_CHECK_SECONDS = 1
_SHARE_OF_TIME = 0.0005


async def collect_sparingly() -> None:
    """Nodes and commits hold no cycles, so Python's own schedule would only walk them again and again.

    Closed rooms and sockets do. They are collected in a fixed share of the time, or once the heap has doubled.
    """
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    due, blocks = 0.0, sys.getallocatedblocks()
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        if time.monotonic() > due or sys.getallocatedblocks() > 2 * blocks:
            started = time.thread_time()
            gc.collect()
            due = time.monotonic() + (time.thread_time() - started) / _SHARE_OF_TIME
            blocks = sys.getallocatedblocks()
