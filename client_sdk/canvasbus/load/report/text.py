"""The wording that the terminal and the HTML report share."""

from rich.filesize import decimal

from canvasbus.load.result import Latency, Ramp, Result

LATENCY_COLUMNS = ("Latency, ms", "samples", "p50", "p99", "p99.9", "max")
RAMP_COLUMNS = ("Clients", "edits/s", "p99, ms", "generator CPU", "server CPU", "result")
_SHOWN_ELSEWHERE = ("offered", "acknowledged")
_CHECKED = ("commits", "plans", "deliveries", "replicas", "resets")
_BUSY_RATE = 500  # With fewer edits a second than this, their cost is lost among everything else.


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _milliseconds(value: float) -> str:
    return f"{value:,.1f}" if value < 1000 else f"{value:,.0f}"


def headline(result: Result) -> str:
    load, ending = result.load, ", interrupted" if result.interrupted else ""
    return f"{_some(load.clients, 'client')} in {_some(load.rooms, 'room')} for {result.seconds:.4g} s{ending}"


def latency_rows(result: Result) -> list[list[str]]:
    def row(name: str, latency: Latency) -> list[str]:
        figures = latency.p50, latency.p99, latency.p999, latency.max
        return [name, f"{latency.count:,}", *map(_milliseconds, figures)]

    return [row(name, latency) for name, latency in result.latency.items()]


def facts(result: Result) -> list[tuple[str, str]]:
    rates, generator, server = result.throughput, result.generator, result.server
    counts = [f"{name} {count:,}" for name, count in result.counts.items() if name not in _SHOWN_ELSEWHERE]
    errors = [f"{code} {count:,}" for code, count in result.errors.items()]
    checked = [f"{name} {result.history.counts[name]:,}" for name in _CHECKED if name in result.history.counts]
    processes = f"{generator.processes} process{'' if generator.processes == 1 else 'es'}"
    lateness = f"{_milliseconds(generator.lag.p99)} ms late at p99"
    rows = [
        ("Edits", f"{rates.acknowledged:,.0f} a second acknowledged, of {rates.offered:,.0f} offered"),
        ("Traffic", f"{decimal(int(rates.bytes_sent))}/s sent, {decimal(int(rates.bytes_received))}/s received"),
        ("Events", ", ".join(counts)),
        ("Errors", ", ".join(errors) or "none"),
        ("Generator", f"{processes}, {_cost(generator.cpu, generator.microseconds_per_edit, result)}, {lateness}"),
    ]
    if server is not None:
        rows.append(
            ("Server", f"{_cost(server.cpu, server.microseconds_per_edit, result)}, {decimal(server.memory_bytes)}")
        )
    finding = "correct" if result.history.ok else "NOT PROVED CORRECT"
    return [*rows, ("History", f"{finding}; checked {', '.join(checked) or 'nothing'}")]


def _cost(cores: float, microseconds: float | None, result: Result) -> str:
    is_telling = microseconds and result.throughput.acknowledged >= _BUSY_RATE
    return f"{cores:.0%} of a core" + (f", {microseconds:,.0f} µs an edit" if is_telling else "")


def problems(result: Result) -> list[str]:
    history = result.history
    faults = [f"{kind} ({count:,}): {history.examples[kind][0]}" for kind, count in history.faults.items()]
    return [*result.failures, *faults, *(f"{code}: {text}" for code, text in result.error_examples.items())]


def caveat(result: Result) -> str | None:
    return result.generator.bottleneck and f"The generator was the bottleneck: {result.generator.bottleneck}."


def ramp_row(step: Result) -> list[str]:
    return [
        f"{step.load.clients:,}",
        f"{step.throughput.acknowledged:,.0f}",
        "-" if step.worst_p99 is None else _milliseconds(step.worst_p99),
        f"{step.generator.cpu:.0%}",
        f"{step.server.cpu:.0%}" if step.server else "-",
        "interrupted" if step.interrupted else "passed" if step.ok else "failed",
    ]


def ramp_finding(ramp: Ramp) -> str:
    if ramp.best is None:
        return f"No step passed: {ramp.limit}."
    clients, rate = ramp.best.load.clients, ramp.best.throughput.acknowledged
    return (
        f"The highest load that passed is {clients:,} clients, at {rate:,.0f} edits a second. The limit: {ramp.limit}."
    )
