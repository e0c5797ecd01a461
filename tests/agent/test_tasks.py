"""Tasks, proposals and bots that answer each other: on one hub, and with people and agents on two processes."""

import asyncio
import logging
from contextlib import AsyncExitStack
from itertools import count
from types import SimpleNamespace

import pytest

from canvasbus import ForbiddenError, NotFoundError, RateLimitedError, RevisionConflictError
from canvasbus.agent import Agent, AgentCancelledError, Budget, Plan, wait_for_agent
from canvasbus.client.desk import Desk
from canvasbus.client.events import Listeners
from canvasbus_server.testing import ScriptedPlanner, sandbox
from tests.agent.support import AREA, CARDS, NODES, PAINT_A, QUICK, HeldPlanner
from tests.support.clients import create, join, move, paint, token, until
from tests.support.processes import HubProcess, RedisProcess

_numbers = count()


@pytest.fixture(scope="module")
def two_processes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    with (
        RedisProcess(folder / "redis") as redis,
        HubProcess(folder / "one", redis=redis.url) as one,
        HubProcess(folder / "two", redis=redis.url) as two,
    ):
        yield one.url, two.url


@pytest.fixture(params=["one hub", "two processes"])
async def board(request, start_hub):
    """`ana` and whoever else is a person are on one process, and agents are on the other."""
    urls = [(await start_hub()).url] * 2 if request.param == "one hub" else request.getfixturevalue("two_processes")
    doc = f"board-{next(_numbers)}"
    async with AsyncExitStack() as stack:

        async def enter(user, role="editor", *, node=None, **options):
            url = urls[role == "agent" if node is None else node]
            return await stack.enter_async_context(join(url, doc=doc, token=token(user, role, **options)))

        async def serve(planner, budget=QUICK, **options):
            bot = await enter("bot", "agent", **options)
            stack.callback(asyncio.create_task(Agent(bot, planner, budget=budget).serve()).cancel)
            await wait_for_agent(ana)
            return bot

        ana = await enter("ana")
        await ana.submit(CARDS)
        yield SimpleNamespace(ana=ana, enter=enter, serve=serve)


async def next_proposal(doc, besides=None):
    await until(lambda: doc.desk.proposals.keys() - {besides})
    return next(key for key in doc.desk.proposals if key != besides)


async def test_a_slow_plan_that_overlaps_a_persons_edit_changes_nothing_and_is_made_again(board):
    planner, ana, seen = HeldPlanner(), board.ana, []
    await board.serve(planner)
    (await board.enter("vic", "viewer")).on("task", seen.append)
    task = await ana.desk.assign("Paint it", region=AREA)
    _, first = await planner.next_call()
    await ana.submit([move("a", 5)])
    context, second = await planner.next_call()
    assert first.cancelled()
    assert context.revision == 2
    second.set_result(PAINT_A)
    await until(lambda: seen and seen[-1]["status"] == "done")
    await ana.wait_for_revision(3)
    assert (ana.nodes["a"]["bounds"]["minX"], ana.nodes["a"]["payload"]["fill"]) == (5, "red")
    assert list(dict.fromkeys(news["status"] for news in seen)) == ["queued", "thinking", "replanning", "done"]
    assert (seen[-2]["detail"], seen[-2]["area"]) == ("ana moved “A”", AREA)
    assert (await ana.desk.outcome(task["id"]))["revision"] == 3


async def test_a_plan_lands_the_first_time_while_people_edit_elsewhere(board):
    planner, ana, commits = HeldPlanner(), board.ana, []
    await board.serve(planner, Budget(attempts=1))
    ana.on("commit", commits.append)
    task = await ana.desk.assign("Paint it", selected=["a", "b"])
    _, answer = await planner.next_call()
    for step in range(20):
        await ana.submit([move("far", 500 + step), create(f"new-{step}", 700)])
    answer.set_result(PAINT_A)
    await ana.wait_for_revision((await ana.desk.outcome(task["id"]))["revision"])
    assert (commits[-1].author, commits[-1].requested_by, commits[-1].expected_revision) == ("bot", "ana", 1)


