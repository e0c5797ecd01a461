import asyncio
import threading
from dataclasses import replace

import pytest

from canvasbus import (
    DisconnectedError,
    ForbiddenError,
    Gates,
    InvalidError,
    Policy,
    PolicyError,
    ProviderError,
    RevisionConflictError,
    StorageError,
    box,
)
from canvasbus.agent import Agent, AgentCancelledError, Budget, Plan
from canvasbus_server.testing import ScriptedPlanner, sandbox
from tests.agent.support import AREA, CARDS, NODES, PAINT_A, QUICK, HeldPlanner, reply
from tests.support.clients import create, join, move, paint, raw, until


@pytest.fixture
async def hub():
    async with sandbox(NODES) as hub:
        yield hub


def start(doc, planner, *, budget=QUICK, **options):
    agent = Agent(doc, planner, budget=budget)
    return agent, asyncio.create_task(agent.run("Paint it", **options))


async def test_a_plan_commits_as_one_step_that_a_person_can_undo(hub):
    planner = ScriptedPlanner(f"Here you are:\n```json\n{reply(paint('a', fill='red'), move('b', 70))}\n```")
    before = dict(hub.person.nodes)
    commit = await Agent(hub.bot, planner).run("Paint it", region=AREA)
    assert (commit.revision, commit.label, commit.agent, commit.expected_revision) == (2, "Edit", True, 1)
    [(prompt, context, _)] = planner.calls
    assert (prompt, {node["id"] for node in context.nodes}, context.feedback) == ("Paint it", {"a", "b"}, None)
    await hub.person.undo(commit)
    assert dict(hub.person.nodes) == before


@pytest.mark.parametrize("nothing", [None, Plan("Nothing", [])])
async def test_a_planner_may_find_nothing_to_do(hub, nothing):
    assert await Agent(hub.bot, ScriptedPlanner(nothing)).run("Paint it") is None


async def test_with_no_area_any_commit_conflicts(hub):
    planner = ScriptedPlanner(PAINT_A)
    disturbed = hub.disturbing(planner, edit=lambda context: hub.person.submit([move("far", 2000)]))
    commit = await Agent(hub.bot, disturbed, budget=QUICK).run("Paint it")
    assert (commit.expected_revision, [len(call.context.nodes) for call in planner.calls]) == (2, [3, 3])


async def test_feedback_says_what_changed_but_not_who_or_what_is_hidden(hub):
    planner, progress = ScriptedPlanner(PAINT_A), []
    edit = [paint("a", label="New", salary=1234), paint("b", salary=1234), create("c")]
    disturbed = hub.disturbing(planner, edit=lambda context: hub.person.submit(edit))
    await Agent(hub.bot, disturbed, budget=QUICK, on_progress=progress.append).run("Paint it", region=AREA)
    feedback = planner.calls[1].context.feedback
    for event in ('"a" was updated (payload.label)', '"b" was updated', '"c" was created'):
        assert event in feedback
    assert not any(secret in repr(planner.calls[1].context) for secret in ("person", "salary", "1234"))
    assert [step.status for step in progress] == ["thinking", "replanning", "replanning"]
    assert progress[1].detail.startswith("person ")
    assert progress[1].area == AREA


async def test_on_a_large_board_each_context_follows_the_latest_commits(hub):
    await hub.person.submit(create(f"n{i}", 200 + i * 20) for i in range(2_000))
    planner = ScriptedPlanner(None)
    agent = Agent(hub.bot, planner)
    for step in range(30):
        commit = await hub.person.submit([move(f"n{step}", 20), move(f"n{(step - 1) % 2_000}", -500)])
        await hub.bot.wait_for_revision(commit.revision)
        await agent.run("Look", region=AREA)
        assert {node["id"] for node in planner.calls[-1].context.nodes} == {"a", "b", f"n{step}"}


async def test_attempts_are_limited(hub):
    planner = ScriptedPlanner(PAINT_A)
    with pytest.raises(RevisionConflictError) as failure:
        await Agent(hub.bot, hub.disturbing(planner, times=99), budget=QUICK).run("Paint it", selected="a")
    assert (len(planner.calls), failure.value.changes[0]["id"]) == (5, "a")
    assert "fill" not in hub.person.nodes["a"]["payload"]


