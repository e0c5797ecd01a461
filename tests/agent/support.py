"""Boards and planners for the agent's tests."""

import asyncio
import json
from contextlib import asynccontextmanager

from canvasbus import CommandBus, Principal, box
from canvasbus.agent import Budget, Plan
from tests.support.clients import create, paint
from tests.support.processes import CANVASBUS, clean_environment

BOT = Principal("bot", "agent")
QUICK = Budget(quiet_seconds=0.01)
AREA = box(0, 0, 100, 100)
#: `a` and `b` lie in AREA.
CARDS = [create("a", payload={"label": "A"}), create("b", 50, 50), create("far", 1000, 1000)]
NODES = [command["node"] for command in CARDS]
PAINT_A = Plan("Paint", [paint("a", fill="red")])


def bus_with(*commands, policy=None):
    bus = CommandBus(policy)
    bus.submit({"actionId": "setup", "commands": list(commands)})
    return bus


def reply(*commands, label="Edit", **fields):
    return json.dumps({"label": label, "commands": list(commands), **fields}, ensure_ascii=False)


class HeldPlanner:
    """Each call thinks until the test answers it."""

    def __init__(self):
        self._calls = asyncio.Queue()

    async def plan(self, prompt, context, tools):
        answer = asyncio.get_running_loop().create_future()
        self._calls.put_nowait((context, answer))
        return await answer

    async def next_call(self):
        """Its context, and the future that it waits on, which is cancelled if the call is."""
        return await asyncio.wait_for(self._calls.get(), 30)


@asynccontextmanager
async def program(*command, cwd=None, **settings):
    """A process whose output and errors can be read from `stdout`. The keywords become CANVASBUS_* variables."""
    options = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT, "cwd": cwd}
    process = await asyncio.create_subprocess_exec(*map(str, command), env=clean_environment(**settings), **options)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


async def run_canvasbus(*arguments, **options):
    """Its exit status and all that it printed."""
    async with program(*CANVASBUS, *arguments, **options) as process:
        output, _ = await process.communicate()
    return process.returncode, output.decode()
