"""Does an agent finish on a busy board, and does it ever overwrite a person?

Each board has 1,000 nodes and ten people who each commit once a second, 2% of their edits in the agent's area.
The planner takes 3 s and has five attempts. Many boards run at once, in real time and on real sockets, to gather
enough tasks in under a minute. Every task that starts is followed to its end.
"""

import asyncio
import random
import statistics
import time
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from canvasbus import RevisionConflictError, box
from canvasbus.agent import Agent, Plan
from canvasbus_server.testing import sandbox

BOARDS = {"scoped": 30, "strict": 3}
PEOPLE, THINKING_SECONDS, SHARE_IN_AREA, STARTING_SECONDS = 10, 3, 0.02, 25
PLACES = {f"n{number}": (number % 40 * 200, number // 40 * 150) for number in range(1_000)}
AREA = box(-10, -10, 990, 590)
INSIDE = [key for key, (x, y) in PLACES.items() if x < 1_000 and y < 600]
OUTSIDE = [key for key in PLACES if key not in INSIDE]


@dataclass
class Tally:
    attempts: Counter = field(default_factory=Counter)
    seconds: list = field(default_factory=list)
    failed: int = 0
    edits: int = 0
    overwritten: int = 0


def nudged(key, rng):
    x, y = PLACES[key]
    return box(x + rng.uniform(0, 10), y + rng.uniform(0, 10), 160, 100)


async def edit_for_ever(person, rng):
    await asyncio.sleep(rng.random())
    while True:
        key = rng.choice(INSIDE if rng.random() < SHARE_IN_AREA else OUTSIDE)
        await asyncio.gather(person.update(key, bounds=nudged(key, rng)), asyncio.sleep(1))


async def run_board(hub, people, mode, tally, seed):
    rng, shown, last_edit = random.Random(seed), [], {}

    async def planner(prompt, context, tools):
        shown.append(context.revision)
        await asyncio.sleep(THINKING_SECONDS)
        moves = [{"type": "update", "id": key, "patch": {"bounds": nudged(key, rng)}} for key in INSIDE]
        return Plan("Rearrange", moves)

    def audit(commit):
        """By what the planner was really shown, and not by what the commit claims."""
        for command in commit.commands:
            if commit.agent:
                tally.overwritten += last_edit.get(command["id"], 0) > shown[-1]
            else:
                last_edit[command["id"]] = commit.revision
                tally.edits += 1

    hub.bot.on("commit", audit)
    editing = [asyncio.create_task(edit_for_ever(person, rng)) for person in people]
    agent, last_start = Agent(hub.bot, planner), time.monotonic() + STARTING_SECONDS
    while (started := time.monotonic()) < last_start:
        shown.clear()
        try:
            await agent.run("Rearrange", region=AREA, strict=mode == "strict")
        except RevisionConflictError:
            tally.failed += 1
        else:
            tally.attempts[len(shown)] += 1
            tally.seconds.append(time.monotonic() - started)
    for task in editing:
        task.cancel()


async def main():
    nodes = [{"id": key, "kind": "card", "bounds": box(x, y, 160, 100)} for key, (x, y) in PLACES.items()]
    tallies, boards = {mode: Tally() for mode in BOARDS}, []
    async with AsyncExitStack() as stack:
        for mode, count in BOARDS.items():
            for _ in range(count):
                hub = await stack.enter_async_context(sandbox(nodes))
                boards.append((hub, [await hub.join(f"person-{n}") for n in range(PEOPLE)], mode, tallies[mode]))
        await asyncio.gather(*(run_board(*board, seed) for seed, board in enumerate(boards)))
    for mode, tally in tallies.items():
        landed = tally.attempts.total()
        tasks = landed + tally.failed
        print(f"{mode}: {landed} of {tasks} tasks ({landed / tasks:.1%}) landed within five attempts")
        if landed:
            by_attempt = ", ".join(f"{attempt}: {count}" for attempt, count in sorted(tally.attempts.items()))
            print(f"  by attempt {by_attempt}; median {statistics.median(tally.seconds):.1f} s")
        print(f"  {tally.overwritten} of {tally.edits} edits by people were overwritten")


asyncio.run(main())
