"""Under more than it can take, a hub pushes back and stays up."""

import asyncio
import resource
from contextlib import AsyncExitStack, suppress

import pytest
from websockets.exceptions import ConnectionClosed

from canvasbus_server.settings.types import MIB
from tests.cluster.gauges import totals
from tests.support.clients import create, dial, http, join, move, raw, submit, until


async def test_a_storm_is_let_in_a_few_at_a_time(redis, start_hub):
    hub = await start_hub(redis=redis.url, max_joining=10)
    async with AsyncExitStack() as stack:
        crowd = (join(hub.url, f"user-{number}", doc=f"doc-{number % 7}", timeout=120) for number in range(80))
        docs = await asyncio.gather(*map(stack.enter_async_context, crowd))
        await asyncio.gather(*(doc.submit([create(doc.me["user"])]) for doc in docs))
        metrics = await totals(hub.url)
        assert (metrics["commits_total"], metrics["documents"]) == (80, 7)
        assert metrics["drops_total"] > 0


async def test_a_flood_is_held_back_while_others_commit(server):
    async with raw(server.url, "bot", doc="busy") as bot, join(server.url) as ana:
        await bot.ask(submit("first", create("card")))
        sent = answered = 0

        async def flood():
            nonlocal sent
            while True:
                await bot.send(submit(f"a{sent}", *[move("card", sent)] * 20))
                sent += 1
                await asyncio.sleep(0)

        async def count_answers():
            nonlocal answered
            while (await bot.receive())["type"] == "commit":
                answered += 1

        tasks = [asyncio.create_task(flood()), asyncio.create_task(count_answers())]
        for number in range(20):
            await ana.submit([create(f"n{number}")])
        tasks[0].cancel()
        await until(lambda: answered >= sent > 0)
        tasks[1].cancel()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="the cap is set with Linux's prlimit")
async def test_input_past_each_limit_is_refused_under_a_memory_cap(spawn_hub):
    hub = spawn_hub(max_import_bytes=16 * MIB)
    async with join(hub.url) as ana, http(hub.url) as admin:
        await ana.submit([create("card")])
        before = (await totals(hub.url))["process_virtual_memory_bytes"]
        resource.prlimit(hub.popen.pid, resource.RLIMIT_AS, (int(before) + 512 * MIB,) * 2)

        async def stream(mebibytes):
            for _ in range(mebibytes):
                yield b" " * MIB

        for path in ("commits", "context", "replies", "import", "assets"):
            reply = await admin.post(f"/api/docs/board/{path}", content=stream(600 if path == "commits" else 20))
            assert (path, reply.status_code) == (path, 413)
        nested = b"[" * 4 * MIB
        swarm = b'{"actionId": "a", "commands": [' + b"{}," * 2 * MIB + b"{}]}"
        for path in ("commits", "import"):
            for body in (nested, swarm):
                assert (await admin.post(f"/api/docs/board/{path}", content=body)).status_code in (413, 422)
        async with raw(hub.url, "ben") as ben:
            for frame in (nested, b'{"type": "submit", ' + swarm[1:], b" " * 9 * MIB):
                await ben.socket.send(frame, text=True)
                assert (await ben.receive("rejected"))["error"]["code"] in ("invalid", "too_large", "policy")
        async with dial(hub.url) as stranger:
            with suppress(ConnectionClosed):
                await stranger.socket.send(stream(600))
            assert await stranger.close_code()
        assert (await ana.submit([move("card", 1)])).revision == 2
    assert "MemoryError" not in hub.log.read_text()
