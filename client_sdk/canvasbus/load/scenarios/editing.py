"""People who drag a card each."""

from typing import Any

from canvasbus.client.editing import Editing
from canvasbus.core.nodes import box
from canvasbus.load.generator.client import Client
from canvasbus.load.script import scenario


async def drag(client: Client, doc: Editing[Any]) -> None:
    random, name = client.random.random, client.name
    doc.create(name, kind="card", bounds=box(0, 0, 240, 120), payload={"label": "card"})
    async for _ in client.ticks():
        doc.update(name, bounds=box(random() * 4000, random() * 4000, 240, 120))


async def _drag_or_watch(client: Client) -> None:
    doc = await client.connect_light()
    if client.is_writer:
        await drag(client, doc)


crowd = scenario(clients=50, rate=30)(_drag_or_watch)
rooms = scenario(clients=200, room_size=4, writers=2, rate=30)(_drag_or_watch)
idle = scenario(clients=1_000, room_size=10, writers=1, rate=0.1, seconds=30)(_drag_or_watch)
