"""Rooms come and go on two hubs for a long time, and nothing may grow. Run `python -m tests.faults.soak`."""

import argparse
import asyncio
import sys
import tempfile
import time
from collections import deque
from itertools import count
from pathlib import Path
from random import Random

from tests.cluster.gauges import totals
from tests.cluster.redis_setups import tell
from tests.support.clients import create, http, join, move, until
from tests.support.processes import HubProcess, RedisProcess

_STORED_ROOMS = 20
_VISITS_AT_ONCE = 3
#: How far each figure may rise between the end of the warm-up and the end. An allocator keeps a little.
_ALLOWED_GROWTH = {"hub MB": 4, "tasks": 2, "files": 32, "Redis keys": 0, "Redis MB": 1}


async def visit(hubs, doc, random):
    """A person on one hub and an agent on the other use each thing that a room keeps."""
    here, there = random.sample(hubs, 2)
    user = f"user-{random.getrandbits(32)}"
    async with join(here.url, user, doc=doc) as person, join(there.url, "bot", "agent", doc) as agent:
        agent.set_presence({"acceptsTasks": True})
        await person.submit([create(user)])
        await agent.wait_for_revision(person.revision)
        with agent.watch(agent.revision) as conflict:
            for step in range(20):
                person.set_presence({"cursor": [step, step]})
                await person.submit([move(user, step + 1)])
                await asyncio.sleep(0.02)
            await conflict
        await until(lambda: agent.me["id"] in person.peers)
        await person.desk.assign("Tidy", agent=agent.me["id"])
        await agent.wait_for_revision((await person.undo()).revision)
        await agent.submit([move(user, 99)], expected_revision=agent.revision, scope={"nodes": [user]})
        if random.random() < 0.3:
            person.drop_connection()
        await person.delete(user)


async def churn(hubs, stored, names, random, seconds):
    """Each turn makes a room, deletes the oldest, and returns to one that has probably been unloaded."""
    end = time.monotonic() + seconds
    async with http(random.choice(hubs).url) as admin:
        while time.monotonic() < end or len(stored) < _STORED_ROOMS:
            await visit(hubs, doc := next(names), random)
            stored.append(doc)
            if len(stored) > _STORED_ROOMS:
                oldest, earlier = stored.popleft(), stored[_STORED_ROOMS // 2]
                (await admin.delete(f"/api/docs/{oldest}")).raise_for_status()
                await visit(hubs, earlier, random)


async def at_rest(hubs, redis):
    while any([(await totals(hub.url))["documents"] for hub in hubs]):
        await asyncio.sleep(0.2)
    readings = [await totals(hub.url) for hub in hubs]
    used = tell(redis, "INFO", "memory").split(b"used_memory:")[1].split()[0]
    return {
        "hub MB": max(reading["process_resident_memory_bytes"] for reading in readings) / 1e6,
        "tasks": max(reading["tasks"] for reading in readings),
        "files": max(reading["process_open_fds"] for reading in readings),
        "Redis keys": tell(redis, "DBSIZE"),
        "Redis MB": int(used) / 1e6,
        "commits": sum(reading["commits_total"] for reading in readings),
    }


async def soak(folder, seconds, rounds):
    """Returns the names of the figures that grew."""
    stored, names, random, readings = deque(), (f"room-{number}" for number in count()), Random(1), []
    with (
        RedisProcess(folder / "redis") as redis,
        HubProcess(folder, redis=redis.url, idle_seconds=0.5) as one,
        HubProcess(folder, redis=redis.url, idle_seconds=0.5) as two,
    ):
        for _ in range(rounds):
            turns = (churn([one, two], stored, names, random, seconds / rounds) for _ in range(_VISITS_AT_ONCE))
            await asyncio.gather(*turns)
            readings.append(await asyncio.wait_for(at_rest([one, two], redis), 60))
            print(
                ", ".join(f"{name} {value:,.1f}".removesuffix(".0") for name, value in readings[-1].items()), flush=True
            )
    warm, last = readings[rounds // 4], readings[-1]
    return [name for name, allowed in _ALLOWED_GROWTH.items() if last[name] > warm[name] + allowed]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    with tempfile.TemporaryDirectory(prefix="canvasbus-soak-") as folder:
        grown = asyncio.run(soak(Path(folder), parser.parse_args().minutes * 60, rounds=10))
    print(f"FAILED: {', '.join(grown)} grew" if grown else "passed: everything is flat")
    return bool(grown)


if __name__ == "__main__":
    sys.exit(main())
