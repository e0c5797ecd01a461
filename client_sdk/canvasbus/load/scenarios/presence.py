"""Everyone moves a cursor, and the first client of each room times them all."""

import asyncio
from collections.abc import Mapping
from time import monotonic

from canvasbus.client.document import LiveDocument
from canvasbus.core.messages import Message
from canvasbus.load.generator.client import Client
from canvasbus.load.generator.light import LightDocument
from canvasbus.load.scenarios.editing import drag
from canvasbus.load.script import scenario

_LAST_CURSOR_SECONDS, _POLL_SECONDS = 20, 0.05


@scenario(clients=50, writers=2, rate=20)
async def presence(client: Client) -> None:
    doc: LiveDocument | LightDocument
    if client.seat == 0:
        doc = await client.connect()
        cursors = _time_cursors(client, doc)
    else:
        doc = await client.connect_light()
        cursors = _point(client, doc)
    await asyncio.gather(cursors, *[drag(client, doc)] if client.is_writer else [])


async def _point(client: Client, doc: LiveDocument | LightDocument) -> None:
    async for _ in client.ticks():
        doc.set_presence({"cursor": [client.random.randrange(4000), client.random.randrange(4000)], "due": client.due})
    doc.set_presence({"done": True})


async def _time_cursors(client: Client, doc: LiveDocument) -> None:
    period = 1 / client.shape.rate
    newest: dict[str, float] = {}

    def on_presence(peers: Mapping[str, Message]) -> None:
        for peer_id, peer in peers.items():
            if (due := peer["state"].get("due")) is not None:
                # Only the latest cursor is sent. Those that it replaced have waited for it too.
                for age in range(round((due - newest.get(peer_id, due - period)) / period)):
                    client.record("presence", due - age * period)
                newest[peer_id] = due

    doc.on("presence", on_presence)
    async for _ in client.ticks():
        pass
    deadline, others = monotonic() + _LAST_CURSOR_SECONDS, client.shape.seats_in(client.room) - 1
    while missing := others - sum("done" in peer["state"] for peer in doc.peers.values()):
        if monotonic() > deadline:
            client.error("presence", f"the last presence of {missing} clients did not arrive")
            return
        await asyncio.sleep(_POLL_SECONDS)