async def test_only_the_requester_can_cancel_and_the_planner_stops(board):
    planner, ana = HeldPlanner(), board.ana
    bot, ben = await board.serve(planner), await board.enter("ben")
    task = await ana.desk.assign("Paint it")
    _, answer = await planner.next_call()
    await until(lambda: ben.desk.tasks)
    with pytest.raises(ForbiddenError):
        await ben.desk.cancel(task["id"])
    assert (await ana.desk.cancel(task["id"]))["status"] == "cancelled"
    await until(answer.cancelled)
    with pytest.raises(ForbiddenError, match="cancelled"):
        await bot.submit(PAINT_A.commands, expected_revision=1, task_id=task["id"])


async def test_news_of_progress_does_not_hide_the_refusal_of_a_cancel():
    desk = Desk(lambda message: None, Listeners())
    cancelling = asyncio.create_task(desk.cancel("t"))
    await asyncio.sleep(0)
    desk.on_record("task", {"id": "t", "status": "thinking"})
    desk.tell_waiters("t", ForbiddenError("not yours"))
    with pytest.raises(ForbiddenError):
        await cancelling


async def test_the_agent_has_no_more_rights_than_the_requester(board):
    await board.serve(ScriptedPlanner(PAINT_A))
    guest = await board.enter("guest", own_nodes_only=True)
    await wait_for_agent(guest)
    task = await guest.desk.outcome((await guest.desk.assign("Paint it"))["id"])
    assert (task["status"], guest.revision) == ("failed", 1)
    assert "only their own nodes" in task["detail"]


@pytest.mark.parametrize("role", ["viewer", "agent"])
async def test_viewers_and_bots_give_no_tasks(board, role):
    await board.serve(ScriptedPlanner(PAINT_A))
    with pytest.raises(ForbiddenError):
        await (await board.enter("other", role)).desk.assign("Paint it")


async def test_asking_again_about_the_same_place_supersedes(board):
    planner, desk = HeldPlanner(), board.ana.desk
    await board.serve(planner)
    older = await desk.assign("Paint it", selected=["a"])
    elsewhere = await desk.assign("Paint that", selected=["far"])
    await planner.next_call()
    _, other_answer = await planner.next_call()
    newer = await desk.assign("No, red", selected=["a", "b"])
    (await planner.next_call())[1].set_result(PAINT_A)
    other_answer.set_result(None)
    ends = [await desk.outcome(task["id"]) for task in (older, elsewhere, newer)]
    assert [(end["status"], end["detail"]) for end in ends] == [
        ("cancelled", "The request was superseded"),
        ("done", "There was nothing to change"),
        ("done", "Paint"),
    ]


async def test_a_token_can_force_review(board):
    ana, bot = board.ana, await board.serve(ScriptedPlanner(PAINT_A), propose_only=True)
    with pytest.raises(ForbiddenError):
        await bot.submit(PAINT_A.commands, expected_revision=1)
    task = await ana.desk.assign("Paint it", region=AREA)
    proposal = await next_proposal(ana)
    assert (ana.desk.proposals[proposal]["commands"], ana.revision) == (PAINT_A.commands, 1)
    for other in (bot, await board.enter("vic", "viewer")):
        await next_proposal(other)
        with pytest.raises(ForbiddenError):
            await other.desk.accept(proposal)
    await ana.submit([move("far", 2000)])
    assert (await ana.desk.accept(proposal))["revision"] == 3
    assert (await ana.desk.outcome(task["id"]))["revision"] == 3


async def test_a_proposal_accepted_after_its_area_changed_is_refused_and_made_again(board):
    ana = board.ana
    await board.serve(ScriptedPlanner(PAINT_A), propose_only=True)
    task = await ana.desk.assign("Paint it", region=AREA)
    stale = await next_proposal(ana)
    await ana.submit([move("b", 60, 60)])
    with pytest.raises(RevisionConflictError):
        await ana.desk.accept(stale)
    assert ((await ana.desk.outcome(stale))["status"], ana.revision) == ("refused", 2)
    await ana.desk.reject(await next_proposal(ana, besides=stale))
    end = await ana.desk.outcome(task["id"])
    assert (end["status"], end["detail"], ana.revision) == ("cancelled", "ana rejected the proposal", 2)


