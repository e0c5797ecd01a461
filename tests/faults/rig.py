"""Three hub processes on one Redis set-up, with a proxy in front of them."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from tests.cluster.redis_setups import Setup, Single
from tests.faults.proxy import Proxy, proxy_to
from tests.support.processes import HubProcess

REDIS_TIMEOUT = 2


@dataclass
class Rig:
    redis: Setup
    hubs: list[HubProcess]
    front: Proxy
    #: On a single Redis, each hub reaches it through a proxy of its own.
    links: list[Proxy]
    docs: list[str]

    @property
    def url(self):
        return f"http://127.0.0.1:{self.front.port}"


@asynccontextmanager
async def rigged(setup, docs, **settings):
    async with AsyncExitStack() as stack:
        stack.enter_context(setup)
        urls, links = [setup.url] * 3, []
        if isinstance(setup, Single):
            links = [await stack.enter_async_context(proxy_to(setup.servers[0].port)) for _ in urls]
            urls = [f"redis://127.0.0.1:{link.port}" for link in links]
        # Frequent snapshots put compaction in the way of the faults.
        settings = {"redis_timeout": REDIS_TIMEOUT, "snapshot_commits": 2_000, "drain_seconds": 0.3, **settings}
        hubs = [HubProcess(setup.folder / "hubs", redis=url, **settings) for url in urls]
        for hub in hubs:
            stack.callback(hub.kill)
        await asyncio.gather(*map(start_hub, hubs))
        front = await stack.enter_async_context(proxy_to(*(hub.port for hub in hubs)))
        yield Rig(setup, hubs, front, links, docs)


async def start_hub(hub):
    """A hub exits if Redis is slow to answer as it starts. A supervisor would start it again, and so does this."""
    for _ in range(3):
        try:
            return await asyncio.to_thread(hub.start)
        except RuntimeError as error:
            failure = error
    raise failure
