"""Clients that come, go or stall, while others edit and are timed."""

import asyncio

from canvasbus.client.document import LiveDocument
from canvasbus.core.nodes import box
from canvasbus.load.generator.client import Client
from canvasbus.load.scenarios.editing import drag
from canvasbus.load.script import scenario

_SECONDS_BETWEEN_JOINS = 2
_SECONDS_BETWEEN_STORMS = 3
_STALL_SECONDS, _RECOVERY_SECONDS = 12, 3
_TEXT_BYTES = 32 * 1024


@scenario(clients=6, writers=2, rate=30, nodes=10_000, apart=True)
async def join(client: Client) -> None:
    if client.is_writer:
        await drag(client, await client.connect_light())
        return
    async for _ in client.ticks(1 / _SECONDS_BETWEEN_JOINS):
        await client.connect(timed=False)
        await client.leave()


@scenario(clients=200, room_size=5, rate=5)
async def reconnect(client: Client) -> None:
    doc = await client.connect()
    await asyncio.gather(_storm(client, doc), *[drag(client, doc)] if client.is_writer else [])


async def _storm(client: Client, doc: LiveDocument) -> None:
    async for _ in client.ticks(1 / _SECONDS_BETWEEN_STORMS, first=min(1, client.shape.seconds / 3)):
        doc.drop_connection()


@scenario(clients=50, writers=2, rate=30, seconds=15, apart=True)
async def slow_readers(client: Client) -> None:
    doc = await client.connect_light(timed=client.is_writer)
    if client.is_writer:
        doc.create(client.name, kind="note", bounds=box(0, 0, 240, 120))
        async for _ in client.ticks():
            doc.update(client.name, payload={"text": f"{client.random.getrandbits(64):016x}" * (_TEXT_BYTES // 16)})
        return
    async for second in client.ticks(1, first=0):
        doc.connection.set_reading(second % (_STALL_SECONDS + _RECOVERY_SECONDS) >= _STALL_SECONDS)
    doc.connection.set_reading(True)
