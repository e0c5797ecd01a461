"""A busy node holds frames before it decodes them. Here it always does."""

import asyncio

import pytest

from canvasbus.core.messages import Close
from canvasbus.core.wire import JSON, MSGPACK
from canvasbus_server.hub.pacing import Pacing
from canvasbus_server.hub.session import Session
from tests.support.clients import create, join, move, raw, submit, until


@pytest.fixture
def hold(monkeypatch):
    return lambda seconds: monkeypatch.setattr(Pacing, "at", lambda self, now: (0.004, seconds))


async def test_frames_that_waited_become_one_batch_in_their_order(server, hold):
    async with raw(server.url) as ana:
        hold(3600)
        for step in range(5):
            await ana.send(submit(f"a{step}", move("a", step) if step else create("a")))
        await (await ana.socket.ping())
        assert server.hub.rooms["board"].document.revision == 0
        hold(0)
        commits = [await ana.receive("commit") for _ in range(5)]
    assert [commit["actionId"] for commit in commits] == [f"a{step}" for step in range(5)]
    assert ["hash" in commit for commit in commits] == [False] * 4 + [True]


async def test_what_a_client_sent_before_it_left_is_committed(server, hold):
    async with join(server.url, "ben") as ben:
        async with raw(server.url) as ana:
            hold(3600)
            await ana.send(submit("last", create("a")))
        await until(lambda: "a" in ben.nodes)


async def test_a_client_cannot_make_the_node_hold_much(server, hold):
    async with raw(server.url) as ana:
        hold(3600)
        assert (await ana.ask(submit("big", create("a", payload={"text": "x" * 10_000}))))["revision"] == 1


async def test_a_stalled_store_holds_up_no_ping_and_a_joiner_gets_its_own_encoding(start_hub, hold, monkeypatch):
    server = await start_hub()
    append, has_begun, may_finish = server.hub.store.append, asyncio.Event(), asyncio.Event()

    async def stalled(appends):
        has_begun.set()
        await may_finish.wait()
        return await append(appends)

    monkeypatch.setattr(server.hub.store, "append", stalled)
    async with raw(server.url, codec=JSON) as ana:
        hold(0.001)
        await ana.send(submit("a", create("a")))
        await has_begun.wait()
        await ana.send({"type": "ping"})
        await ana.receive("pong")
        async with raw(server.url, "ben", codec=MSGPACK) as ben:
            may_finish.set()
            assert await ben.receive("commit") == await ana.receive("commit")


async def test_a_bug_in_one_frame_costs_only_its_sender(start_hub, hold, monkeypatch):
    server = await start_hub()
    async with raw(server.url) as ana, raw(server.url, "ben") as ben:
        hold(0.02)
        monkeypatch.setattr(Session, "_handle_other", lambda *_: 1 / 0)
        await ana.send({"type": "ping"})
        assert (await ben.ask(submit("b", create("b"))))["revision"] == 1
        assert await ana.close_code() == Close.TRY_LATER
