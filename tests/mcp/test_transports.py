import asyncio
import subprocess
import sys

import httpx2
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

from canvasbus_server import Settings, create_app
from canvasbus_server.running import listen, url_of
from tests.gateway.board import AREA, document_of, edit, with_board
from tests.mcp.clients import over_http, over_stdio
from tests.support.clients import delete, http, move, paint, token
from tests.support.processes import CANVASBUS, SECRET, clean_environment, free_port

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("connect", [over_http, over_stdio])
async def test_read_conflict_reread_apply_and_undo(start_hub, connect, mode):
    board = await with_board(await start_hub())
    async with connect(board.url, mode=mode) as model:
        tools = [tool.name for tool in (await model.client.list_tools()).tools]
        assert tools == ["list_documents", "read_context", "search_nodes", "dry_run_plan", "apply_plan", "undo_plan"]
        assert (await model.call("list_documents"))["docs"] == [{"id": "board", "revision": 1}]

        first = await model.read(region=AREA)
        await edit(board, paint("a", label="Mine"))
        refused = await model.apply(first, paint("a", label="Theirs", fill="red"))
        assert refused["code"] == "revision_conflict" and '"a" was updated (payload.label)' in refused["message"]

        second = await model.read(region=AREA)
        assert {"label": "Mine"} in [node["payload"] for node in second["nodes"]]
        await edit(board, move("far", 6000))
        applied = await model.apply(second, paint("a", fill="red"))
        document = await document_of(board)
        assert applied["revision"] == 4
        assert document.nodes["a"]["payload"].items() >= {"label": "Mine", "fill": "red"}.items()

        assert await model.call("undo_plan", undo=applied["undo"]) == {"revision": 5}
        assert "fill" not in document.nodes["a"]["payload"]


async def test_each_call_may_reach_another_node(start_hub, redis):
    one, two = await with_board(await start_hub(redis=redis.url)), await start_hub(redis=redis.url)
    async with over_http(one.url) as first, over_http(two.url) as second:
        context = await first.read(ids=["a"])
        applied = await second.apply(context, delete("a"))
        assert (await first.apply(context, delete("a")))["revision"] == applied["revision"] == 2
        assert await first.call("undo_plan", undo=applied["undo"]) == {"revision": 3}


async def test_it_works_under_a_prefix_where_no_lifespan_runs(tmp_path):
    settings = Settings(secret=SECRET, port=0, data=tmp_path)
    app = await with_board(create_app(settings))
    host = uvicorn.Server(uvicorn.Config(Starlette(routes=[Mount("/canvas", app)]), log_config=None))
    with listen(settings) as listener:
        running = asyncio.create_task(host.serve([listener]))
        try:
            for connect, target in ((over_http, "a"), (over_stdio, "b")):
                async with connect(f"{url_of(listener)}/canvas") as model:
                    assert "undo" in await model.apply(await model.read(), delete(target))
        finally:
            host.should_exit = True
            await running
            await app.hub.close()


async def test_stdio_makes_its_own_token_and_outlives_a_restart(start_hub):
    board = await with_board(await start_hub())
    await board.hub.create("other")
    async with over_stdio(board.url, "--user", "helper", "--doc", "b*", secret=SECRET) as model:
        assert [doc["id"] for doc in (await model.call("list_documents"))["docs"]] == ["board"]
        context = await model.read(ids=["a"])
        await board.stop()
        assert (await model.apply(context, delete("a")))["code"] == "disconnected"
        board = await start_hub(port=board.port)
        assert (await model.apply(context, delete("a")))["revision"] == 2
    commit, _, _ = (await document_of(board)).log.entry(2)
    assert (commit["author"], commit["agent"]) == ("helper", True)


def test_stdio_says_at_once_that_the_server_is_out_of_reach():
    environment = clean_environment(url=f"http://127.0.0.1:{free_port()}", token=token())
    done = subprocess.run([*CANVASBUS, "mcp"], env=environment, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (7, "") and "cannot reach" in done.stderr


async def test_every_request_needs_a_token_a_trusted_origin_and_a_bounded_body(start_hub):
    server = await start_hub(max_body_bytes=1_000)
    async with httpx2.AsyncClient(base_url=server.url, trust_env=False) as anonymous, http(server.url) as client:
        assert (await anonymous.post("/mcp", json=PING)).status_code == 401
        assert (await client.post("/mcp", json=PING)).json()["result"] == {}
        assert (await client.post("/mcp", json=PING, headers={"origin": "https://other.example"})).status_code == 403
        assert (await client.post("/mcp", json={**PING, "id": "x" * 1_000})).status_code == 413
        assert (await client.get("/mcp")).status_code == 405


async def test_without_the_extra_the_error_names_it(start_hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    async with http((await start_hub()).url) as client:
        assert "pip install mcp" in (await client.post("/mcp", json=PING)).json()["message"]


def test_the_server_and_the_command_line_start_without_importing_the_extra():
    script = "import sys; sys.modules['mcp'] = None; import canvasbus_server.app, canvasbus_server.cli as c; c.main()"
    done = subprocess.run([sys.executable, "-c", script, "mcp"], capture_output=True, text=True)
    assert done.returncode and done.stderr.startswith("canvasbus: MCP needs an extra")
