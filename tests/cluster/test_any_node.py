"""Everything works the same when the two clients are on different nodes."""

import asyncio

import pytest

from canvasbus.core.errors import NotFoundError, RevisionConflictError, UnauthenticatedError, UndoConflictError
from canvasbus.core.messages import Close
from tests.support.clients import create, http, join, move, paint, raw, until


@pytest.fixture
async def urls(redis, start_hub):
    return [(await start_hub(redis=redis.url)).url for _ in range(2)]


@pytest.fixture
async def pair(urls):
    """A person on one node and an agent on the other, with one card between them."""
    async with join(urls[0]) as ana, join(urls[1], "bot", "agent") as bot:
        await bot.wait_for_revision((await ana.submit([create("card")])).revision)
        bot.set_presence({"acceptsTasks": True})
        await until(lambda: ana.peers)
        yield ana, bot


async def test_a_race_for_the_log_never_reaches_a_client(urls):
    async with join(urls[0]) as ana, join(urls[1], "ben") as ben:
        await ben.wait_for_revision((await ana.submit([create("card")])).revision)

        async def edit(doc, key):
            return [(await doc.submit([paint("card", **{key: step})])).revision for step in range(50)]

        revisions = await asyncio.gather(edit(ana, "ana"), edit(ben, "ben"))
        assert sorted(revisions[0] + revisions[1]) == list(range(2, 102))
        for doc in (ana, ben):
            await doc.wait_for_revision(101)
            assert doc.nodes["card"]["payload"] == {"ana": 49, "ben": 49}


async def test_a_read_sees_what_another_node_has_acknowledged(urls):
    async with join(urls[0]) as ana, http(urls[1]) as reader:
        for number in range(20):
            commit = await ana.submit([create(f"n{number}")])
            assert (await reader.get("/api/docs/board")).json()["revision"] == commit.revision


async def test_cursors_come_move_and_go(urls):
    async with join(urls[0]) as ana:
        ana.set_presence({"cursor": [1, 1]})
        async with join(urls[1], "ben") as ben:
            await until(lambda: ben.peers)
            for step in range(3):
                ben.set_presence(state := {"cursor": [step, step]})
                await until(lambda: [peer["state"] for peer in ana.peers.values()] == [state])
            assert [peer["user"] for peer in ben.peers.values()] == ["ana"]
        await until(lambda: not ana.peers)


async def test_a_client_that_returns_on_another_node_leaves_no_old_cursor(urls):
    async with join(urls[0], "ben") as ben, raw(urls[0], hello={"clientId": "tab"}) as old:
        await old.send({"type": "presence", "state": {"cursor": "old"}})
        position = {field: old.welcome[field] for field in ("history", "revision", "hash")}
        async with join(urls[1], "cy") as cy:
            await until(lambda: ben.peers and cy.peers)
            async with raw(urls[1], hello={"clientId": "tab", "position": position}) as new:
                assert await old.close_code() == Close.TRY_LATER
                await until(lambda: not ben.peers and not cy.peers)
                await new.send({"type": "presence", "state": {"cursor": "new"}})
                assert list((await new.receive("presence"))["states"].values()) in ([], [{"cursor": "new"}])
                await until(lambda: ben.peers and cy.peers)
                assert [peer["state"] for doc in (ben, cy) for peer in doc.peers.values()] == [{"cursor": "new"}] * 2


async def test_a_dead_nodes_cursors_and_tasks_expire(redis, start_hub, spawn_hub):
    doomed, alive = spawn_hub(redis=redis.url), await start_hub(redis=redis.url)
    async with join(alive.url) as ana, join(doomed.url, "bot", "agent") as bot:
        bot.set_presence({"acceptsTasks": True})
        await until(lambda: ana.peers)
        task = await ana.desk.assign("Tidy")
        doomed.kill()
        await until(lambda: not ana.peers)
        assert (await ana.desk.outcome(task["id"]))["status"] == "failed"


async def test_a_watch_fires_and_the_stale_plan_is_refused(pair):
    ana, bot = pair
    with bot.watch(1, {"nodes": ["card"]}) as conflict:
        await ana.submit([move("card", 50)])
        assert (await conflict).details["revision"] == 2
    with pytest.raises(RevisionConflictError):
        await bot.submit([move("card", 99)], expected_revision=1, scope={"nodes": ["card"]})


async def test_a_task_is_given_reported_on_and_cancelled(pair):
    ana, bot = pair
    task = await ana.desk.assign("Tidy")
    await until(lambda: bot.desk.tasks)
    bot.desk.report(task["id"], "thinking")
    await until(lambda: ana.desk.tasks[task["id"]]["status"] == "thinking")
    commit = await bot.submit([move("card", 5)], expected_revision=1, task_id=task["id"])
    assert commit.requested_by == "ana"
    assert (await ana.desk.cancel(task["id"]))["status"] == "cancelled"
    await until(lambda: not bot.desk.tasks)


async def test_a_proposal_is_checked_again_when_it_is_accepted(pair):
    ana, bot = pair
    plans = [{"actionId": f"to-{x}", "expectedRevision": 1, "commands": [move("card", x)]} for x in (5, 6)]
    first, second = [await bot.desk.propose(plan) for plan in plans]
    await until(lambda: len(ana.desk.proposals) == 2)
    await ana.wait_for_revision((await ana.desk.accept(first["id"]))["revision"])
    await ana.submit([move("card", 50)])
    with pytest.raises(RevisionConflictError):
        await ana.desk.accept(second["id"])
    assert ana.nodes["card"]["bounds"]["minX"] == 50


async def test_undo_reaches_commits_made_through_another_node(pair, urls):
    ana, bot = pair
    await ana.undo(await bot.submit([paint("card", fill="red")], expected_revision=1))
    assert not ana.nodes["card"].get("payload")
    await ana.submit([move("card", 5)])
    async with join(urls[1]) as same_user, join(urls[1], "ben") as ben:
        await same_user.undo()
        assert same_user.nodes["card"]["bounds"]["minX"] == 0
        mine = await ana.submit([move("card", 6)])
        await ben.submit([move("card", 7)])
        with pytest.raises(UndoConflictError):
            await ana.undo(mine)


async def test_an_image_is_served_by_every_node(pair, urls):
    image = b"\x89PNG\r\n\x1a\n" + bytes(64)
    async with http(urls[0]) as one, http(urls[1]) as two:
        asset = (await one.post("/api/docs/board/assets", content=image)).json()["id"]
        assert (await two.get(f"/api/docs/board/assets/{asset}")).content == image


async def test_revoking_and_deleting_close_sockets_on_other_nodes(urls):
    async with http(urls[0]) as admin, join(urls[1], "ben") as ben, join(urls[1], "cy") as cy:
        await admin.post("/api/revocations", json={"user": "ben"})
        with pytest.raises(UnauthenticatedError):
            await ben.wait_closed()
        await admin.delete("/api/docs/board")
        with pytest.raises(NotFoundError):
            await cy.wait_closed()
