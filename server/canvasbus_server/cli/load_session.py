"""A load test as a command: its server, tokens, limits, signals and exit status."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from resource import RLIMIT_NOFILE, getrlimit

import typer

from canvasbus.client.connection import socket_url
from canvasbus.load.plan import RunPlan, new_prefix
from canvasbus.load.ramp import ramp
from canvasbus.load.result import Ramp, Result
from canvasbus.load.runner import Interruption, Tokens, run
from canvasbus.load.thresholds import Thresholds
from canvasbus_server.cli.load_display import Display, print_outcome
from canvasbus_server.cli.load_server import own_server
from canvasbus_server.cli.options import local_token, settings_from
from canvasbus_server.cli.process import STOP_SIGNALS, allow_many_sockets
from canvasbus_server.settings import Settings
from canvasbus_server.tokens import DEFAULT_LIFETIME, issue_token

THRESHOLD_MISSED, HISTORY_WRONG, INTERRUPTED = 8, 9, 128 + signal.SIGINT
_SPARE_FILES = 64
_CLIENTS_PER_PROCESS = 200


@dataclass(frozen=True, slots=True)
class Target:
    token: str | None
    data: Path | None
    redis: str | None


class Session:
    """A plan with no URLs gets a server of its own. With `most_clients` the test is a ramp up to that many."""

    def __init__(
        self, plan: RunPlan, target: Target, thresholds: Thresholds, processes: int | None, most_clients: int | None
    ) -> None:
        self._plan, self._target, self._thresholds = plan, target, thresholds
        self._processes, self._most_clients = processes, most_clients
        self._interruption = Interruption()

    def run(self, *, as_json: bool, html: Path | None) -> int:
        """Returns the exit status."""
        for url in self._plan.urls:
            socket_url(url, "")
        allow_many_sockets()
        self._check_file_limit()
        if html is not None:
            _check_report_can_be_written(html)
        outcome = asyncio.run(self._test())
        if outcome is None or (isinstance(outcome, Ramp) and not outcome.steps):
            typer.echo("canvasbus: interrupted before anything was measured", err=True)
            return INTERRUPTED
        if as_json:
            print(outcome.model_dump_json(), flush=True)
        else:
            print_outcome(outcome)
        if html is not None:
            from canvasbus.load.report.page import render

            html.write_text(render(outcome), encoding="utf-8")
        return _exit_status(outcome)

    async def _test(self) -> Result | Ramp | None:
        for number in STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, self._interruption)
        async with self._server() as (urls, tokens):
            with Display() as display:

                async def step(clients: int) -> Result | None:
                    plan = replace(self._sized(clients), urls=urls, prefix=new_prefix())
                    if result := await run(plan, tokens, display.show, self._interruption):
                        self._thresholds.apply(result)
                        if self._most_clients:
                            display.note_step(result)
                    return result

                if self._most_clients is None:
                    return await step(self._plan.shape.clients)
                return await ramp(self._plan.shape, min(self._most_clients, self._clients_that_fit()), step)

    @asynccontextmanager
    async def _server(self) -> AsyncIterator[tuple[tuple[str, ...], Tokens]]:
        urls, (token, data) = self._plan.urls, (self._target.token, self._target.data)
        if not urls:
            async with own_server(self._target.redis) as (url, settings):
                yield (url,), self._signer(settings)
        elif token is not None:
            yield urls, lambda user, role, docs: token
        else:
            settings = settings_from(data=data)
            local_token(settings, "load", "viewer", [])  # It refuses if the server's secret is not at hand.
            yield urls, self._signer(settings)

    def _signer(self, settings: Settings) -> Tokens:
        seconds = DEFAULT_LIFETIME + self._plan.warmup + self._plan.shape.seconds
        return lambda user, role, docs: issue_token(settings, user, role, [docs], seconds=seconds)

    def _sized(self, clients: int) -> RunPlan:
        """By default a core is left for the server and the runner."""
        by_load = max(1, min((os.cpu_count() or 1) - 1, clients // _CLIENTS_PER_PROCESS))
        return replace(
            self._plan, shape=self._plan.shape.overridden(clients=clients), processes=self._processes or by_load
        )

    def _clients_that_fit(self) -> int:
        """A server of our own holds the other end of every socket."""
        spread = self._sized(self._most_clients or self._plan.shape.clients).processes if self._plan.urls else 1
        spare = _SPARE_FILES + (self._plan.shape.room_size or 0) * (spread > 1)
        return (getrlimit(RLIMIT_NOFILE)[0] - spare) * spread

    def _check_file_limit(self) -> None:
        if (clients := self._plan.shape.clients) > (fit := self._clients_that_fit()):
            limit, remedy = getrlimit(RLIMIT_NOFILE)[0], " or add --processes" if self._plan.urls else ""
            raise OSError(
                f"the limit of {limit:,} open files allows {max(0, fit):,} clients, not {clients:,}; "
                f"raise it with ulimit -n{remedy}"
            )


def _check_report_can_be_written(path: Path) -> None:
    """Before the run, so that an hour's test is not lost to a typing mistake."""
    if find_spec("matplotlib") is None:
        raise OSError("--html needs matplotlib: pip install matplotlib")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise OSError(f"cannot write {path}: its folder is missing, or permission is denied")


def _exit_status(outcome: Result | Ramp) -> int:
    last = outcome if isinstance(outcome, Result) else outcome.steps[-1]
    is_wrong = not outcome.ok and not last.history.ok
    if outcome.interrupted and (not is_wrong or set(last.history.faults) == {"unchecked"}):
        return INTERRUPTED
    return 0 if outcome.ok else HISTORY_WRONG if is_wrong else THRESHOLD_MISSED
