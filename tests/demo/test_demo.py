import json
import re
import socket

import pytest

import canvasbus
from canvasbus.agent import wait_for_agent
from canvasbus_server import Settings
from canvasbus_server.demo.show import with_a_free_port
from tests.agent.support import program, reply, run_canvasbus
from tests.gateway.model import mock_model
from tests.support.clients import create, join, paint
from tests.support.processes import CANVASBUS, SECRET

STORY = re.compile(r"is planning.*RevisionConflict pushed: Ana moved.*is re-planning.*Agent +commits", re.DOTALL)
LINK = re.compile(r"(http://\S+)/d/(\S+)#token=(\S+)")


@pytest.fixture
def demo(tmp_path):
    return "demo", "--port", 0, "--think", 0, "--data", tmp_path / "data"


@pytest.fixture
def board_file(tmp_path):
    size = {"type": "text", "width": 100, "height": 60}
    cards = [{"id": f"c{i}", "text": f"Card \x1b[2J{i}", "x": i * 97 % 400, "y": i * 61, **size} for i in range(5)]
    group = {"id": "group", "type": "group", "x": -40, "y": -40, "width": 700, "height": 500}
    path = tmp_path / "My board.canvas"
    path.write_text(json.dumps({"nodes": [group, *cards], "edges": [{"id": "e", "fromNode": "c0", "toNode": "c1"}]}))
    return path


async def read_to_link(process):
    output = ""
    while not (link := LINK.search(output)):
        line = await process.stdout.readline()
        assert line, output
        output += line.decode()
    return output, canvasbus.connect(link[1], link[2], token=link[3])


async def test_the_link_opens_a_board_where_the_agent_still_has_work(demo):
    async with program(*CANVASBUS, *demo) as process:
        output, joining = await read_to_link(process)
        async with joining as you:
            await wait_for_agent(you)
            before = dict(you.nodes)
            task = await you.desk.outcome((await you.desk.assign("Tidy up"))["id"])
            assert task["detail"] == "Tidy 5 cards into a grid"
            await you.undo(task["revision"])
            assert dict(you.nodes) == before
        process.terminate()
        assert await process.wait() == 0
        assert b"Traceback" not in await process.stdout.read()
    assert STORY.search(output)


async def test_the_result_outlives_a_kill_and_the_file_is_imported_once(demo, board_file, backend):
    boards = []
    for _ in range(2):
        async with program(*CANVASBUS, *demo, board_file, **backend) as process:
            output, joining = await read_to_link(process)
            async with joining as you:
                boards.append({key: node for key, node in you.nodes.items() if not key.startswith("demo-")})
        assert STORY.search(output)
        assert "\x1b" not in output
    assert boards[0] == boards[1]
    assert len(boards[0]) == 7
    assert min(boards[0][f"c{i}"]["bounds"]["minX"] for i in range(5)) == -16


async def test_a_users_own_document_named_demo_is_left_alone(demo, start_hub):
    server = await start_hub()
    async with join(server.url, doc="demo") as own:
        await own.submit([create("mine")])
    await server.stop()
    status, output = await run_canvasbus(*demo, "--once", secret=SECRET)
    assert (status, "The board demo-2 is new" in output) == (0, True)
    async with join((await start_hub()).url, doc="demo") as own:
        assert (own.revision, list(own.nodes)) == (1, ["mine"])


async def test_a_model_can_take_the_rule_planners_place_and_its_failure_is_the_demos(demo):
    async with mock_model() as model:
        model.answers = [reply(paint("card-1", fill="red"), label="Paint it red")]
        status, output = await run_canvasbus(*demo, "--once", "--model-url", model.url)
        assert (status, "commits: Paint it red" in output) == (0, True)
        model.answers = ["I would rather not."]
        status, output = await run_canvasbus(*demo, "--once", "--model-url", model.url)
        assert (status, "the agent committed nothing" in output) == (1, True)


async def test_a_file_that_is_no_board_is_refused_by_name(demo, board_file):
    board_file.write_text("[1, 2")
    status, output = await run_canvasbus(*demo, "--once", board_file)
    assert (status, output.startswith("canvasbus: the file is")) == (5, True)


def test_only_the_default_port_gives_way_when_it_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert with_a_free_port(Settings.model_construct(set(), port=port)).port == 0
        assert with_a_free_port(Settings(port=port)).port == port
