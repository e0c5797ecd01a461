"""The commit path, through real sockets, on both stores."""

import asyncio

import pytest

from canvasbus import InvalidError, NotFoundError, RevisionConflictError, box
from canvasbus.core.wire import JSON, MSGPACK
from tests.support.clients import create, delete, http, join, move, paint, raw, submit


@pytest.mark.parametrize("direct", [True, False], ids=["direct", "stock-asgi"])
async def test_every_client_sees_the_same_commits_with_no_gap_or_repeat(backend, start_hub, direct):
    server = await start_hub(direct=direct, **backend)
    async with (
        join(server.url, "ana") as ana,
        join(server.url, "ben", encoding="json") as ben,
        http(server.url, "cy") as cy,
    ):
        streams = ana.commits(), ben.commits()
        await asyncio.gather(
            *(doc.submit([create(f"{doc.me['user']}{n}")]) for n in range(100) for doc in (ana, ben)),
            *(cy.post("/api/docs/board/commits", json=submit(f"h{n}", create(f"cy{n}"))) for n in range(20)),
        )
        first, second = [[await anext(stream) for _ in range(220)] for stream in streams]
        stored = (await cy.get("/api/docs/board")).json()
    assert first == second
    assert [commit.revision for commit in first] == list(range(1, 221))
    assert dict(ana.nodes) == dict(ben.nodes) == {node["id"]: node for node in stored["nodes"]}


async def test_a_rejected_transaction_changes_nothing_and_rolls_back(server):
    async with join(server.url) as doc, raw(server.url, "ben") as ben:
        await doc.submit([create("a")])
        await ben.ask(submit("b1", create("b")))
        refused = doc.submit([move("a", 50), create("b")])
        with pytest.raises(InvalidError) as error:
            await refused
        assert error.value.path == "commands[1].node.id"
        assert (doc.revision, doc.nodes["a"]["bounds"]) == (2, box(0, 0, 10, 10))


async def test_a_move_and_a_recolour_of_one_node_both_land(server):
    async with join(server.url, "ana") as ana, join(server.url, "ben") as ben:
        await ana.submit([create("a", payload={"label": "Plan"})])
        await asyncio.gather(ana.submit([move("a", 50)]), ben.submit([paint("a", fill="red")]))
        await ana.wait_for_revision(3)
        assert ana.nodes["a"]["bounds"] == box(50, 0, 10, 10)
        assert ana.nodes["a"]["payload"] == {"label": "Plan", "fill": "red"}
        await ben.submit([delete("a")])
        with pytest.raises(InvalidError, match="'a' does not exist"):
            await ana.submit([move("a", 70)])


async def test_a_resend_returns_the_first_commit_in_any_encoding_and_after_a_restart(backend, start_hub):
    server = await start_hub(**backend)
    plan = submit("a1", create("a", 1.0, payload={"size": 1.0, "fill": "red"}), expectedRevision=0)
    same = submit("a1", create("a", 1, payload={"fill": "red", "size": 1}), expectedRevision=0.0)
    async with raw(server.url, codec=MSGPACK) as client:
        first = await client.ask(plan)
        del first["hash"]
        await client.ask(submit("a2", move("a", 5)))
    await server.stop()
    server = await start_hub(**backend)
    async with raw(server.url, codec=JSON) as client, http(server.url) as ana, http(server.url, "ben") as ben:
        assert await client.ask(same) == {**first, "duplicate": True}
        assert (await ana.post("/api/docs/board/commits", json=same)).json() == first
        other = await ana.post("/api/docs/board/commits", json=submit("a1", move("a", 9)))
        assert (other.status_code, other.json()["code"]) == (409, "action_id_conflict")
        assert (await ben.post("/api/docs/board/commits", json=submit("a1", move("a", 9)))).json()["revision"] == 3


async def test_a_strict_plan_is_told_at_once_and_never_overwrites_a_person(server):
    async with join(server.url) as ana, join(server.url, "bot", "agent") as bot:
        await ana.submit([create("a")])
        await bot.wait_for_revision(1)
        with bot.watch(1) as conflict:
            await ana.submit([paint("a", fill="red")])
            notice = await conflict
        assert notice.changes == [
            {"id": "a", "author": "ana", "revision": 2, "type": "update", "fields": ["payload.fill"]}
        ]
        with pytest.raises(RevisionConflictError) as error:
            await bot.submit([paint("a", fill="blue")], expected_revision=1)
        assert (error.value.revision, bot.nodes["a"]["payload"]) == (2, {"fill": "red"})
        assert (await bot.submit([move("a", 5)], expected_revision=2)).agent


async def test_a_load_that_began_before_a_document_was_created_does_not_hide_it(server, monkeypatch):
    load, has_looked, release = server.hub.store.load, asyncio.Event(), asyncio.Event()

    async def slow_load(doc):
        monkeypatch.undo()
        snapshot = await load(doc)
        has_looked.set()
        await release.wait()
        return snapshot

    monkeypatch.setattr(server.hub.store, "load", slow_load)
    early = asyncio.create_task(server.hub.read("board"))
    await has_looked.wait()
    await server.hub.create("board")
    asyncio.get_running_loop().call_soon(release.set)
    assert (await server.hub.read("board")).document.revision == 0
    assert isinstance(early.exception(), NotFoundError)


async def test_a_bug_in_one_room_reloads_it_and_loses_nothing(server):
    async with join(server.url) as doc, join(server.url, doc="other") as other:
        server.hub.rooms["board"].observers.append(lambda commits: 1 / 0)
        commits = await asyncio.gather(doc.submit([create("a")]), other.submit([create("a")]))
        assert [commit.revision for commit in commits] == [1, 1]
        assert (await doc.submit([move("a", 1)])).revision == 2


async def test_a_person_does_not_wait_behind_a_flood(server):
    async with raw(server.url, "bot") as bot, join(server.url) as ana:
        await ana.submit([create("a")])
        await bot.send(*(submit(f"f{n}", paint("a", label="x" * 1000)) for n in range(5000)))
        await ana.wait_for_revision(2)
        seen = ana.revision
        assert (await ana.submit([move("a", 1)])).revision < seen + 2500 < 5000
        await ana.wait_for_revision(5002)
