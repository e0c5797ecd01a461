"""When a hub's process collects garbage."""

import asyncio
import gc
import time

from canvasbus_server.hub.hub import Hub

_CHECK_SECONDS = 1
_FIRST_SECONDS = 180
_SHARE_OF_TIME = 0.0005
_LEAST_WORTH_COLLECTING = 20_000  # In the hub's measure, which is about a kilobyte.


async def collect_sparingly(hub: Hub) -> None:
    """Nodes and commits hold no cycles, so Python's own full collections would only walk them again and again.

    Closed rooms and sockets do. They are collected once they outweigh what is live, or in a fixed share of the time.
    """
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000, 0, 10**9)
    due, collected = time.monotonic() + _FIRST_SECONDS, hub.discarded
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        garbage = hub.discarded - collected
        if time.monotonic() > due or (garbage > _LEAST_WORTH_COLLECTING and garbage > hub.weight):
            started, collected = time.thread_time(), hub.discarded
            gc.collect()
            due = time.monotonic() + (time.thread_time() - started) / _SHARE_OF_TIME
