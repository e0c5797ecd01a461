"""Reading a hub's /metrics."""

from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from tests.support.clients import http


async def samples(url):
    async with http(url) as client:
        text = (await client.get("/metrics")).text
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


async def totals(url):
    """Each metric summed over its labels, by its name without the `canvasbus_`."""
    sums = Counter()
    for sample in await samples(url):
        sums[sample.name.removeprefix("canvasbus_")] += sample.value
    return sums
