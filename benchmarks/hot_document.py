"""One document that is hot on three hubs: each hub's share, and the pause when the lock's holder dies or freezes.

Run from the repository's root: `python -m benchmarks.hot_document`.
"""

import asyncio
import signal
import statistics
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

import msgpack

from tests.cluster.redis_setups import tell
from tests.support.clients import create, join, move
from tests.support.processes import HubProcess, RedisProcess

SECONDS = 5
IN_FLIGHT = 8
LOCK = "canvasbus:{board}:lock"


async def edit(doc, acknowledged):
    for step in range(1, 10**9):
        sent = time.monotonic()
        await doc.submit([move(doc.me["user"], step)])
        acknowledged.append((time.monotonic(), time.monotonic() - sent))


def holder(redis):
    queue = tell(redis, "GET", LOCK)
    return queue and msgpack.unpackb(queue)[0]["node"]


async def freeze_while_holding(hub, redis):
    """Stop the hub again and again until it is caught with the lock: then the holder stays the same."""
    while True:
        hub.popen.send_signal(signal.SIGSTOP)
        stopped = time.monotonic()
        holders = set()
        for _ in range(10):
            await asyncio.sleep(0.025)
            holders.add(holder(redis))
        if len(holders) == 1 and None not in holders:
            return stopped
        hub.popen.send_signal(signal.SIGCONT)
        await asyncio.sleep(0.3)


async def main(folder):
    async with AsyncExitStack() as stack:
        redis = stack.enter_context(RedisProcess(folder / "redis"))
        hubs = [stack.enter_context(HubProcess(folder, redis=redis.url)) for _ in range(3)]
        logs = [[] for _ in hubs]
        for number, (hub, log) in enumerate(zip(hubs, logs, strict=True)):
            doc = await stack.enter_async_context(join(hub.url, f"user-{number}"))
            stack.push_async_callback(doc.close)
            await doc.submit([create(doc.me["user"])])
            for _ in range(IN_FLIGHT):
                stack.callback(asyncio.create_task(edit(doc, log)).cancel)
        await asyncio.sleep(SECONDS)
        counts, waits = [len(log) for log in logs], statistics.quantiles([w for log in logs for _, w in log], n=100)
        print(f"commits by hub: {counts}; most/fewest {max(counts) / min(counts):.2f}")
        print(f"{sum(counts) / SECONDS:,.0f} commits/s, p50 {waits[49] * 1e3:.0f} ms, p99 {waits[98] * 1e3:.0f} ms")
        for fate, number in (("frozen", signal.SIGSTOP),) * 3 + (("killed", signal.SIGKILL),):
            stopped = await freeze_while_holding(hubs[0], redis)
            hubs[0].popen.send_signal(number)
            await asyncio.sleep(2)
            pause = max(wait for log in logs[1:] for at, wait in log if at > stopped)
            print(f"holder {fate}: the longest wait for a commit on another hub was {pause * 1e3:.0f} ms")
            hubs[0].popen.send_signal(signal.SIGCONT)
            await asyncio.sleep(0.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
