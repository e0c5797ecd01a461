"""Charts as inline SVG. Only this module needs matplotlib."""

import math
from collections.abc import Iterator
from io import StringIO

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from canvasbus.load.result import TARGETED, Ramp, Result

_BLUE, _ORANGE, _GREY = "#2563eb", "#ea580c", "#94a3b8"
_SECONDS = "seconds into the run"
_TITLES = {
    "ack": "Latency of the acknowledgement",
    "delivery": "Latency of delivery to another client",
    "lag": "How late the generator ran",
}
_NUMBERS = StrMethodFormatter("{x:,.10g}")


def run_charts(result: Result) -> Iterator[tuple[str, str]]:
    """Titles and drawings."""
    timeline = result.timeline
    times = [min(result.seconds, (slot + 0.5) * timeline.step) for slot in range(len(timeline.offered))]
    leading = [name for name in TARGETED if name in timeline.latency]
    for name in leading:
        yield _latency_chart(result, name, times)
    axes = _axes(_SECONDS, "edits a second", result.seconds)
    axes.plot(times, timeline.offered, "--", color=_GREY, label="offered")
    axes.plot(times, timeline.acknowledged, color=_BLUE, label="acknowledged")
    _start_at_zero(axes)
    yield "Throughput", _svg(axes)
    if len(memory := timeline.server_memory) > 1:
        axes = _axes(_SECONDS, "MB", result.seconds)
        axes.plot([time for time, _ in memory], [size / 1e6 for _, size in memory], color=_BLUE, label="resident")
        _start_at_zero(axes)
        yield "Server memory", _svg(axes)
    for name in sorted(timeline.latency.keys() - leading, key=lambda name: (name == "lag", name)):
        yield _latency_chart(result, name, times)


def _latency_chart(result: Result, name: str, times: list[float]) -> tuple[str, str]:
    axes = _axes(_SECONDS, "ms", result.seconds)
    for figure, colour in (("max", _GREY), ("p99", _ORANGE), ("p50", _BLUE)):
        values = [getattr(slot, figure) if slot else math.nan for slot in result.timeline.latency[name]]
        axes.plot(times, values, ".-", color=colour, label=figure, markersize=4)
    _make_logarithmic(axes)
    return _TITLES.get(name, f"Latency of {name}"), _svg(axes)


def ramp_charts(ramp: Ramp) -> Iterator[tuple[str, str]]:
    steps = sorted(ramp.steps, key=lambda step: step.load.clients)
    clients = [step.load.clients for step in steps]
    axes = _axes("clients", "ms", clients[-1] * 1.05)
    axes.plot(clients, [step.worst_p99 or math.nan for step in steps], "o-", color=_ORANGE, label="p99")
    _make_logarithmic(axes)
    yield "Latency by load", _svg(axes)
    axes = _axes("clients", "edits a second", clients[-1] * 1.05)
    axes.plot(clients, [step.throughput.offered for step in steps], "--", color=_GREY, label="offered")
    axes.plot(clients, [step.throughput.acknowledged for step in steps], "o-", color=_BLUE, label="acknowledged")
    _start_at_zero(axes)
    yield "Throughput by load", _svg(axes)


def _axes(across: str, up: str, width: float) -> Axes:
    axes = Figure(figsize=(6, 2.9), layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up, xlim=(0, width))
    axes.grid(color="#e2e8f0")
    axes.spines[["top", "right"]].set_visible(False)
    axes.yaxis.set_major_formatter(_NUMBERS)
    return axes


def _start_at_zero(axes: Axes) -> None:
    axes.set_ylim(0, axes.get_ylim()[1] * 1.1)


def _make_logarithmic(axes: Axes) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.set_ylim(low / 1.5, high * 1.5)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    axes.yaxis.set_major_formatter(_NUMBERS)
    axes.yaxis.set_minor_formatter(NullFormatter())


def _svg(axes: Axes) -> str:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderpad=0)
    figure, drawing = axes.get_figure(root=True), StringIO()
    assert figure is not None
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + drawing.getvalue().partition("<svg")[2]
