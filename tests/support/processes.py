"""Real servers on loopback. Each object ends only the process that it started."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import pytest

SECRET = "a-secret-for-tests-0123456789abcdef"
CANVASBUS = (sys.executable, "-m", "canvasbus_server")
# Below the range that outgoing connections draw from, so a port stays free until its server starts or restarts.
_PORTS = islice(cycle(range(20_000, 32_000)), os.getpid() * 997 % 12_000, None)


def need(program):
    """The program's path. Without it the test is skipped, or fails in CI."""
    if path := shutil.which(program):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def free_port():
    for port in islice(_PORTS, 1_000):
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("no port is free")


def clean_environment(**settings):
    """This process's variables without any CANVASBUS_* ones, and then these settings."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("CANVASBUS_")}
    return inherited | {f"CANVASBUS_{key.upper()}": str(value) for key, value in settings.items() if value is not None}


class Process:
    """A server that can be killed and started again on the same port and folder."""

    def __init__(self, command, port, folder, env=None):
        self.command, self.port, self.folder, self.env = command, port, Path(folder), env
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / f"{port}.log"
        self.popen = None

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(self.command, stdout=log, stderr=log, env=self.env, cwd=self.folder)
        deadline = time.monotonic() + 60
        while self.popen.poll() is None and time.monotonic() < deadline:
            try:
                with socket.create_connection(("127.0.0.1", self.port), timeout=30) as probe:
                    if self.is_up(probe):
                        return self
            except OSError:
                pass
            time.sleep(0.02)
        self.kill()
        raise RuntimeError(f"the server did not start:\n{self.log.read_text()}")

    def is_up(self, probe):
        return True

    def kill(self, number=signal.SIGKILL):
        if self.popen is not None and self.popen.poll() is None:
            self.popen.send_signal(number)
            self.popen.wait(30)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()


class RedisProcess(Process):
    def __init__(self, folder, *options, program="redis-server"):
        port = free_port()
        durable = ("--appendonly", "yes", "--appendfsync", "always", "--save", "")
        super().__init__([need(program), "--bind", "127.0.0.1", "--port", str(port), *durable, *options], port, folder)
        self.url = f"redis://127.0.0.1:{port}"

    def is_up(self, probe):
        probe.sendall(b"PING\r\n")
        return not probe.recv(64).startswith(b"-LOADING")


class HubProcess(Process):
    """`canvasbus serve`. The keywords are settings."""

    def __init__(self, folder, **settings):
        port = free_port()
        env = clean_environment(**{"secret": SECRET, "port": port, "data": Path(folder) / "data", **settings})
        super().__init__([*CANVASBUS, "serve"], port, folder, env)
        self.url = f"http://127.0.0.1:{port}"

    def is_up(self, probe):
        probe.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        return b" 200 " in probe.recv(64)
