"""Clients of the HTTP API, and documents in the states that its tests need."""

from canvasbus.client.http import HttpClient
from tests.support.clients import create, move, token


def client(url, user="ana", role="admin", **options):
    return HttpClient(url, token=token(user, role, **options))


async def fill(api, commits, doc="board"):
    """A document whose one node is at x = revision."""
    await api.create(doc)
    await api.submit(doc, [create("a", 1)], action_id="first")
    for x in range(2, commits + 1):
        await api.submit(doc, [move("a", x)])


async def trim(server, doc="board"):
    """Compact now, as upkeep would in a while."""
    await (await server.hub.read(doc)).archive.save_snapshot()


async def listed(items):
    return [item async for item in items]
