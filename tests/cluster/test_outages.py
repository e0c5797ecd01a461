"""What clients see when the store stalls, drops a node or is full."""

import asyncio
import resource

import pytest

from canvasbus.core.messages import Close
from tests.cluster.redis_setups import tell
from tests.faults.faults import frozen
from tests.faults.proxy import proxy_to
from tests.support.clients import PATIENCE, create, http, join, move, raw, submit, until


async def await_status(client, path, status):
    async with asyncio.timeout(PATIENCE):
        while (await client.get(path)).status_code != status:
            await asyncio.sleep(0.02)


async def test_a_stalled_redis_brings_no_false_acknowledgement(redis, start_hub):
    hub = await start_hub(redis=redis.url, redis_timeout=2)
    async with raw(hub.url) as ana, join(hub.url, "ben") as ben, http(hub.url) as admin:
        await ana.ask(submit("first", create("card")))
        with frozen(redis):
            assert (await ana.ask(submit("stalled", move("card", 1))))["error"]["code"] == "storage"
            assert await ana.close_code() == Close.TRY_LATER
            patient = ben.submit([move("card", 2)])
            await await_status(admin, "/readyz", 503)
            assert (await admin.get("/healthz")).status_code == 200
            assert not patient.done()
        assert (await patient).revision == 2
        await await_status(admin, "/readyz", 200)


async def test_a_hub_that_wakes_late_checks_its_plans_again(redis, start_hub, spawn_hub):
    sleeper, other = spawn_hub(redis=redis.url), await start_hub(redis=redis.url)
    async with join(other.url) as ana, raw(sleeper.url, "bot", "agent") as bot:
        await ana.submit([create("card")])
        await bot.receive("commit")
        with frozen(sleeper):
            await bot.send(submit("plan", move("card", 1), expectedRevision=1))
            await ana.submit([move("card", 2)])
        assert (await bot.receive("rejected"))["error"]["code"] == "revision_conflict"
        assert (await ana.submit([create("next")])).revision == 3


async def test_a_node_that_is_cut_off_is_unready_and_then_fills_the_gap(redis, start_hub):
    async with proxy_to(redis.port) as link:
        cut_off, other = await start_hub(redis=f"redis://127.0.0.1:{link.port}"), await start_hub(redis=redis.url)
        async with raw(cut_off.url, "ben") as ben, join(other.url) as ana, http(cut_off.url) as probe:
            link.is_refusing = True
            link.cut()
            await await_status(probe, "/readyz", 503)
            for number in range(5):
                await ana.submit([create(f"n{number}")])
            link.is_refusing = False
            await await_status(probe, "/readyz", 200)
            assert [(await ben.receive("commit"))["revision"] for _ in range(5)] == [1, 2, 3, 4, 5]


@pytest.fixture(params=["sqlite", "redis"])
def cramped(request, spawn_hub):
    """A hub, and a switch that leaves its store no room."""
    if request.param == "redis":
        redis = request.getfixturevalue("redis")
        return spawn_hub(redis=redis.url), lambda is_full: tell(redis, "CONFIG", "SET", "maxmemory", int(is_full))
    if not hasattr(resource, "prlimit"):
        pytest.skip("a full disk is simulated with Linux's prlimit")
    hub = spawn_hub()

    def set_full(is_full):
        largest = max(path.stat().st_size for path in (hub.folder / "data").iterdir())
        limit = largest + 10_000 if is_full else resource.RLIM_INFINITY
        resource.prlimit(hub.popen.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))

    return hub, set_full


async def test_a_full_store_writes_nothing_by_halves_and_recovers_without_a_restart(cramped):
    hub, set_full = cramped
    cards = [create(f"n{number}", payload={"text": "x" * 1_000}) for number in range(500)]
    async with join(hub.url) as ana, http(hub.url) as admin:
        await ana.submit([create("before")])
        set_full(True)
        reply = await admin.post("/api/docs/board/commits", json={"actionId": "big", "commands": cards})
        assert (reply.status_code, reply.json()["code"]) == (503, "storage")
        assert [node["id"] for node in (await admin.get("/api/docs/board")).json()["nodes"]] == ["before"]
        statuses = []
        ana.on("status", statuses.append)
        patient = ana.submit(cards)
        await until(lambda: statuses)
        set_full(False)
        assert (await patient).revision == 2
    hub.kill()
    async with join(hub.start().url) as ana:
        assert (ana.revision, len(ana.nodes)) == (2, 501)