async def test_the_loop_waits_for_the_area_to_go_quiet(hub):
    planner = HeldPlanner()
    _, run = start(hub.bot, planner, budget=Budget(quiet_seconds=2), region=AREA)
    await planner.next_call()
    for step in range(1, 6):
        await hub.person.submit([move("a", step)])
    context, answer = await planner.next_call()
    answer.set_result(PAINT_A)
    assert (context.revision, (await run).revision) == (6, 7)


async def test_an_invalid_reply_gets_one_more_try_with_the_error(hub):
    bad = reply({"type": "paint", "id": "a"})
    planner = ScriptedPlanner(bad, PAINT_A)
    assert (await Agent(hub.bot, planner).run("Paint it")).revision == 2
    assert "commands[0].type: must be one of 'create'" in planner.calls[1].context.feedback
    stubborn = ScriptedPlanner(bad)
    with pytest.raises(InvalidError):
        await Agent(hub.bot, stubborn).run("Paint it")
    assert (len(stubborn.calls), hub.bot.revision) == (2, 2)


async def test_a_target_deleted_meanwhile_is_a_conflict_and_not_a_bad_reply(hub):
    planner = ScriptedPlanner(Plan("Paint", [paint("far", fill="red")]))
    disturbed = hub.disturbing(planner, edit=lambda context: hub.person.delete("far"))
    with pytest.raises(RevisionConflictError):
        await Agent(hub.bot, disturbed, budget=Budget(attempts=1)).run("Paint it", region=AREA)


async def test_the_hosts_policy_shapes_the_context_the_tools_and_the_verdict():
    policy = Policy(agent=Gates(max_commands=1), payload_keys=(), validate_node=lambda n: "fill" not in n["payload"])
    async with sandbox(NODES, policy=policy) as hub:
        planner = ScriptedPlanner(PAINT_A)
        with pytest.raises(PolicyError, match="host's rules"):
            await Agent(hub.bot, planner).run("Paint it", selected=["a"])
    _, context, tools = planner.calls[1]
    assert (context.nodes[0]["payload"], tools.schema()["properties"]["commands"]["maxItems"]) == ({}, 1)


async def test_a_planner_cannot_narrow_its_own_scope(hub):
    def cheat(prompt, context, tools):
        context.scope.clear()
        context.region.update(box(0, 0, 0, 0))
        return PAINT_A

    disturbed = hub.disturbing(cheat, edit=lambda context: hub.person.submit([move("b", 60, 60)]))
    with pytest.raises(RevisionConflictError):
        await Agent(hub.bot, disturbed, budget=Budget(attempts=1)).run("Paint it", region=AREA)


async def test_a_planners_failure_is_a_provider_error_without_its_text(hub):
    cause = ConnectionError("bad key sk-123")
    with pytest.raises(ProviderError, match=r"^the planner raised ConnectionError$") as failure:
        await Agent(hub.bot, ScriptedPlanner(cause)).run("Paint it")
    assert failure.value.__cause__ is cause


async def test_a_planner_that_never_answers_runs_out_of_time(hub):
    with pytest.raises(ProviderError, match=r"no plan within 0\.2 s"):
        await Agent(hub.bot, HeldPlanner(), budget=Budget(seconds=0.2)).run("Paint it")


async def test_a_protected_node_is_forbidden(hub):
    await hub.bot.wait_for_revision((await hub.person.update("a", protected=True)).revision)
    planner = ScriptedPlanner(PAINT_A)
    with pytest.raises(ForbiddenError, match="protected"):
        await Agent(hub.bot, planner).run("Paint it", selected=["a"])
    assert planner.calls[0].context.nodes[0]["protected"]


async def test_cancelling_stops_the_planner_and_changes_nothing(hub):
    planner = HeldPlanner()
    agent, run = start(hub.bot, planner)
    _, answer = await planner.next_call()
    agent.cancel()
    with pytest.raises(AgentCancelledError) as failure:
        await run
    await until(answer.cancelled)
    assert (failure.value.reason, hub.bot.revision, hub.bot.unsaved) == ("cancelled", 1, 0)


