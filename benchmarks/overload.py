"""What one person's edits cost in latency while others flood the hub.

Run from the repository's root: `python -m benchmarks.overload`.
"""

import asyncio
import multiprocessing
import statistics
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import orjson
from websockets.exceptions import WebSocketException

from canvasbus_server.cli.process import allow_many_sockets
from tests.cluster.gauges import totals
from tests.support.clients import create, http, join, move, raw, submit
from tests.support.processes import HubProcess, RedisProcess

SECONDS = 4


async def flood(url, doc, user, commands):
    """Sends without waiting for any answer, and reads only to keep the socket open."""

    async def discard(socket):
        with suppress(WebSocketException):
            while True:
                await socket.recv(decode=False)

    async with raw(url, user, doc=doc) as client:
        await client.ask(submit("nodes", *(create(f"{user}-{at}") for at in range(commands))))
        moves = [move(f"{user}-{at}", 1) for at in range(commands)]
        frame = orjson.dumps([submit(f"TURN-{at}", *moves) for at in range(100 // commands or 1)])
        reading = asyncio.create_task(discard(client.socket))
        for turn in count():
            await client.socket.send(frame.replace(b"TURN", b"%d" % turn), text=True)
            await asyncio.sleep(0)
        await reading


async def rejoin(url, doc, user, _):
    while True:
        async with raw(url, user, doc=doc):
            pass


LOADS = {
    "nobody else": (flood, 0, "busy", 1),
    "20 bots, small edits, another document": (flood, 20, "busy", 1),
    "20 bots, small edits, the same document": (flood, 20, "board", 1),
    "1 bot, 5,000 commands an edit": (flood, 1, "busy", 5_000),
    "1,000 clients joining again and again": (rejoin, 1_000, "busy", 0),
}


def apply_load(url, behaviour, clients, doc, commands):
    async def persist(user):
        while True:
            with suppress(AssertionError, OSError, WebSocketException):
                await behaviour(url, doc, user, commands)

    async def everyone():
        await asyncio.gather(*(persist(f"bot-{number}") for number in range(clients)))

    allow_many_sockets()
    asyncio.run(everyone())


async def measure(hub, name, load):
    crowd = multiprocessing.get_context("spawn").Process(target=apply_load, args=(hub.url, *load))
    async with join(hub.url) as person:
        await person.submit([create("card")])
    async with http(hub.url) as client:
        crowd.start()
        try:
            await asyncio.sleep(2)
            waits, before, end = [], await totals(hub.url), time.monotonic() + SECONDS
            while (sent := time.monotonic()) < end or len(waits) < 2:
                body = {"actionId": f"a{len(waits)}", "commands": [move("card", len(waits))]}
                (await client.post("/api/docs/board/commits", json=body)).raise_for_status()
                waits.append((time.monotonic() - sent) * 1e3)
                await asyncio.sleep(0.02)
            after = await totals(hub.url)
        finally:
            crowd.kill()
    rate, memory = (after["commits_total"] - before["commits_total"]) / SECONDS, after["process_resident_memory_bytes"]
    print(f"{name:42}{statistics.median(waits):8.0f}{max(waits):9.0f}{rate:11,.0f}{memory / 1e6:8.0f}", flush=True)


def main():
    print(f"{'meanwhile':42}  p50 ms  most ms  commits/s  hub MB")
    for name, load in LOADS.items():
        with (
            tempfile.TemporaryDirectory() as folder,
            RedisProcess(Path(folder)) as redis,
            HubProcess(folder, redis=redis.url) as hub,
        ):
            asyncio.run(measure(hub, name, load))


if __name__ == "__main__":
    main()
