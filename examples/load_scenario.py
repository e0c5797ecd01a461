"""A load scenario of your own: `canvasbus load examples/load_scenario.py --clients 100`."""

from canvasbus import box
from canvasbus.load import Client, scenario


@scenario(clients=20, room_size=5, rate=8)
async def typing(client: Client) -> None:
    doc = await client.connect()
    await doc.create(client.name, kind="note", bounds=box(client.seat * 300, 0, 240, 120))
    text = ""
    async for _ in client.ticks():
        text = text[-200:] + client.random.choice("abcdefgh ")
        doc.update(client.name, payload={"label": text})
