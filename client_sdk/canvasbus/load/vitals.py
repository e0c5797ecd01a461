"""The servers' CPU time and memory, from their `/metrics`."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from time import monotonic
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from canvasbus.client.http import HttpClient
from canvasbus.core.errors import CanvasbusError

_TIMEOUT_SECONDS = 5


class Vitals(NamedTuple):
    time: float
    cpu_seconds: float
    memory_bytes: float
    #: When each process started. It differs after a restart, or if a proxy picked another.
    identity: tuple[float, ...]


async def watch_vitals(urls: Sequence[str], token: str, start: float, step: float, readings: list[Vitals]) -> None:
    """Until cancelled. A server that does not publish them gives no readings."""
    async with AsyncExitStack() as stack:
        clients = [
            await stack.enter_async_context(HttpClient(url, token=token, timeout=_TIMEOUT_SECONDS)) for url in urls
        ]
        while True:
            await asyncio.sleep(start - monotonic())
            with suppress(CanvasbusError, KeyError, ValueError):
                cpu, memory, started = zip(*[await _read(client) for client in clients], strict=True)
                readings.append(Vitals(monotonic(), sum(cpu), sum(memory), started))
            start = max(start + step, monotonic())


async def _read(client: HttpClient) -> tuple[float, float, float]:
    families = text_string_to_metric_families((await client.send("GET", "/metrics")).text)
    totals: dict[str, float] = {}
    for sample in (sample for family in families for sample in family.samples):  # Each worker has its own.
        totals[sample.name] = totals.get(sample.name, 0) + sample.value
    names = "cpu_seconds_total", "resident_memory_bytes", "start_time_seconds"
    cpu, memory, started = (totals[f"process_{name}"] for name in names)
    return cpu, memory, started
