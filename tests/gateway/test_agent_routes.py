"""The `context`, `replies` and tool definition routes."""

import gc
import json
import random
import weakref

import pytest

from canvasbus import Gates, Policy, box
from canvasbus.agent import build_agent_context
from tests.gateway.board import AREA, HIDDEN, document_of, edit, post, refusal, reply, with_board
from tests.gateway.model import plan
from tests.support.clients import create, delete, http, move, paint


@pytest.fixture
async def board(start_hub):
    return await with_board(await start_hub())


async def context(server, **body):
    return await post(server, "/api/docs/board/context", body, role="viewer")


def ids(response):
    return [node["id"] for node in response.json()["nodes"]]


async def test_a_context_is_ordered_bounded_and_compact(board):
    full = await context(board, selectedIds=["far", "gone"], visibleIds=["b", "far"], recentIds=["locked"])
    assert ids(full) == ["far", "b", "locked", "a"]
    assert full.json().keys() == {"revision", "nodes", "totalNodeCount", "truncated", "scope"}
    assert HIDDEN not in full.text and "ben" not in full.text

    cut = (await context(board, maximumNodes=3)).json()
    assert (len(cut["nodes"]), cut["truncated"], cut["totalNodeCount"], cut["revision"]) == (3, True, 4, 1)
    assert ids(await context(board, maximumBytes=200)) == ["a"]
    assert sorted(ids(await context(board, region=AREA, areaOnly=True))) == ["a", "b", "locked"]


@pytest.mark.parametrize(
    "body", [{"maximumNodes": 0}, {"maximumNodes": True}, {"region": box(0, 0, -1, 1)}, {"selected": []}]
)
async def test_a_bad_request_for_context_names_its_field(board, body):
    response = await context(board, **body)
    assert (*refusal(response), response.json()["path"]) == (422, "invalid", *body)


async def test_the_largest_request_gives_a_scope_that_can_be_submitted(board):
    await edit(board, *(create(f"n{n}", 9000) for n in range(3_000)))
    absent = {field: [f"{field}{n}" for n in range(2_500)] for field in ("selectedIds", "visibleIds", "recentIds")}
    scope = (await context(board, maximumNodes=2_500, **absent)).json()["scope"]
    assert (await reply(board, plan(delete("a")), expectedRevision=2, scope=scope)).is_success


async def test_region_look_ups_follow_edits_made_on_any_node(start_hub, redis):
    writer, reader = await with_board(await start_hub(redis=redis.url)), await start_hub(redis=redis.url)
    chance, sizes = random.Random(3), set()
    for step in range(30):
        nodes, place = (await document_of(writer)).nodes, (chance.randrange(200), chance.randrange(200))
        target = chance.choice(sorted(nodes))
        await edit(writer, create(f"n{step}", *place[::-1]), chance.choice([move(target, *place), delete(target)]))
        expected = build_agent_context(nodes, step + 2, region=AREA, area_only=True).to_wire()
        assert (await context(reader, region=AREA, areaOnly=True)).json() == expected
        sizes.add(len(expected["nodes"]))
    assert len(sizes) > 1


async def test_the_index_does_not_keep_an_unloaded_document_alive(board):
    await context(board, region=AREA)
    room = weakref.ref(await board.hub.read("board"))
    await board.hub.unload(room())
    assert len(ids(await context(board, region=AREA, areaOnly=True))) == 3
    gc.collect()
    assert room() is None


async def test_an_untidy_reply_commits_once_however_late_it_is_resent(server):
    await with_board(server)
    text = f"<think>{plan(delete('b'))}</think>Here {{it}} is:\n```json\n{plan(delete('a'))}\n```"
    first = (await reply(server, text)).json()
    assert (first["revision"], first["agent"], first["commands"]) == (2, True, [delete("a")])
    await edit(server, move("b", 1))
    assert (await reply(server, text)).json() == first
    assert (await reply(server, json.loads(plan(delete("a"))))).json() == first
    assert refusal(await reply(server, plan(delete("b")))) == (409, "action_id_conflict")
    assert (await document_of(server)).revision == 3


async def test_a_stale_plan_is_a_conflict_even_if_it_no_longer_fits(board):
    scope = (await context(board, region=AREA, areaOnly=True)).json()["scope"]
    await edit(board, move("far", 6000))
    assert refusal(await reply(board, plan(paint("a", fill="red")))) == (409, "revision_conflict")
    assert (await reply(board, plan(paint("a", fill="red")), scope=scope)).is_success

    await edit(board, delete("b"), create("new", 7000))
    for command in (paint("b", fill="red"), create("new"), delete("new")):
        for bound in ({}, {"scope": {"nodes": []}}):
            stale = await reply(board, plan(command), actionId="r2", expectedRevision=3, **bound)
            assert refusal(stale) == (409, "revision_conflict")


@pytest.mark.parametrize("role", ["agent", "editor", "admin"])
async def test_a_models_text_meets_the_agent_gates_whoever_sends_it(board, role):
    cases = [
        (plan(*[move("a", 1)] * 33), "policy"),
        (plan(move("a", 10_000_000)), "policy"),
        (plan(paint("b", x="x" * 5000), paint("b", y="y" * 5000)), "policy"),
        (plan(delete("a")).ljust(32 * 1024 + 1), "policy"),
        (plan(delete("a"), delete("gone")), "invalid"),
        (plan(delete("a"), expectedRevision=1), "invalid"),
        (plan(delete("a"))[:-2], "invalid"),
        (plan(create("n", protected=True)), "invalid"),
        (None, "invalid"),
        (plan(delete("a"), move("locked", 1)), "forbidden"),
    ]
    assert [(await reply(board, content, role)).json()["code"] for content, _ in cases] == [code for _, code in cases]
    assert (await document_of(board)).revision == 1
    assert (await reply(board, plan(*[move("a", 9_999_990)] * 32).ljust(32 * 1024), role)).is_success


async def test_a_models_text_has_no_more_rights_than_its_sender(start_hub):
    async def authorize(principal, doc, changes):
        return principal.role != "admin"

    board = await with_board(await start_hub(authorize=authorize))
    for role, claims in [
        ("viewer", {}),
        ("admin", {}),
        ("agent", {"propose_only": True}),
        ("editor", {"propose_only": True}),
        ("editor", {"own_nodes_only": True}),
        ("editor", {"docs": ["other"]}),
    ]:
        assert refusal(await reply(board, plan(delete("a")), role, claims)) == (403, "forbidden")
    commit = (await reply(board, plan(delete("a")), "editor")).json()
    assert (commit["revision"], commit["author"], commit["requestedBy"], commit["agent"]) == (2, "ana", "ana", True)


async def test_tools_and_compaction_follow_the_policy_in_force(start_hub):
    policy = Policy(agent=Gates(max_commands=3), allowed_kinds={"card"}, payload_keys=["privateUrl"])
    board = await with_board(await start_hub(policy=policy))
    assert (await context(board)).json()["nodes"][0]["payload"] == {"privateUrl": HIDDEN}
    async with http(board.url, role="viewer") as client:
        tools = (await client.get("/api/agent-tools")).json()
        strict = (await client.get("/api/agent-tools?strict=true")).json()
    assert tools["schema"]["properties"]["commands"]["maxItems"] == 3 and "Kinds: card" in tools["description"]
    assert tools["openai"][0]["function"]["parameters"] == tools["anthropic"][0]["input_schema"] == tools["schema"]
    assert strict["openai"][0]["function"]["strict"] is True
