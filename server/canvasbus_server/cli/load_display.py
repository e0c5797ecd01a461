"""A load test on the terminal: progress on standard error, and the result on standard output."""

from collections.abc import Iterable, Sequence
from time import monotonic
from typing import Self

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table
from rich.text import Text

from canvasbus.load.report import text
from canvasbus.load.result import Ramp, Result
from canvasbus.load.runner import Status
from canvasbus.load.samples import Histogram, Samples
from canvasbus_server.cli.failures import printable

_SECONDS_BETWEEN_LINES = 5
_RECENT_SLOTS = 4


class Display:
    """A live bar on a terminal, and otherwise a line now and then."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False)
        columns = TextColumn("{task.description}"), BarColumn(20), TextColumn("{task.fields[figures]}")
        self._progress = Progress(
            *columns, console=self._console, transient=True, auto_refresh=False, disable=not self._console.is_terminal
        )
        self._task = self._progress.add_task("", figures="")
        self._next_line = monotonic() + _SECONDS_BETWEEN_LINES

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._console.is_terminal:
            self._progress.stop()

    def show(self, status: Status) -> None:
        figures = f"{status.done:,.0f} of {status.total:,.0f}" if status.total else ""
        if status.samples is not None:
            figures = f"{figures} s{_recently(status.samples)}"
        if self._console.is_terminal:
            share = status.done / status.total * 100 if status.total else 0
            self._progress.update(
                self._task, description=status.activity, completed=share, figures=figures, refresh=True
            )
        elif monotonic() > self._next_line:
            self._next_line = monotonic() + _SECONDS_BETWEEN_LINES
            self._console.print(f"{status.activity} {figures}".rstrip(), soft_wrap=True)

    def note_step(self, step: Result) -> None:
        clients, rate, p99, *_, verdict = text.ramp_row(step)
        self._console.print(f"{clients} clients: {rate} edits/s, p99 {p99} ms, {verdict}")


def _recently(samples: Samples) -> str:
    if not (slots := samples.latencies.get("ack")):
        return ""
    p99 = Histogram(slots[slot] for slot in sorted(slots)[-_RECENT_SLOTS:]).quantile(0.99)
    edits, errors = samples.total("acknowledged"), samples.errors.total()
    return f", {edits:,} edits, ack p99 {p99 * 1000:,.1f} ms, {errors:,} errors"


def print_outcome(outcome: Result | Ramp) -> None:
    console = Console(highlight=False)
    if isinstance(outcome, Result):
        _print_run(console, outcome)
    else:
        _print_run(console, outcome.shown)
        console.print(_table(text.RAMP_COLUMNS, map(text.ramp_row, outcome.steps)))
        console.print(_plain(text.ramp_finding(outcome), "bold"), soft_wrap=True)
    console.print(Text("PASSED", "bold green") if outcome.ok else Text("FAILED", "bold red"))


def _print_run(console: Console, result: Result) -> None:
    console.print(_plain(f"{result.scenario}: {text.headline(result)}", "bold"))
    console.print(_table(text.LATENCY_COLUMNS, text.latency_rows(result)))
    facts = Table.grid(padding=(0, 2))
    for name, fact in text.facts(result):
        facts.add_row(Text(name, "bold"), _plain(fact))
    console.print(facts, "")
    if caveat := text.caveat(result):
        console.print(_plain(caveat, "yellow"), soft_wrap=True)
    for problem in text.problems(result):
        console.print(_plain(problem, "red"), soft_wrap=True)


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, column in enumerate(columns):
        table.add_column(column, justify="right" if index else "left")
    for row in rows:
        table.add_row(*map(_plain, row))
    return table


def _plain(words: str, style: str = "") -> Text:
    """A server's or a script's words must be taken neither as markup nor as control sequences."""
    return Text(printable(words), style)
