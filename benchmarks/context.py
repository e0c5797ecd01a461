"""CPU time to build a viewport's context as the board grows, and to parse replies as they grow.

Ten nodes move before each context, so the figure includes bringing the spatial index up to date.
"""

import asyncio
import json
import math
import random
import statistics
import time
from contextlib import suppress

from canvasbus import CanvasbusError, Policy, box
from canvasbus.agent import SpatialIndex, build_agent_context, parse_remote_agent_plan
from canvasbus.core.nodes import stamp

SIZES = (1_000, 100_000)
ROUNDS = 300
HOSTILE = ("{", '{"', '{"a":', '{"a"} ', "{ \n", '{"a":"\\\\', '{"a":"</think>', "<think>", "</think>", '{"a":9', "`")


def card(number, side, shift=0):
    bounds = box(number % side * 200 + shift, number // side * 150, 160, 100)
    return stamp({"id": f"n{number}", "kind": "card", "bounds": bounds, "payload": {"label": f"Card {number}"}}, "ana")


def cpu_ms(work, *arguments, **options):
    started = time.process_time()
    work(*arguments, **options)
    return (time.process_time() - started) * 1000


async def measure(size):
    rng, side = random.Random(1), math.isqrt(size)
    nodes = {node["id"]: node for node in (card(number, side) for number in range(size))}
    index, started = SpatialIndex(nodes), time.process_time()
    await index.prepare()
    first = (time.process_time() - started) * 1000
    still, busy = [], []
    for _ in range(ROUNDS):
        for number in rng.sample(range(size), 10):
            nodes[f"n{number}"] = card(number, side, rng.uniform(0, 30))
            index.mark([f"n{number}"])
        viewport = box(rng.uniform(0, side * 200 - 1920), rng.uniform(0, side * 150 - 1080), 1920, 1080)
        for times in (busy, still):
            times.append(cpu_ms(build_agent_context, nodes, 1, region=viewport, area_only=True, index=index))
    whole = cpu_ms(build_agent_context, nodes, 1, region=box(0, 0, side * 200, side * 150), index=index)
    medians = statistics.median(still), statistics.median(busy)
    print(
        f"{size:>7,} nodes: viewport {medians[0]:.2f} ms, after ten moves {medians[1]:.2f} ms,"
        f" whole board in view {whole:.1f} ms, building the index {first:.0f} ms"
    )
    return medians


def parse(text):
    with suppress(CanvasbusError):
        parse_remote_agent_plan(text, {}, policy=Policy(max_reply_bytes=len(text)))


async def main():
    await SpatialIndex({}).prepare()  # Imports the library.
    small, large = [await measure(size) for size in SIZES]
    print(f"ratio: viewport {large[0] / small[0]:.2f}, after ten moves {large[1] / small[1]:.2f}")

    nodes = ({key: card(number, 8)[key] for key in ("id", "kind", "bounds", "payload")} for number in range(32))
    plan = json.dumps({"label": "Add", "commands": [{"type": "create", "node": node} for node in nodes]}, indent=2)
    print(f"parsing 32 commands: {min(cpu_ms(parse, plan) for _ in range(20)):.2f} ms")
    worst = [max(cpu_ms(parse, piece * (size // len(piece))) for piece in HOSTILE) for size in (32_768, 327_680)]
    print(f"the worst hostile reply: {worst[0]:.0f} ms at 32 KiB, {worst[1]:.0f} ms at ten times that")


asyncio.run(main())
