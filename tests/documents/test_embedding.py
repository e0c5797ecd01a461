"""The embedding example, run as its docstrings say."""

import asyncio
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.clients import create, dial, join, paint, submit
from tests.support.processes import SECRET, Process, clean_environment, free_port

EXAMPLE = Path(__file__).parents[2] / "examples" / "embedding"


@pytest.fixture(params=["starlette_host", "fastapi_host"])
def url(request, tmp_path):
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", f"{request.param}:app", "--app-dir", EXAMPLE, "--port", str(port)]
    with Process(command, port, tmp_path, clean_environment(secret=SECRET)):
        yield f"http://127.0.0.1:{port}"


async def test_the_hosts_login_rules_and_code_all_reach_the_canvas(url):
    async with httpx2.AsyncClient(base_url=url, trust_env=False, follow_redirects=True, timeout=30) as browser:
        assert (await browser.get("/canvas/api/docs/planning")).status_code == 401
        assert (await browser.get("/canvas/openapi.json")).json()["servers"] == [{"url": "/canvas"}]
        page = await browser.get("/login/member")
        assert (page.status_code, page.url.path) == (200, "/canvas/d/planning")
        cookie = {"cookie": f"session={browser.cookies['session']}"}
        async with (
            dial(f"{url}/canvas", "planning", additional_headers=cookie) as member,
            join(f"{url}/canvas", "script", doc="planning") as script,
        ):
            await member.send({"type": "hello"})
            assert (await member.receive("welcome"))["you"]["user"] == "member"
            assert (await browser.post("/tickets", params={"title": "From the host"})).json() == {"revision": 1}
            assert (await member.ask(submit("1", create("a"))))["revision"] == 2
            assert (await member.ask(submit("2", paint("a", approved=True))))["error"]["code"] == "forbidden"
            assert (await member.ask(submit("3", paint("a", label="x" * 281))))["error"]["code"] == "policy"

            await browser.get("/login/manager")
            approval = await browser.post("/canvas/api/docs/planning/commits", json=submit("4", paint("a", approved=1)))
            await script.wait_for_revision(approval.json()["revision"])
            assert [node["payload"] for node in script.nodes.values()] == [{"label": "From the host"}, {"approved": 1}]

        await browser.get("/login/guest")
        assert (await browser.post("/tickets")).status_code == 403
        while len(activity := (await browser.get("/activity")).json()) < 3:
            await asyncio.sleep(0.05)
        assert activity[-1] == "manager made revision 3 of planning"
