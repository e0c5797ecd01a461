"""A refusal leaves no receipt, so a client that never hears it resends the edit."""

import asyncio

import pytest

from canvasbus.core.errors import CanvasbusError
from tests.faults.proxy import proxy_to
from tests.support.clients import create, join, move, raw, submit, until


@pytest.mark.parametrize("comes_back_by", ["resume", "snapshot"])
async def test_an_edit_whose_refusal_was_lost_does_not_land_after_later_ones(start_hub, monkeypatch, comes_back_by):
    if comes_back_by == "snapshot":
        monkeypatch.setattr("canvasbus_server.hub.joining._MAX_RESUME_BYTES", 0)
    hub = await start_hub()
    async with proxy_to(hub.port) as link, join(f"http://127.0.0.1:{link.port}") as ana, join(hub.url, "ben") as ben:
        link.swallow_replies()
        edits = [
            ana.submit([command]) for command in (move("card", 1), move("card", 2), create("card"), move("card", 9))
        ]
        await ben.wait_for_revision(2)
        link.cut()
        verdicts = await asyncio.gather(*edits, return_exceptions=True)
        assert [isinstance(verdict, CanvasbusError) for verdict in verdicts] == [True, True, False, False]
        assert ana.nodes["card"]["bounds"]["minX"] == 9


async def test_a_resend_is_refused_if_the_old_socket_gets_a_later_edit_in_first(server):
    refused, later = submit("refused", move("card", 1)), submit("later", create("card"))
    async with raw(server.url) as old, raw(server.url) as new:
        await new.send({"type": "resending", "actionIds": ["refused", "later"]})
        assert [(await old.ask(edit))["type"] for edit in (refused, later)] == ["rejected", "commit"]
        assert (await new.ask({**refused, "sentAt": 0}))["error"]["code"] == "outcome_unknown"
        assert (await new.ask({**later, "sentAt": 0}))["duplicate"]


@pytest.mark.parametrize("returns_to", ["the same node", "another node"])
async def test_what_a_closed_socket_had_queued_is_dropped_when_its_client_returns(start_hub, redis, returns_to):
    was_asked, may_answer = asyncio.Event(), asyncio.Event()

    async def authorize(principal, doc, changes):
        was_asked.set()
        return await may_answer.wait()

    first = await start_hub(redis=redis.url, authorize=authorize, hook_timeout=30)
    second = first if returns_to == "the same node" else await start_hub(redis=redis.url)
    async with raw(first.url, hello={"clientId": "tab"}) as old:
        await old.send(submit("late", create("late")))
        await was_asked.wait()
        (session,) = first.hub.sessions
    await until(lambda: not first.hub.sessions)
    position = {key: old.welcome[key] for key in ("history", "revision", "hash")}
    async with raw(second.url, hello={"clientId": "tab", "position": position}), join(first.url, "ben") as ben:
        await until(lambda: session.is_cut_off)
        may_answer.set()
        await ben.submit([create("after")])
        assert list(ben.nodes) == ["after"]


async def test_a_refusal_stands_when_its_batch_landed_unanswered(start_hub, redis, monkeypatch):
    server = await start_hub(redis=redis.url)
    append = server.hub.store.append

    async def sent_twice(appends):
        await append(appends)
        return await append(appends)

    async with raw(server.url) as ana:
        monkeypatch.setattr(server.hub.store, "append", sent_twice)
        await ana.send(submit("refused", move("card", 1)), submit("later", create("card")))
        refusal = await ana.receive("rejected")
    assert (refusal["actionId"], refusal["error"]["code"]) == ("refused", "invalid")
    assert server.hub.rooms["board"].document.revision == 1
