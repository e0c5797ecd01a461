"""The Compose file, and its Redis and nginx configuration run as plain processes."""

import asyncio
import json
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

from tests.cluster.gauges import totals
from tests.support.clients import create, http, join, move, raw
from tests.support.processes import SECRET, HubProcess, Process, clean_environment, free_port, need

ROOT = Path(__file__).parents[2]
PASSWORD = "0123456789abcdef"


def compose_config(**variables):
    inherited = {name: value for name, value in clean_environment().items() if name != "REDIS_PASSWORD"}
    command = [need("docker-compose"), "--env-file", "/dev/null", "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=inherited | variables, capture_output=True, text=True)


def test_the_compose_file_is_valid_and_has_no_default_secret():
    secrets = {"CANVASBUS_SECRET": SECRET, "REDIS_PASSWORD": PASSWORD}
    for missing in secrets:
        result = compose_config(**{name: value for name, value in secrets.items() if name != missing})
        assert result.returncode != 0
        assert missing in result.stderr
    services = json.loads(compose_config(**secrets).stdout)["services"]
    assert services["hub2"]["environment"]["CANVASBUS_REDIS"] == f"redis://:{PASSWORD}@redis:6379"
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())]
    assert published == [("proxy", "127.0.0.1")]


class Nginx(Process):
    def __init__(self, folder, hubs):
        port, config = free_port(), (ROOT / "deploy/nginx.conf").read_text()
        places = {f"hub{number}:8000": f"127.0.0.1:{hub.port}" for number, hub in enumerate(hubs, 1)}
        for theirs, ours in {"/tmp/": f"{folder}/", "listen 8080": f"listen 127.0.0.1:{port}", **places}.items():
            config = config.replace(theirs, ours)
        (path := folder / "nginx.conf").write_text(config)
        options = ["-e", "stderr", "-c", path, "-g", "daemon off; master_process off; user root;"]
        super().__init__([need("nginx"), *options], port, folder)
        self.url = f"http://127.0.0.1:{port}"


async def test_edits_go_on_through_the_proxy_while_each_process_restarts(tmp_path):
    with ExitStack() as stack:
        options = ["--bind", "127.0.0.1", "--port", str(port := free_port()), "--requirepass", PASSWORD]
        redis = Process([need("redis-server"), ROOT / "deploy/redis.conf", *options], port, tmp_path / "redis")
        stack.enter_context(redis)
        settings = {"redis": f"redis://:{PASSWORD}@127.0.0.1:{port}", "drain_seconds": 0.2, "log_format": "json"}
        hubs = [stack.enter_context(HubProcess(tmp_path, **settings)) for _ in range(2)]
        url = stack.enter_context(Nginx(tmp_path, hubs)).url
        async with join(url) as ana, join(url, "ben") as ben, raw(url, origin=url), http(url) as admin:
            assert all([(await totals(hub.url))["connections"] for hub in hubs])
            assert (await admin.get("/metrics")).status_code == 404
            big = [create(f"n{number}", payload={"text": "x" * 1_000}) for number in range(2_000)]
            assert (await admin.post("/api/docs/board/commits", json={"actionId": "big", "commands": big})).is_success
            await ana.wait_for_revision(1)
            for step, (process, number) in enumerate(
                [*((hub, signal.SIGTERM) for hub in hubs), (redis, signal.SIGKILL)]
            ):
                await asyncio.to_thread(process.kill, number)
                edit = ana.submit([move("n0", step + 1)])
                await asyncio.to_thread(process.start)
                await ben.wait_for_revision((await edit).revision)
            assert (ben.revision, ben.nodes["n0"]["bounds"]["minX"]) == (4, 3)
    for hub in hubs:
        assert all(json.loads(line)["level"] for line in hub.log.read_text().splitlines())
        assert PASSWORD not in hub.log.read_text()
