"""Undo as its users meet it: over sockets, across restarts and nodes."""

import pytest

from canvasbus import ForbiddenError, InvalidError, UndoConflictError
from tests.support.api import client, fill, trim
from tests.support.clients import create, join, move, paint


async def test_undo_after_a_colleague_edited_the_same_node_keeps_their_work(server):
    async with join(server.url) as ana, join(server.url, "ben") as ben:
        await ana.submit([create("a")])
        await ana.submit([move("a", 50), paint("a", fill="red")])
        await ben.submit([paint("a", fill="blue", label="Ben's")])
        with pytest.raises(UndoConflictError, match="ben") as caught:
            await ana.undo()
        assert [change["author"] for change in caught.value.changes] == ["ben"]
        await ana.undo(partial=True)
        assert ana.nodes["a"]["bounds"]["minX"] == 0
        with pytest.raises(UndoConflictError):
            await ana.undo()
        assert ana.nodes["a"]["payload"] == {"fill": "blue", "label": "Ben's"}
        with pytest.raises(ForbiddenError):
            await ana.undo(3)


async def test_the_stacks_survive_a_snapshot_a_restart_and_a_change_of_node(backend, start_hub):
    first = await start_hub(**backend)
    async with client(first.url) as api:
        await fill(api, 4)
        await api.undo("board")
        await trim(first)
        await api.undo("board")
    if not backend:
        await first.stop()
    async with join((await start_hub(**backend)).url) as doc:
        places = []
        for step in (doc.redo, doc.redo, doc.undo, doc.undo, doc.undo):
            doc.drop_connection()
            await step()
            places.append(doc.nodes["a"]["bounds"]["minX"])
        assert places == [3, 4, 3, 2, 1]
        await doc.undo()
        assert not doc.nodes
        with pytest.raises(InvalidError, match="nothing to undo"):
            await doc.undo()


async def test_an_agents_plan_is_one_step_that_a_person_can_revert(server):
    async with join(server.url) as ana, join(server.url, "bot", "agent") as bot:
        await ana.submit([create("a")])
        before = dict(ana.nodes)
        plan = await bot.submit([move("a", 9), create("b"), create("c")], label="Tidy", expected_revision=1)
        await ana.undo(plan)
        assert dict(ana.nodes) == before
        await ana.redo()
        assert set(ana.nodes) == {"a", "b", "c"}
