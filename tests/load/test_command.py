"""`canvasbus load` as a user runs it."""

import json
import resource
import signal
import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.support.clients import token
from tests.support.processes import CANVASBUS, clean_environment, free_port

EXAMPLE = Path(__file__).parents[2] / "examples" / "load_scenario.py"
BRIEFLY = ("--clients", "4", "--seconds", "0.5", "--warmup", "0")
SCRIPT = """
from canvasbus import box
from canvasbus.load import scenario

@scenario(rate=10)
async def script(client):
    doc = await client.connect()
    {before}
    async for second in client.ticks():
        {tick}
"""


@pytest.fixture
def load(tmp_path):
    def run(*arguments, settings=None, **options):
        command, env = [*CANVASBUS, "load", *map(str, arguments)], clean_environment(**settings or {})
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=env, **options)

    return run


@pytest.fixture
def script(tmp_path):
    def write(before="pass", tick="pass"):
        (tmp_path / "mine.py").write_text(SCRIPT.format(before=before, tick=tick))
        return tmp_path / "mine.py"

    return write


def assert_one_line(done, status, words):
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.count("\n") == 1
    assert words in done.stderr


def test_it_starts_a_server_of_its_own_and_prints_json_alone(load, tmp_path):
    users = {"data": tmp_path / "theirs", "redis": "redis://127.0.0.1:1", "audit_log": tmp_path / "audit"}
    done = load("crowd", "--clients", 10, "--seconds", 1, "--json", settings=users)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["ok"] and result["history"]["ok"]
    assert result["latency"]["ack"]["count"] == result["latency"]["delivery"]["count"] == 300
    assert result["throughput"]["bytesReceived"] > 0
    assert list(tmp_path.iterdir()) == []


def test_the_example_on_redis_with_a_table_and_a_report(load, redis, tmp_path):
    done = load(EXAMPLE, *BRIEFLY, "--redis", redis.url, "--html", "report.html")
    assert done.returncode == 0, done.stderr
    assert all(words in done.stdout for words in ("p99.9", "delivery", "correct", "PASSED"))
    assert "<svg" in (tmp_path / "report.html").read_text()


def test_one_token_serves_a_whole_run_which_leaves_other_documents_alone(load, spawn_hub):
    hub = spawn_hub()
    with httpx2.Client(
        base_url=hub.url, headers={"authorization": f"Bearer {token(role='admin')}"}, trust_env=False
    ) as http:
        http.put("/api/docs/load-plan")
        done = load("rooms", *BRIEFLY, "--url", hub.url, "--token", token("ana", "admin", ["load-*"]), "--max-p99", 0)
        assert [doc["id"] for doc in http.get("/api/docs").json()["docs"]] == ["load-plan"]
        assert http.get("/api/docs/load-plan").json()["revision"] == 0
    assert done.returncode == 8
    assert all(words in done.stdout for words in ("correct", "ack p99", "FAILED"))


def test_an_unreachable_server(load):
    assert_one_line(load("crowd", "--url", f"http://127.0.0.1:{free_port()}", "--token", "x"), 7, "cannot reach")


def test_tokens_that_will_not_do(load, spawn_hub):
    url = spawn_hub().url
    for bad in ("nonsense", token("ana", "editor"), token("ana", "admin", ["team-*"])):
        assert_one_line(load("crowd", "--url", url, "--token", bad), 3, "admin token")


def test_too_few_file_descriptors(load):
    done = load("idle", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
    assert_one_line(done, 1, "256 open files")


def test_mistakes_are_named_before_the_run(load):
    assert_one_line(load("mob"), 5, "slow-readers")
    assert_one_line(load("crowd", "--html", "absent/report.html"), 1, "absent/report.html")


def test_a_bug_in_a_script_is_named_with_its_line(load, script):
    assert_one_line(load(script(before="1 +")), 5, "(mine.py, line 8)")
    assert_one_line(load(script(before="1 / 0"), *BRIEFLY), 1, "mine.py, line 8: ZeroDivisionError")
    done = load(script(tick="print('hello'); await doc.delete('absent')"), *BRIEFLY, "--json")
    assert done.returncode == 8
    assert json.loads(done.stdout)["errors"] == {"invalid": 4, "script": 4}


def test_ctrl_c_still_prints_the_report(script, tmp_path):
    path = script(
        before="await doc.create(client.name, kind='card', bounds=box(0, 0, 1, 1))",
        tick="await doc.update(client.name, z_index=second); print('edited', flush=True)",
    )
    command = [*CANVASBUS, "load", path, "--clients", "2", "--seconds", "600", "--warmup", "0", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, cwd=tmp_path, env=clean_environment(), **pipes) as process:
        next(line for line in process.stderr if "edited" in line)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate()[0])
    assert process.returncode == 130
    assert result["interrupted"] and result["history"]["ok"]
    assert result["latency"]["ack"]["count"] > 0
    assert result["seconds"] < 600
