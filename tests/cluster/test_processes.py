"""`canvasbus serve` as an operator runs it: workers, signals and refusals to start."""

import asyncio
import os
import re
import signal
import socket
import subprocess
from contextlib import AsyncExitStack

from canvasbus.core.messages import Close
from tests.cluster.gauges import samples
from tests.cluster.redis_setups import tell
from tests.support.clients import PATIENCE, create, http, join, raw, until
from tests.support.processes import CANVASBUS, clean_environment


def refusal(folder, *options):
    command = [*CANVASBUS, "serve", "--port", "0", *options]
    result = subprocess.run(command, cwd=folder, env=clean_environment(), capture_output=True, text=True, timeout=120)
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    return line


def is_free(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


async def by_worker(url, name):
    async with asyncio.timeout(PATIENCE):
        while len(found := [each for each in await samples(url) if each.name == name]) < 2:
            await asyncio.sleep(0.05)
    return {sample.labels["worker"]: sample.value for sample in found}


async def test_workers_share_a_port_and_one_that_dies_is_replaced(redis, spawn_hub, tmp_path):
    hub = spawn_hub(redis=redis.url, workers=2)
    assert (await by_worker(hub.url, "canvasbus_connections")).keys() == {"0", "1"}
    assert "cannot listen" in refusal(tmp_path, "--redis", redis.url, "--workers", "2", "--port", str(hub.port))
    async with AsyncExitStack() as stack:
        docs = [await stack.enter_async_context(join(hub.url, f"user-{number}")) for number in range(24)]
        await asyncio.gather(*(doc.submit([create(doc.me["user"])]) for doc in docs))
        async with asyncio.timeout(PATIENCE):
            while sum((commits := await by_worker(hub.url, "canvasbus_commits_total")).values()) != 24:
                await asyncio.sleep(0.05)
        assert min(commits.values()) > 0
        os.kill(int(re.search(r"worker 0 is process (\d+)", hub.log.read_text())[1]), signal.SIGKILL)
        await asyncio.gather(*(doc.delete(doc.me["user"]) for doc in docs))
        await until(lambda: hub.log.read_text().count("worker 0 is process") == 2)
    await asyncio.to_thread(hub.kill, signal.SIGTERM)
    assert hub.popen.returncode == 0
    assert is_free(hub.port)


async def test_workers_end_with_their_parent(redis, spawn_hub):
    (hub := spawn_hub(redis=redis.url, workers=2)).kill()
    await until(lambda: is_free(hub.port))


def test_a_refusal_to_start_is_one_line(redis, tmp_path):
    assert "--redis" in refusal(tmp_path, "--workers", "2")
    tell(redis, "CONFIG", "SET", "appendfsync", "no")
    assert "appendfsync always" in refusal(tmp_path, "--redis", redis.url, "--workers", "2")


async def test_draining_fails_readiness_but_serves_until_a_second_signal(spawn_hub):
    hub = spawn_hub(drain_seconds=3_600)
    async with raw(hub.url) as ana, http(hub.url) as admin:
        hub.popen.terminate()
        await until(lambda: "stopping" in hub.log.read_text())
        assert [(await admin.get(path)).status_code for path in ("/readyz", "/healthz")] == [503, 200]
        assert (await admin.put("/api/docs/other")).is_success
        assert (
            await admin.post("/api/docs/board/commits", json={"actionId": "a", "commands": [create("n")]})
        ).is_success
        assert (await ana.receive("commit"))["revision"] == 1
        await asyncio.to_thread(hub.kill, signal.SIGTERM)
        assert await ana.close_code() == Close.RESTARTING
    assert hub.popen.returncode == 0


async def test_draining_sends_clients_away_before_it_ends(spawn_hub):
    hub = spawn_hub(drain_seconds=60)
    async with AsyncExitStack() as stack, http(hub.url) as admin:
        clients = [await stack.enter_async_context(raw(hub.url)) for _ in range(60)]
        hub.popen.terminate()
        await until(lambda: any(client.socket.close_code for client in clients))
        assert {client.socket.close_code for client in clients} == {None, Close.RESTARTING}
        assert (await admin.get("/healthz")).is_success
