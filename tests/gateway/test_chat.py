import gzip
import json
from dataclasses import replace

import pytest

from canvasbus import CommandBus, InvalidError, ProviderError
from canvasbus.agent import Tools, build_agent_context, parse_remote_agent_plan
from canvasbus.agent.chat import ChatPlanner
from canvasbus.agent.chat_client import MAX_RESPONSE_BYTES, completions_url
from tests.gateway.model import SILENCE, completion, plan, response
from tests.support.clients import create, delete, submit, until
from tests.support.processes import free_port

BUS = CommandBus()
BUS.submit(submit("s", create("a", payload={"label": "Alpha"})))
CONTEXT = build_agent_context(BUS.nodes, 1, selected_ids=["a"])
PLAN = plan(delete("a"))


async def ask(url, context=CONTEXT, **options):
    return await ChatPlanner(url, "small", **options).plan("Remove it", context, Tools())


def tool_calls(*arguments):
    calls = [{"type": "function", "function": {"name": "apply_plan", "arguments": each}} for each in arguments]
    return completion(None, "tool_calls", tool_calls=calls)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("https://m.example", "https://m.example/v1/chat/completions"),
        (" http://m.example:81/ \n", "http://m.example:81/v1/chat/completions"),
        ("https://m.example/v1", "https://m.example/v1/chat/completions"),
        ("https://m.example/v1beta/openai/", "https://m.example/v1beta/openai/chat/completions"),
        ("https://m.example/chat/completions", "https://m.example/chat/completions"),
        ("https://m.example/v1/chat/completions/#top", "https://m.example/v1/chat/completions"),
        ("https://m.example/a%2Fb?api-version=1", "https://m.example/a%2Fb/chat/completions?api-version=1"),
    ],
)
def test_urls_are_completed(given, expected):
    assert str(completions_url(given)) == expected


@pytest.mark.parametrize(
    "url",
    [
        *("m.example/s3cret", "ftp://s3cret", "http://", "http://m.example:99999", "http://m.example:s3cret"),
        *("https://me:s3cret@m.example", "https://m.example?key=s3cret", "https://m.example?s3cret"),
    ],
)
def test_a_bad_url_is_refused_and_not_quoted(url):
    with pytest.raises(InvalidError, match=r"^url") as caught:
        completions_url(url)
    assert "s3cret" not in str(caught.value)


async def test_the_request_holds_the_prompt_the_canvas_the_feedback_and_the_options(model):
    model.answers = [PLAN]
    context = replace(CONTEXT, feedback="It moved.")
    assert await ask(model.url, context, key=" sk-1\n", options={"temperature": 0}) == PLAN
    (request,) = model.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer sk-1")
    system, user = (message["content"] for message in request.body.pop("messages"))
    assert Tools().description in system
    assert all(part in user for part in ("Remove it", '"label":"Alpha"', '"selectedIds":["a"]', "It moved."))
    assert request.body == {"model": "small", "temperature": 0, "response_format": Tools().response_format()}


async def test_auto_finds_and_remembers_the_format_that_an_endpoint_takes(model):
    model.answers = [response({}, 400), response({}, 422), PLAN]
    planner = ChatPlanner(model.url)
    assert [await planner.plan("Go", CONTEXT, Tools()) for _ in range(2)] == [PLAN, PLAN]
    asked = [request.body.get("response_format", {}).get("type") for request in model.requests]
    assert asked == ["json_schema", "json_object", None, None]


async def test_a_request_refused_in_every_format_does_not_lower_the_next(model):
    model.answers = [*[response({}, 400)] * 3, PLAN]
    planner = ChatPlanner(model.url)
    with pytest.raises(ProviderError, match="400"):
        await planner.plan("Too long", CONTEXT, Tools())
    await planner.plan("Go", CONTEXT, Tools())
    assert model.requests[-1].body["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize(
    "answer",
    [
        tool_calls(PLAN),
        tool_calls(json.loads(PLAN)),
        tool_calls(PLAN, PLAN),
        completion(PLAN, tool_calls=[], refusal=None, reasoning_content=plan(delete("draft"))),
        completion([{"type": "thinking", "thinking": plan(delete("draft"))}, {"type": "text", "text": PLAN}]),
    ],
)
async def test_every_shape_of_message_gives_the_plan(model, answer):
    model.answers = [answer]
    text = await ask(model.url, reply_format="tools")
    assert parse_remote_agent_plan(text, BUS.nodes).commands == [delete("a")]
    assert model.requests[0].body["tools"] == Tools().openai()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (completion(PLAN, "length"), "cut_short"),
        (completion(None, refusal="No."), "refusal"),
        (completion("", "content_filter"), "refusal"),
        (completion(None), "empty"),
        (tool_calls(PLAN, plan(create("n"))), "two_plans"),
    ],
)
async def test_a_useless_reply_has_a_named_cause(model, answer, cause):
    model.answers = [answer]
    with pytest.raises(InvalidError) as caught:
        parse_remote_agent_plan(await ask(model.url), BUS.nodes)
    assert caught.value.details["cause"] == cause


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (response({}, 401), "did not accept the key"),
        (response({}, 500), "answered 500"),
        (response({}, 307, location="/elsewhere"), "redirects are not followed"),
        (response(b"<html>"), "chat completion"),
        (response({"choices": []}), "chat completion"),
        (response({"choices": [{"message": "text"}]}), "chat completion"),
        (completion(7), "chat completion"),
        (response(b"not gzip", content_encoding="gzip"), "DecodingError"),
        (response(gzip.compress(b" " * 20 * MAX_RESPONSE_BYTES), content_encoding="gzip"), "over the limit"),
    ],
)
async def test_an_endpoints_failure_is_a_provider_error_after_one_request(model, answer, message):
    model.answers = [answer]
    with pytest.raises(ProviderError, match=message):
        await ask(model.url)
    assert len(model.requests) == 1


async def test_the_cap_on_a_response_is_exact(model):
    body = completion(PLAN)[2]
    model.answers = [response(body.ljust(MAX_RESPONSE_BYTES + extra)) for extra in (0, 1)]
    assert await ask(model.url) == PLAN
    with pytest.raises(ProviderError, match="over the limit"):
        await ask(model.url)


async def test_an_endpoint_that_is_down_or_silent(model):
    with pytest.raises(ProviderError, match="ConnectError"):
        await ask(f"http://127.0.0.1:{free_port()}")
    model.answers = [SILENCE]
    with pytest.raises(ProviderError, match=r"no answer in 0\.3 s") as caught:
        await ask(model.url, timeout=0.3)
    assert caught.value.status == 504
    await until(lambda: model.hang_ups == len(model.requests))
