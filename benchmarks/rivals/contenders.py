"""Starts one server on one core, and drives it from another."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

HERE = Path(__file__).parent
OURS = ("sqlite/json", "sqlite/msgpack", "redis/json", "redis/msgpack")
RIVALS = ("tldraw", "tldraw-sqlite", "hocuspocus", "hocuspocus-16ms")
SERVER_CORE, DRIVER_CORE = map(str, sorted(os.sched_getaffinity(0))[:2])
ENVIRONMENT = os.environ | {"CANVASBUS_SECRET": secrets.token_hex(32)}


@contextmanager
def listening(command, folder):
    """Runs a command in which PORT stands for a free port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = ["taskset", "-c", SERVER_CORE, *(str(port) if word == "PORT" else word for word in command)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(words, cwd=folder, env=ENVIRONMENT, stdout=quiet, stderr=quiet) as process:
        try:
            for _ in range(1000):
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.02)
            yield port, process.pid
        finally:
            process.kill()


def drive(contender, workload, **job):
    """One workload on a fresh server. None if it did not finish."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        store, _, protocol = contender.partition("/")
        command, pids = [sys.executable, "-m", "canvasbus_server", "serve", "--port", "PORT"], []
        if store == "redis":
            redis = ["redis-server", "--bind", "127.0.0.1", "--port", "PORT", "--save", ""]
            port, pid = stack.enter_context(
                listening([*redis, "--appendonly", "yes", "--appendfsync", "always"], folder)
            )
            command, pids = [*command, "--redis", f"redis://127.0.0.1:{port}"], [pid]
        elif contender in RIVALS:
            command, protocol = ["node", str(HERE / "servers.mjs"), contender, "PORT", folder], contender.split("-")[0]
        port, pid = stack.enter_context(listening(command, folder))
        job |= {"workload": workload, "protocol": protocol, "port": port, "pids": [pid, *pids]}
        driver = ["taskset", "-c", DRIVER_CORE, "node", HERE / "drive.mjs", json.dumps(job)]
        try:
            return json.loads(
                subprocess.run(driver, env=ENVIRONMENT, stdout=subprocess.PIPE, timeout=90, check=True).stdout
            )
        except subprocess.SubprocessError:
            return None
