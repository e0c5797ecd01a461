import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from canvasbus import Gates, InvalidError, Policy, box
from canvasbus.core.log import Position
from canvasbus_server.api.mcp.handles import Handle, Signer
from tests.gateway.board import AREA, HIDDEN, document_of, edit, with_board
from tests.mcp.clients import over_http
from tests.support.clients import create, delete, move, paint, token

HANDLE = Handle("board", Position("history", 7, 123), [["a"], [0, 0, 1.5, 2], 100])


@pytest.fixture
async def board(start_hub):
    return await with_board(await start_hub())


def ids(result):
    return [node["id"] for node in result["nodes"]]


@given(st.data())
def test_an_altered_handle_is_refused_or_means_the_same(data):
    signer = Signer("secret", "ana")
    text = signer.sign("view", HANDLE)
    at = data.draw(st.integers(0, len(text)))
    altered = text[:at] + data.draw(st.text(max_size=2)) + text[at + data.draw(st.integers(0, 2)) :]
    try:
        assert signer.verify("view", altered) == HANDLE
    except InvalidError:
        assert altered != text


def test_a_handle_is_for_one_server_one_user_and_one_purpose():
    text = Signer("secret", "ana").sign("view", HANDLE)
    for secret, user, purpose in [("other", "ana", "view"), ("secret", "ben", "view"), ("secret", "ana", "undo")]:
        with pytest.raises(InvalidError):
            Signer(secret, user).verify(purpose, text)


async def test_schemas_follow_the_policy_and_hold_no_references(start_hub):
    server = await start_hub(policy=Policy(agent=Gates(max_commands=3)))
    async with over_http(server.url) as model:
        schemas = {tool.name: tool.input_schema for tool in (await model.client.list_tools()).tools}
    for schema in schemas.values():
        Draft202012Validator.check_schema(schema)
        assert not any(word in json.dumps(schema) for word in ("$ref", "oneOf", '"ge"', '"le"'))
    assert schemas["apply_plan"]["properties"]["commands"]["maxItems"] == 3
    Draft202012Validator(schemas["read_context"]).validate({"document": "board", "region": AREA, "limit": 5})


async def test_the_model_cannot_choose_the_revision_or_the_scope(board):
    async with over_http(board.url) as model:
        context = await model.read(ids=["a"], region=None)
        await edit(board, move("a", 20))
        for name, value in {"expectedRevision": 2, "scope": {}, "actionId": "x", "document": "other"}.items():
            refused = await model.apply(context, delete("a"), **{name: value})
            assert refused["code"] == "invalid" and refused["message"].startswith(name)
        assert (await model.apply({"view": context["view"][::-1]}, delete("a")))["code"] == "invalid"
        assert (await model.apply(context, delete("a")))["code"] == "revision_conflict"
    assert (await document_of(board)).revision == 2


async def test_a_plan_may_change_only_what_its_view_showed(board):
    async with over_http(board.url) as model:
        for request in ({"ids": ["b"]}, {"region": box(25, 0, 20, 20)}, {"region": box(0, 0, 110, 30), "limit": 1}):
            refused = await model.apply(await model.read(**request), delete("a"))
            assert refused["code"] == "policy" and "did not show" in refused["message"]
        context = await model.read(region=AREA)
        await edit(board, move("a", 900))
        assert (await model.apply(context, delete("a")))["code"] == "revision_conflict"
        assert "undo" in await model.apply(await model.read(ids=["b"]), create("n", 300), paint("n", fill="red"))


async def test_a_view_of_the_whole_canvas_is_strict(board):
    async with over_http(board.url) as model:
        context = await model.read(limit=2)
        assert (ids(context), context["truncated"], context["totalNodeCount"]) == (["a", "b"], True, 4)
        await edit(board, move("far", 6000))
        assert (await model.apply(context, delete("a")))["code"] == "revision_conflict"