async def test_two_people_accepting_at_once_make_one_commit(board):
    bot, ben = await board.enter("bot", "agent"), await board.enter("ben", node=1)
    run = asyncio.create_task(Agent(bot, ScriptedPlanner(PAINT_A), propose=True).run("Paint it"))
    proposal, _ = await next_proposal(board.ana), await next_proposal(ben)
    await asyncio.gather(board.ana.desk.accept(proposal), ben.desk.accept(proposal), return_exceptions=True)
    assert (await run).revision == 2
    assert (await ben.submit([move("far", 2000)])).revision == 3


async def test_a_cancelled_run_withdraws_its_proposal(board):
    agent = Agent(await board.enter("bot", "agent"), ScriptedPlanner(PAINT_A), propose=True)
    run = asyncio.create_task(agent.run("Paint it"))
    proposal = await next_proposal(board.ana)
    agent.cancel()
    with pytest.raises(AgentCancelledError):
        await run
    assert (await board.ana.desk.outcome(proposal))["status"] == "withdrawn"


async def test_tasks_and_proposals_end_with_the_agents_connection_and_it_serves_on(board):
    ana, bot = board.ana, await board.serve(ScriptedPlanner(PAINT_A), propose_only=True)
    task = await ana.desk.assign("Paint it")
    proposal = await next_proposal(ana)
    bot.drop_connection()
    assert (await ana.desk.outcome(proposal))["status"] == "withdrawn"
    assert (await ana.desk.outcome(task["id"]))["status"] == "failed"
    with pytest.raises(NotFoundError):
        await ana.desk.accept(proposal)
    await until(lambda: bot.status == "live")
    newcomer = await board.enter("ben", node=1)
    await wait_for_agent(newcomer)
    await newcomer.desk.assign("Paint it")
    assert (await newcomer.desk.accept(await next_proposal(newcomer)))["revision"] == 2


async def test_two_bots_that_answer_each_other_are_cut_off_until_a_person_edits(board):
    async def answer(bot, commits):
        agent = Agent(bot, lambda prompt, context, tools: Plan("Mine", [paint("a", fill=context.revision)]))
        async for commit in commits:
            if commit.author == rivals[bot.me["user"]]:
                await agent.run("Answer")

    rivals = {"one": "two", "two": "one"}
    one, two = await board.enter("one", "agent"), await board.enter("two", "agent", node=0)
    loops = [asyncio.create_task(answer(bot, bot.commits())) for bot in (one, two)]
    await one.submit(PAINT_A.commands, expected_revision=1)
    [cut], [waiting] = await asyncio.wait(loops, return_when=asyncio.FIRST_COMPLETED)
    waiting.cancel()
    assert isinstance(cut.exception(), RateLimitedError)
    assert (await board.ana.submit([move("far", 2000)])).revision == 102
    assert (await one.submit(PAINT_A.commands, expected_revision=102)).revision == 103


async def test_a_planners_bug_fails_one_task_and_its_text_reaches_nobody(caplog):
    async with sandbox(NODES) as hub:
        await hub.serve(Agent(hub.bot, ScriptedPlanner(KeyError("sk-123"), PAINT_A)))
        desk = hub.person.desk
        with caplog.at_level(logging.DEBUG, "canvasbus"):
            ends = [await desk.outcome((await desk.assign("A private prompt"))["id"]) for _ in range(2)]
    assert [(end["status"], end["detail"]) for end in ends] == [
        ("failed", "The planner raised KeyError"),
        ("done", "Paint"),
    ]
    assert "KeyError" in caplog.text
    assert "sk-123" not in caplog.text
    assert "private" not in caplog.text


async def test_taking_tasks_needs_the_agent_role():
    async with sandbox() as hub:
        with pytest.raises(ForbiddenError, match="agent role"):
            await Agent(hub.person, ScriptedPlanner(None)).serve()
