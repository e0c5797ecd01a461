"""The generator processes, as the runner sees them."""

import asyncio
import pickle
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from subprocess import PIPE
from typing import Self

from canvasbus.core.errors import CanvasbusError, error_from_wire
from canvasbus.load.documents import Documents
from canvasbus.load.messages import LENGTH_BYTES, Assignment, Failure, Opening, Phase, Report, framed
from canvasbus.load.samples import Samples


class Fleet:
    """Use with `async with`."""

    def __init__(self, assignments: Sequence[Assignment], documents: Documents, samples: Samples) -> None:
        self._assignments, self._documents, self._samples = assignments, documents, samples
        self._processes: list[asyncio.subprocess.Process] = []
        self._listeners: list[asyncio.Task[None]] = []
        self._news = asyncio.Event()
        self._failure: CanvasbusError | None = None
        #: The latest from each process.
        self.reports = [Report() for _ in assignments]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        for process in self._processes:
            assert process.stdin is not None
            process.stdin.close()
        await asyncio.gather(*self._listeners)
        for process in self._processes:
            await process.wait()

    async def start(self) -> None:
        for index, assignment in enumerate(self._assignments):
            # In a group of their own, Ctrl-C reaches only the runner, which winds them down.
            process = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", "canvasbus.load.generator", stdin=PIPE, stdout=PIPE, process_group=0
            )
            self._processes.append(process)
            self._listeners.append(asyncio.create_task(self._listen(index, process)))
            self._tell(process, assignment)

    @property
    def connections(self) -> int:
        return sum(report.connections for report in self.reports)

    def tell(self, message: object) -> None:
        for process in self._processes:
            self._tell(process, message)

    def has_reached(self, phase: Phase) -> bool:
        return all(report.phase >= phase for report in self.reports)

    async def wait(self, is_over: Callable[[], bool], on_news: Callable[[], None]) -> None:
        """Generators report several times a second. Raises if one has failed."""
        while self._failure is None and not is_over():
            on_news()
            self._news.clear()
            await self._news.wait()
        if self._failure is not None:
            raise self._failure

    def _tell(self, process: asyncio.subprocess.Process, message: object) -> None:
        assert process.stdin is not None
        if process.returncode is None:
            process.stdin.write(framed(message))

    async def _listen(self, index: int, process: asyncio.subprocess.Process) -> None:
        assert process.stdout is not None
        read = process.stdout.readexactly
        with suppress(asyncio.IncompleteReadError):
            while True:
                match pickle.loads(await read(int.from_bytes(await read(LENGTH_BYTES)))):
                    case Opening(doc):
                        self._documents.open.add(doc)
                    case Failure(error):
                        self._failure = self._failure or error_from_wire(error)
                    case Report() as report:
                        self.reports[index] = report
                        self._samples.merge(report.samples)
                        self._documents.take(report)
                self._news.set()
        if self.reports[index].phase < Phase.DONE:
            self._failure = self._failure or CanvasbusError(f"a generator ended with status {await process.wait()}")
        self._news.set()
