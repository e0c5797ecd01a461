"""From samples to a result."""

import math
from collections.abc import Sequence

from canvasbus.load.history.verdict import Verdict
from canvasbus.load.messages import Usage, Window
from canvasbus.load.plan import RunPlan
from canvasbus.load.result import TARGETED, Generator, History, Latency, Load, Result, Server, Throughput, Timeline
from canvasbus.load.samples import Histogram, Samples
from canvasbus.load.vitals import Vitals

_BUSY = 0.9
_HARMLESS_LAG_MS = 10
_HARMLESS_SHARE_OF_LATENCY = 0.1  # An edit waits for the generator several times on its way out and back.
_ALWAYS_COUNTED = ("offered", "acknowledged", "conflicts", "reconnects")


def summarize(
    plan: RunPlan, window: Window, samples: Samples, usage: Sequence[Usage], vitals: Sequence[Vitals], verdict: Verdict
) -> Result:
    shape, seconds = plan.shape, window.end - window.start
    names = [name for name in dict.fromkeys((*TARGETED, *sorted(samples.latencies))) if name in samples.latencies]
    latency = {name: _latency(samples.overall(name)) for name in names if name != "lag"}
    rate = samples.total("acknowledged") / seconds
    writers = sum(map(shape.writes, range(shape.seats)))
    return Result(
        scenario=plan.scenario,
        seed=plan.seed,
        urls=list(plan.urls),
        load=Load(
            clients=shape.clients, rooms=shape.rooms, writers_per_room=writers, rate=shape.rate, nodes=shape.nodes
        ),
        seconds=round(seconds, 3),
        throughput=Throughput(
            offered=round(samples.total("offered") / seconds, 1),
            acknowledged=round(rate, 1),
            bytes_sent=round(sum(one.bytes_sent for one in usage) / seconds),
            bytes_received=round(sum(one.bytes_received for one in usage) / seconds),
        ),
        latency=latency,
        counts={name: samples.total(name) for name in (*_ALWAYS_COUNTED, *sorted(samples.counts))},
        errors=samples.errors,
        error_examples=samples.first_errors,
        generator=_generator(samples, [one.cpu_seconds / seconds for one in usage], rate, latency),
        server=_server(vitals, rate),
        history=History(**verdict.to_json()),
        timeline=_timeline(samples, plan.slot_seconds, window, names, vitals),
    )


def _latency(histogram: Histogram) -> Latency:
    p50, p99, p999, longest = (round(histogram.quantile(share) * 1000, 2) for share in (0.5, 0.99, 0.999, 1))
    return Latency(count=histogram.count, p50=p50, p99=p99, p999=p999, max=longest)


def _per_edit(cores: float, rate: float) -> float | None:
    return round(cores / rate * 1e6, 1) if rate else None


def _generator(samples: Samples, cores: Sequence[float], rate: float, latency: dict[str, Latency]) -> Generator:
    lag, bottleneck = _latency(samples.overall("lag")), None
    measured = max((latency[name].p99 for name in TARGETED if name in latency), default=0)
    if max(cores) > _BUSY:
        bottleneck = f"a process used {max(cores):.0%} of a core; add --processes or use another machine"
    elif lag.p50 > _HARMLESS_LAG_MS or lag.p99 > max(_HARMLESS_LAG_MS, measured * _HARMLESS_SHARE_OF_LATENCY):
        bottleneck = f"it ran {lag.p99:.0f} ms late at p99, which is part of every latency; give it more free cores"
    return Generator(
        processes=len(cores),
        cpu=round(max(cores), 3),
        microseconds_per_edit=_per_edit(sum(cores), rate),
        lag=lag,
        bottleneck=bottleneck,
    )


def _server(vitals: Sequence[Vitals], rate: float) -> Server | None:
    if len(vitals) < 2 or len({reading.identity for reading in vitals}) > 1:
        return None
    cores = (vitals[-1].cpu_seconds - vitals[0].cpu_seconds) / (vitals[-1].time - vitals[0].time)
    memory = int(max(reading.memory_bytes for reading in vitals))
    return Server(cpu=round(cores, 3), microseconds_per_edit=_per_edit(cores, rate), memory_bytes=memory)


def _timeline(samples: Samples, step: float, window: Window, names: list[str], vitals: Sequence[Vitals]) -> Timeline:
    seconds = round(window.end - window.start, 6)
    widths = [min(step, seconds - slot * step) for slot in range(math.ceil(seconds / step))]

    def rates(name: str) -> list[float]:
        return [round(samples.counts[name][slot] / width, 1) for slot, width in enumerate(widths)]

    def latencies(name: str) -> list[Latency | None]:
        slots = samples.latencies[name]
        return [_latency(slots[slot]) if slot in slots else None for slot in range(len(widths))]

    return Timeline(
        step=step,
        offered=rates("offered"),
        acknowledged=rates("acknowledged"),
        latency={name: series for name in names if any(series := latencies(name))},
        server_memory=[(round(one.time - window.start, 2), int(one.memory_bytes)) for one in vitals],
    )