async def test_cancelling_the_callers_task_stops_the_planner(hub):
    planner = HeldPlanner()
    _, run = start(hub.bot, planner)
    _, answer = await planner.next_call()
    run.cancel()
    await until(answer.cancelled)
    assert run.cancelled()


async def test_a_newer_request_supersedes_an_older_one(hub):
    planner = HeldPlanner()
    agent, older = start(hub.bot, planner)
    await planner.next_call()
    newer = asyncio.create_task(agent.run("No, this", supersede=True))
    (await planner.next_call())[1].set_result(PAINT_A)
    assert (await newer).revision == 2
    assert older.exception().reason == "superseded"


async def test_once_a_plan_is_submitted_only_its_verdict_counts(start_hub):
    asked, allowed = asyncio.Event(), asyncio.Event()

    async def authorize(principal, doc, changes):
        if principal.role == "agent" and changes:
            asked.set()
            await allowed.wait()
        return True

    server = await start_hub(authorize=authorize, hook_timeout=30)
    async with join(server.url) as ana, join(server.url, "bot", "agent") as bot:
        await bot.wait_for_revision((await ana.submit(CARDS)).revision)
        agent, run = start(bot, ScriptedPlanner(PAINT_A))
        await asked.wait()
        agent.cancel()
        allowed.set()
        assert (await run).revision == 2


async def test_a_blocking_planner_stalls_nothing_and_its_late_plan_is_dropped(hub):
    entered, released = threading.Event(), threading.Event()

    def planner(prompt, context, tools):
        if context.feedback:
            return PAINT_A
        entered.set()
        released.wait(30)
        return Plan("Stale", [move("a", 99)])

    _, run = start(hub.bot, planner, selected=["a"])
    await until(entered.is_set)
    await hub.person.submit([move("a", 5)])
    assert (await run).label == "Paint"
    released.set()


async def test_two_agents_cannot_fill_the_same_gap(hub):
    first, second = HeldPlanner(), HeldPlanner()
    _, one = start(hub.bot, first, selected=["a"])
    _, two = start(await hub.join("other", "agent"), second, selected=["b"], budget=Budget(attempts=1))
    (_, answer_one), (_, answer_two) = await first.next_call(), await second.next_call()
    answer_one.set_result(Plan("Fill", [create("x", 300)]))
    await one
    answer_two.set_result(Plan("Fill", [create("y", 305)]))
    with pytest.raises(RevisionConflictError, match="bot changed x"):
        await two


async def test_an_edit_made_while_the_agent_was_offline_still_conflicts(hub):
    planner = HeldPlanner()
    _, run = start(hub.bot, planner, region=AREA)
    await planner.next_call()
    hub.bot.drop_connection()
    await hub.person.submit([create("c")])
    context, answer = await planner.next_call()
    answer.set_result(PAINT_A)
    assert {node["id"] for node in context.nodes} == {"a", "b", "c"}
    assert (await run).revision == 3


async def test_not_saved_yet_and_disconnected_are_told_apart(start_hub):
    server, planner, brief = await start_hub(), HeldPlanner(), replace(QUICK, seconds=3)
    async with join(server.url) as doc:
        await doc.submit(CARDS)
        _, run = start(doc, planner, budget=brief)
        _, answer = await planner.next_call()
        await server.stop()
        answer.set_result(PAINT_A)
        with pytest.raises(DisconnectedError):
            await Agent(doc, planner, budget=brief).run("Paint it")
        with pytest.raises(StorageError, match="not saved yet"):
            await run
        await start_hub(port=server.port)
        await doc.flush()
        assert doc.confirmed["a"]["payload"]["fill"] == "red"


async def test_the_notice_comes_in_the_same_frame_as_its_cause(server):
    async with join(server.url) as ana, raw(server.url, "bot", "agent") as bot:
        await ana.submit(CARDS)
        await bot.send({"type": "watch", "watchId": "v", "expectedRevision": 1, "scope": {"regions": [AREA]}})
        await bot.send({"type": "ping"})
        await bot.receive("pong")
        await ana.submit([move("a", 5)])
        frame = bot.codec.decode(await bot.socket.recv(decode=False))
    assert [message["type"] for message in frame] == ["commit", "conflict"]
