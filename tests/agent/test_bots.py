"""`canvasbus agent` and the examples, as real processes."""

import sys
from pathlib import Path

import pytest

from canvasbus.agent import Agent, wait_for_agent
from canvasbus_server.testing import ScriptedPlanner, sandbox
from tests.agent.support import AREA, CARDS, NODES, QUICK, program, reply, run_canvasbus
from tests.gateway.model import SILENCE, mock_model, response
from tests.support.clients import join, paint, until
from tests.support.processes import CANVASBUS, SECRET

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
async def hub():
    async with sandbox(NODES) as hub:
        yield hub


async def ask(person, prompt, **area):
    await wait_for_agent(person, timeout=90)
    return (await person.desk.assign(prompt, **area))["id"]


async def test_the_rule_bot_example(hub):
    async with program(sys.executable, EXAMPLES / "rule_bot.py", hub.url, hub.doc, token=hub.token("rules", "agent")):
        task = await hub.person.desk.outcome(await ask(hub.person, "Align", selected=["a", "far"]))
    assert (task["status"], task["revision"]) == ("done", 2)
    assert [hub.person.nodes[key]["bounds"]["minX"] for key in ("a", "b", "far")] == [0, 50, 0]


async def test_the_chat_bot_example_hangs_up_on_a_doomed_call_and_proposes(hub):
    person, token = hub.person, hub.token("chat", "agent")
    async with (
        mock_model() as model,
        program(sys.executable, EXAMPLES / "chat_bot.py", hub.url, hub.doc, model.url, "small", token=token),
    ):
        model.answers = [SILENCE, f"Sure:\n```json\n{reply(paint('a', fill='red'))}\n```"]
        task = await ask(person, "Make it red", region=AREA)
        await until(lambda: model.requests)
        await person.update("a", payload={"label": "Renamed", "salary": 123456})
        await until(lambda: person.desk.proposals and model.hang_ups)
        await person.desk.accept(*person.desk.proposals)
        assert (await person.desk.outcome(task))["revision"] == 3
    assert "Renamed" in model.requests[1].text
    assert not any(secret in model.requests[1].text for secret in ("salary", "123456", "person"))


async def test_the_command_serves_a_users_planner_with_a_token_from_the_local_secret(start_hub):
    server = await start_hub()
    command = (*CANVASBUS, "agent", "board", "--planner", "rule_bot:align_left", "--url", server.url)
    async with join(server.url) as ana:
        await ana.submit(CARDS)
        async with program(*command, cwd=EXAMPLES, secret=SECRET) as bot:
            task = await ana.desk.outcome(await ask(ana, "Align", selected=["a", "b"]))
            while b"from ana: done. Align left" not in (line := await bot.stdout.readline()):
                assert line
            bot.terminate()
            assert await bot.wait() == 0
    assert task["revision"] == 2


async def test_the_command_runs_one_prompt_on_a_model_and_its_status_says_how_it_went(hub):
    async with mock_model() as model:
        arguments = ("agent", hub.doc, "--model-url", model.url, "--prompt", "Make it red", "--select", "a")
        settings = {"url": hub.url, "token": hub.token("chat", "agent"), "model_key": "sk-planted"}
        model.answers = [reply(paint("a", fill="red"), label="Red\x1b[2J"), response({"error": "sk-planted?"}, 401)]
        assert await run_canvasbus(*arguments, **settings) == (0, "revision 2: Red\\x1b[2J\n")
        status, output = await run_canvasbus(*arguments, **settings)
    assert model.requests[0].headers["authorization"] == "Bearer sk-planted"
    assert status == 7
    assert "sk-planted" not in output


@pytest.mark.parametrize(
    ("options", "message"),
    [((), "give --planner"), (("--planner", "nowhere:x"), "nowhere"), (("--planner", "math:pi"), "not a function")],
)
async def test_a_mistake_in_the_command_is_named(options, message):
    status, output = await run_canvasbus("agent", "board", *options)
    assert status == 2
    assert message in output


async def test_the_kit_ignores_the_environment_and_can_disturb_an_empty_area(monkeypatch):
    monkeypatch.setenv("CANVASBUS_REDIS", "not-a-url")
    planner = ScriptedPlanner(None, None)
    async with sandbox() as hub:
        await Agent(hub.bot, hub.disturbing(planner), budget=QUICK).run("Look", region=AREA)
    assert [len(call.context.nodes) for call in planner.calls] == [0, 1]
