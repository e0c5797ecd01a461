"""What one operation costs through each interface, on a board of 100 nodes and one of 100,000.

Run from the repository's root: `python -m benchmarks.interfaces`. The server is a process of its own, on SQLite.
The boards take turns, so that the machine's moods touch both alike.
"""

import asyncio
import subprocess
import tempfile
import time
from contextlib import AsyncExitStack
from itertools import count
from random import Random
from statistics import median

import canvasbus
from tests.support.clients import create, join, move, token
from tests.support.processes import CANVASBUS, SECRET, HubProcess, clean_environment

SIZES = (100, 100_000)
PIPELINED, LATER_COMMITS = 1_000, 10_000
ids, random = count(), Random(1)


class Board:
    def __init__(self, size, doc, api):
        self.size, self.doc, self.api, self.id = size, doc, api, f"board-{size}"
        self.bus = canvasbus.CommandBus()

    async def fill(self):
        for start in range(0, self.size, 10_000):
            cards = [create(f"n{number}", number) for number in range(start, min(self.size, start + 10_000))]
            self.bus.submit({"actionId": f"a{next(ids)}", "commands": cards})
            await self.doc.submit(cards)

    def edit(self):
        return [move(f"n{random.randrange(1, self.size)}", random.random())]

    async def bus_commit(self):
        self.bus.submit({"actionId": f"a{next(ids)}", "commands": self.edit()})

    async def sdk_commit(self):
        await self.doc.submit(self.edit())

    async def sdk_thousand_commits(self):
        await asyncio.gather(*(self.doc.submit(self.edit()) for _ in range(PIPELINED)))

    async def http_commit(self):
        await self.api.submit(self.id, self.edit())

    async def undo(self):
        await self.doc.undo()

    async def history_page(self):
        await self.api.call("GET", f"/api/docs/{self.id}/commits", order="newest")

    async def read_an_old_revision(self):
        await self.api.send("GET", f"/api/docs/{self.id}", params={"revision": self.doc.revision - LATER_COMMITS})

    async def undo_an_old_commit(self):
        await self.doc.undo(self.old.pop())


async def compare(boards, operation, rounds):
    times = [[] for _ in boards]
    for _ in range(rounds):
        for board, taken in zip(boards, times, strict=True):
            started = time.perf_counter()
            await operation(board)
            taken.append((time.perf_counter() - started) * 1000)
    small, large = map(median, times)
    print(f"{operation.__name__.replace('_', ' '):24} {small:9.3f} {large:9.3f} {large / small:7.2f}")


def time_command(*arguments, **settings):
    times = []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.run([*CANVASBUS, *arguments], env=clean_environment(**settings), capture_output=True, check=True)
        times.append((time.perf_counter() - started) * 1000)
    print(f"canvasbus {arguments[0]:14} {median(times):9.0f}")


async def main(url):
    async with AsyncExitStack() as stack:
        api = await stack.enter_async_context(canvasbus.HttpClient(url, token=token()))
        boards = [Board(size, await stack.enter_async_context(join(url, doc=f"board-{size}")), api) for size in SIZES]
        for board in boards:
            await board.fill()
        print(f"{'median ms':24}", *(f"{size:>9,}" for size in SIZES), f"{'ratio':>7}")
        await compare(boards, Board.bus_commit, 5_000)
        for operation in (Board.sdk_commit, Board.http_commit, Board.undo, Board.history_page):
            await compare(boards, operation, 150)
        for board in boards:
            board.old = [await board.doc.submit([create(f"old{number}")]) for number in range(5)]
        await compare(boards, Board.sdk_thousand_commits, LATER_COMMITS // PIPELINED)
        await compare(boards, Board.undo_an_old_commit, 5)
        await compare(boards, Board.read_an_old_revision, 5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, HubProcess(folder, messages_per_second=1e6) as hub:
        asyncio.run(main(hub.url))
        time_command("--help")
        time_command("token", "--user", "ana", "--role", "editor", "--doc", "board", secret=SECRET)
        time_command("docs", secret=SECRET, url=hub.url)
