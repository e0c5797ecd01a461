"""Planted secrets go through every route, in success and in failure, with every logger at its most verbose."""

import json
import logging

import pytest

from canvasbus import Policy
from tests.gateway.board import AREA, BEN, HIDDEN, edit, with_board
from tests.gateway.model import completion, plan, response
from tests.mcp.clients import over_http
from tests.support.clients import delete, http, paint, token

KEY, VISITOR_KEY, PROMPT = "sk-planted-key-77aa", "sk-visitor-key-03be", "planted prompt 9d41"
BODY = {"documentId": "board", "expectedRevision": 1, "prompt": PROMPT, "region": AREA}
POLICIES = [Policy(), Policy(compact_payload=lambda node: {"label": node["payload"].get("label")})]


def echo(shape):
    """An endpoint that repeats the key and the prompt, as real ones do in their errors."""

    async def answer(request):
        return shape(f"{request.headers['authorization']} {PROMPT}")

    return answer


FAILURES = [
    *(echo(lambda said, status=status: response({"error": {"message": said}}, status)) for status in (400, 401, 500)),
    echo(lambda said: response({"error": said})),
    echo(lambda said: response(said.encode())),
    echo(lambda said: completion(None, refusal=said)),
    echo(lambda said: f"Sorry, I cannot do {said}"),
    echo(lambda said: plan(paint("a", label=said))[:-3]),
    echo(lambda said: plan({"type": said})),
    echo(lambda said: plan(paint("a", label=said * 400))),
]


def assert_absent(secrets, *places):
    assert all(places)
    assert [secret for secret in secrets if secret in repr(places)] == []


@pytest.mark.parametrize("policy", POLICIES)
async def test_no_secret_reaches_a_log_an_error_or_the_model(start_hub, model, caplog, tmp_path, policy):
    caplog.set_level(logging.INFO, "mcp.client")  # The test's own client, which logs what it sends.
    caplog.set_level(logging.DEBUG)
    settings = {"model_url": model.url, "model_key": KEY, "audit_log": tmp_path / "audit", "policy": policy}
    server, bearer = await with_board(await start_hub(**settings)), token("ana", "editor")
    async with http(server.url) as client:
        client.headers["authorization"] = f"Bearer {bearer}"

        async def ask(answer, headers=None, **fields):
            model.answers = [answer]
            return await client.post("/api/canvas-agent/plan", json=BODY | fields, headers=headers)

        async def conflict(request):
            await edit(server, paint("a", privateUrl=HIDDEN + "2"))
            return plan(delete("a"))

        context = await client.post("/api/docs/board/context", json={})
        assert (await ask(plan(paint("a", fill="red")))).is_success
        errors = [await ask(failure) for failure in FAILURES]
        errors += [
            await ask("", endpoint={"url": "https://m.example", "model": "m", "key": VISITOR_KEY}),
            await ask("", prompt=[PROMPT]),
            await ask("", headers={"authorization": f"Bearer {bearer}x"}),
            await client.post("/api/canvas-agent/plan", content=json.dumps(BODY)[:-1]),
            await ask(conflict),
            await client.post("/api/docs/board/replies", json={"actionId": "r", "expectedRevision": 1, "content": KEY}),
        ]
    assert all(error.is_error for error in errors)

    async with over_http(server.url, bearer) as agent:
        stale = await agent.read(region=AREA)
        await edit(server, paint("a", privateUrl=HIDDEN + "3"))
        assert (await agent.apply(stale, delete("a")))["code"] == "revision_conflict"
        assert (await agent.call("search_nodes", document="board", query="alpha"))["nodes"]
        view = await agent.read()
        assert (await agent.apply(view, paint("a", label=PROMPT * 500)))["code"] == "policy"
        await agent.apply(view, paint("a", label=PROMPT), tool="dry_run_plan")
        applied = await agent.apply(view, paint("a", fill="red"))
        await edit(server, paint("a", fill="blue", privateUrl=HIDDEN + "4"))
        assert (await agent.call("undo_plan", undo=applied["undo"]))["code"] == "undo_conflict"
        removed = await agent.apply(await agent.read(), delete("a"))
        assert "revision" in await agent.call("undo_plan", undo=removed["undo"])

    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}" and PROMPT in model.requests[0].text
    secrets = [KEY, VISITOR_KEY, bearer.rpartition(".")[2], PROMPT, HIDDEN]
    logs = caplog.text, (tmp_path / "audit").read_text(), repr(server.hub.services.settings)
    assert_absent(secrets, *logs, [error.text for error in errors])
    sent = [request.text for request in model.requests], agent.shown, context.text
    assert_absent([HIDDEN, "privateUrl", BEN.user, KEY, bearer], *sent)


async def test_a_hosts_provider_that_raises_is_reported_by_type_alone(start_hub, caplog):
    class Leaky:
        async def plan(self, prompt, context, tools):
            raise RuntimeError(f"{KEY} could not send {prompt}")

    async with http((await with_board(await start_hub(provider=Leaky()))).url) as client:
        error = await client.post("/api/canvas-agent/plan", json=BODY)
    assert error.status_code == 502 and "RuntimeError" in caplog.text
    assert_absent([KEY, PROMPT], error.text, caplog.text)