async def test_a_dry_run_changes_nothing_and_a_repeated_call_commits_once(board):
    commands = move("a", 900), delete("b"), create("n", 70)
    async with over_http(board.url) as model:
        context = await model.read(region=AREA)
        would = await model.apply(context, *commands, tool="dry_run_plan")
        assert would == {"wouldCreate": ["n"], "wouldUpdate": ["a"], "wouldDelete": ["b"]}
        assert (await model.apply(context, move("a", 2e7), tool="dry_run_plan"))["code"] == "policy"
        first, again = [await model.apply(context, *commands) for _ in range(2)]
        assert first["revision"] == again["revision"] == 2 and "note" in again and "note" not in first
    assert (await document_of(board)).revision == 2


async def test_undo_leaves_a_persons_later_work_alone(board):
    async with over_http(board.url) as model:
        applied = await model.apply(await model.read(region=AREA), paint("a", fill="red"), paint("b", fill="red"))
        await edit(board, paint("a", fill="blue"))
        refused = await model.call("undo_plan", undo=applied["undo"])
        assert refused["code"] == "undo_conflict" and '["a"]' in refused["message"]
        assert await model.call("undo_plan", undo=applied["undo"], partial=True) == {"revision": 4}
    assert [(await document_of(board)).nodes[name]["payload"].get("fill") for name in "ab"] == ["blue", None]


async def test_handles_from_before_a_restore_are_conflicts(start_hub, tmp_path):
    await (await with_board(await start_hub())).stop()
    shutil.copytree(tmp_path / "data", tmp_path / "backup")
    board, restored = await start_hub(), await start_hub(data=tmp_path / "backup")
    async with over_http(board.url) as before, over_http(restored.url) as after:
        applied = await before.apply(await before.read(), paint("a", label="Lost"))
        context = await before.read(ids=["a"])
        await edit(restored, paint("a", label="A person's"))
        assert (await after.apply(context, delete("a")))["code"] == "revision_conflict"
        assert (await after.call("undo_plan", undo=applied["undo"]))["code"] == "revision_conflict"


@pytest.mark.parametrize(
    ("role", "claims", "tools"),
    [("viewer", {}, 3), ("agent", {"propose_only": True}, 3), ("editor", {"own_nodes_only": True}, 6)],
)
async def test_a_model_has_no_more_rights_than_its_token(board, role, claims, tools):
    await board.hub.create("other")
    async with over_http(board.url, token("ana", role, ["board"], **claims)) as model:
        assert len((await model.client.list_tools()).tools) == tools
        assert (await model.apply(await model.read(), delete("a")))["code"] == "forbidden"
        assert (await model.call("read_context", document="other"))["code"] == "forbidden"
        assert (await model.call("search_nodes", document="other", query=""))["code"] == "forbidden"


async def test_an_admins_model_is_still_an_agent(board):
    async with over_http(board.url, token("ana", "admin")) as model:
        context = await model.read()
        assert (await model.apply(context, delete("locked")))["code"] == "forbidden"
        assert (await model.apply(context, paint("a", label="x" * 9_000)))["code"] == "policy"
        assert (await model.call("drop_everything"))["code"] == "not_found"


async def test_search_matches_every_word_of_what_is_shown_and_nothing_else(board):
    await edit(board, create("street", payload={"label": {"lines": ['Die "Straße"', 42]}}))
    async with over_http(board.url) as model:
        for query, expected in {
            "PLAN": ["a", "b"],
            " plan  alph": ["a"],
            'strasse" 42': ["street"],
            "card lock": ["locked"],
            ".*": [],
            HIDDEN[:8]: [],
            "privateUrl": [],
            "ben": [],
        }.items():
            assert ids(await model.call("search_nodes", document="board", query=query)) == expected, query


async def test_search_pages_through_matches_of_any_size(board):
    sizes = [70_000, 10, 40_000, 40_000, 70_000, 70_000, 70_000, 10, 10, 10, 10]
    await edit(board, *(create(f"n{n}", payload={"label": "match".ljust(size)}) for n, size in enumerate(sizes)))
    found, page = [], {"next": 0}
    async with over_http(board.url) as model:
        while "next" in page:
            page = await model.call("search_nodes", document="board", query="match", limit=3, skip=page["next"])
            found += ids(page)
    assert found == [f"n{n}" for n, size in enumerate(sizes) if size < 65_536]
