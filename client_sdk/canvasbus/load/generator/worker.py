"""One process's share of a run: join, run the scripts, go quiet, settle."""

import asyncio
import gc
import inspect
from collections.abc import Callable
from time import monotonic, process_time
from typing import Any

import anyio

from canvasbus.core.errors import CanvasbusError
from canvasbus.load.generator.client import Client
from canvasbus.load.generator.stage import Stage
from canvasbus.load.messages import FOLLOWED_FROM, Failure, Opening, Phase, Report, Settle, Usage, Window
from canvasbus.load.scenarios import find_scenario
from canvasbus.load.script import describe_bug

_REPORT_SECONDS = 0.25


class Worker:
    def __init__(self, assignment: Any, inbox: "asyncio.Queue[object]", send: Callable[[object], None]) -> None:
        self._plan, tokens, self._is_apart = assignment
        self._inbox, self._send = inbox, send
        self._script = find_scenario(self._plan.scenario).script
        self._stage = Stage(self._plan, len(tokens), lambda doc: send(Opening(doc)))
        self._clients = [Client(self._stage, index, token) for index, token in tokens.items()]
        self._phase, self._usage = Phase.JOINING, Usage()
        self._settle: asyncio.Future[Settle] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        stage, patience = self._stage, self._plan.patience
        # A full collection over thousands of clients is a pause that would be taken for the server's.
        gc.set_threshold(50_000, 20, 100)
        chores = [asyncio.create_task(self._listen()), asyncio.create_task(self._keep_reporting())]
        scripts = [asyncio.create_task(self._run_script(client)) for client in self._clients]
        await stage.all_ready.wait()
        with anyio.move_on_after(patience):
            await self._flush()
        gc.freeze()
        self._enter(Phase.READY)
        await stage.has_begun.wait()
        chores.append(asyncio.create_task(stage.metronome.run(measures_lag=not self._is_apart)))
        await self._measure()
        with anyio.move_on_after(patience):
            await asyncio.wait(scripts)
            await self._flush()
        for script in scripts:
            if script.cancel():
                stage.meter.error("timeout", f"a script was still running {patience:g} s after the end")
        self._enter(Phase.QUIET)
        revisions = (await self._settle).revisions
        await asyncio.gather(*(stage.dismiss(one, revisions.get(one.room.doc, 0)) for one in stage.members()))
        for chore in chores:
            chore.cancel()
        self._enter(Phase.DONE)

    async def _measure(self) -> None:
        stage = self._stage
        await stage.metronome.until(stage.meter.start)
        cpu, (sent, received) = process_time(), stage.traffic()
        await stage.metronome.until(stage.meter.end)
        cpu, traffic = process_time() - cpu, stage.traffic()
        self._usage = Usage(cpu, traffic[0] - sent, traffic[1] - received)
        self._enter(self._phase)

    async def _flush(self) -> None:
        for member in self._stage.members():
            await member.flush()

    async def _run_script(self, client: Client) -> None:
        try:
            await self._script(client)
        except Exception as raised:
            bug = describe_bug(raised, inspect.getfile(self._script))
            error = raised if isinstance(raised, CanvasbusError) else CanvasbusError(bug)
            if self._stage.has_begun.is_set():
                self._stage.meter.error("script", f"client {client.index} stopped: {error}")
            else:
                self._send(Failure(error.to_wire()))
        client.note_ready()

    async def _listen(self) -> None:
        while True:
            match await self._inbox.get():
                case Window(start, end):
                    self._stage.meter.start, self._stage.meter.end = start, end
                    self._stage.has_begun.set()
                case Settle() as settle:
                    self._settle.set_result(settle)

    async def _keep_reporting(self) -> None:
        while True:
            await asyncio.sleep(_REPORT_SECONDS)
            self._enter(self._phase)

    def _enter(self, phase: Phase) -> None:
        self._phase, stage = phase, self._stage
        is_running = stage.has_begun.is_set() and monotonic() < stage.meter.end
        revisions = stage.revisions(FOLLOWED_FROM) if is_running else {}
        news = stage.meter.take(), stage.witnesses, stage.retired
        self._send(Report(phase, stage.connections(), self._usage, revisions, *news))
        stage.witnesses.clear()
        stage.retired.clear()
