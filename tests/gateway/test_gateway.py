import asyncio
import json

import pytest
from pydantic import ValidationError

from canvasbus import InvalidError, Policy
from canvasbus_server import Settings
from tests.gateway.board import AREA, ask, document_of, edit, refusal, reply, with_board
from tests.gateway.model import SILENCE, completion, plan, response
from tests.support.clients import create, delete, http, move, paint, until

PLAN = plan(paint("a", fill="red"))


@pytest.fixture
def start_gateway(start_hub, model):
    async def start(**settings):
        model.answers = [PLAN]
        return await with_board(await start_hub(model_url=model.url, model="small", **settings))

    return start


@pytest.fixture
async def gateway(start_gateway):
    return await start_gateway()


async def status(server):
    async with http(server.url, role="viewer") as client:
        return (await client.get("/api/canvas-agent")).json()


async def test_it_is_off_until_a_provider_is_configured(start_hub):
    server = await with_board(await start_hub())
    assert await status(server) == {"enabled": False, "visitorEndpoints": False, "visitorDomains": []}
    assert refusal(await ask(server)) == (404, "not_found")


async def test_a_plan_is_returned_clean_and_commits_only_when_it_is_sent_back(start_gateway, model, backend, tmp_path):
    gateway = await start_gateway(audit_log=tmp_path / "audit", **backend)
    model.answers = [f"Sure!\n```json\n{PLAN}\n```"]
    assert (await status(gateway))["enabled"]
    answer = (await ask(gateway, region=AREA, selectedIds=["a"])).json()
    assert json.loads(answer["content"]) == json.loads(PLAN)
    assert "Beta plan" in model.requests[0].text and "Far away" not in model.requests[0].text
    assert (await document_of(gateway)).revision == 1
    record = json.loads((tmp_path / "audit").read_text().splitlines()[-1])
    assert record.items() >= {"event": "plan", "doc": "board", "user": "ana", "outcome": "planned"}.items()

    await edit(gateway, move("far", 6000))
    assert (await reply(gateway, role="editor", **answer)).json()["revision"] == 3


async def test_a_request_that_cannot_succeed_costs_no_model_call(gateway, model):
    async with http(gateway.url) as client:
        anonymous = await client.post("/api/canvas-agent/plan", json={}, headers={"authorization": ""})
    assert refusal(anonymous) == (401, "unauthenticated")
    for options, expected in [
        ({"role": "viewer"}, (403, "forbidden")),
        ({"claims": {"docs": ["other"]}}, (403, "forbidden")),
        ({"documentId": "absent"}, (404, "not_found")),
        ({"prompt": " \n"}, (422, "invalid")),
        ({"nodes": []}, (422, "invalid")),
        ({"expectedRevision": 0}, (409, "revision_conflict")),
        ({"expectedRevision": 2, "region": AREA}, (409, "revision_conflict")),
        ({"visibleIds": ["x" * 200] * 1_400}, (413, "too_large")),
        ({"endpoint": {"url": model.url, "model": "m"}}, (403, "forbidden")),
    ]:
        assert refusal(await ask(gateway, **options)) == expected, options
    assert model.requests == []


async def test_a_caller_may_lag_as_long_as_its_area_is_unchanged(gateway):
    await edit(gateway, move("far", 6000))
    (await document_of(gateway)).log.trim(0)
    assert (await ask(gateway, region=AREA)).json()["expectedRevision"] == 2
    assert refusal(await ask(gateway)) == (409, "revision_conflict")
    assert "scope" not in (await ask(gateway, expectedRevision=2)).json()
    await edit(gateway, delete("b"))
    for area in ({"region": AREA}, {"selectedIds": ["b"]}, {"visibleIds": ["a", "b"]}):
        assert refusal(await ask(gateway, **area)) == (409, "revision_conflict")


@pytest.mark.parametrize(("command", "code"), [(move("far", 6000), 200), (delete("a"), 409), (create("n", 80), 409)])
async def test_edits_while_the_model_thinks(gateway, model, command, code):
    async def think(request):
        await edit(gateway, command)
        return PLAN

    model.answers = [think]
    assert (await ask(gateway, region=AREA)).status_code == code


async def test_a_document_made_anew_while_the_model_thinks_is_a_conflict(gateway, model):
    async def think(request):
        await gateway.hub.delete("board")
        await with_board(gateway)
        return PLAN

    model.answers = [think]
    assert refusal(await ask(gateway)) == (409, "revision_conflict")


async def test_a_plan_is_held_to_the_gates_the_hosts_rules_and_the_callers_rights(start_gateway, model):
    async def authorize(principal, doc, changes):
        return all(change.after for change in changes)

    policy = Policy(validate_node=lambda node: node["payload"].get("fill") != "black")
    gateway = await start_gateway(authorize=authorize, policy=policy)
    for answer, expected in [
        ("I cannot help with that.", (422, "invalid")),
        (completion(PLAN, "length"), (422, "invalid")),
        (plan(paint("a", fill="red"), scope={}), (422, "invalid")),
        (PLAN.ljust(32 * 1024 + 1), (422, "policy")),
        (plan(move("a", 2e7)), (422, "policy")),
        (plan(paint("a", fill="black")), (422, "policy")),
        (plan(move("locked", 1)), (403, "forbidden")),
        (plan(delete("a")), (403, "forbidden")),
        (response({}, 500), (502, "provider")),
    ]:
        model.answers = [answer]
        assert refusal(await ask(gateway, role="admin")) == expected, answer
    model.answers = [PLAN]
    assert refusal(await ask(gateway, claims={"own_nodes_only": True})) == (403, "forbidden")
    assert (await ask(gateway, role="agent", claims={"propose_only": True})).is_success
    assert (await document_of(gateway)).revision == 1


async def test_the_deadline_holds_for_a_hosts_provider_too(start_hub):
    class Slow:
        async def plan(self, prompt, context, tools):
            await asyncio.Event().wait()

    assert Settings().model_timeout == 20
    gateway = await with_board(await start_hub(provider=Slow(), model_timeout=0.05, gateway_concurrency=1))
    assert [refusal(await ask(gateway)) for _ in range(2)] == [(504, "provider")] * 2


async def test_a_users_limits_hold_across_nodes_and_hanging_up_frees_a_slot(start_hub, model, redis):
    settings = {"redis": redis.url, "model_url": model.url, "gateway_concurrency": 1, "gateway_requests_per_minute": 2}
    one, two = await with_board(await start_hub(**settings)), await start_hub(**settings)
    model.answers = [SILENCE, PLAN]
    waiting = asyncio.create_task(ask(one))
    await until(lambda: model.requests)
    assert "at once" in (await ask(two)).json()["message"]
    assert (await ask(two, user="cy")).is_success

    waiting.cancel()
    await until(lambda: model.hang_ups)
    while "at once" in (second := await ask(two)).text:
        await asyncio.sleep(0.01)
    assert second.is_success
    third = await ask(one)
    assert refusal(third) == (429, "rate_limited") and 0 < int(third.headers["retry-after"]) <= 60


async def test_bad_settings_are_named_at_the_start(start_hub):
    with pytest.raises(InvalidError, match="CANVASBUS_MODEL_URL"):
        await start_hub(model_url="localhost:8080")
    with pytest.raises(InvalidError, match="CANVASBUS_MODEL_KEY"):
        await start_hub(model_url="http://localhost:8080", model_key="Bearer sk-1")
    for domains in ("*", "https://api.example.com", "*example.com", "10.0.0.1"):
        with pytest.raises(ValidationError, match="visitor_domains"):
            Settings(visitor_domains=domains)
