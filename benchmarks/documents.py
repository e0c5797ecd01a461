"""How import, export and join grow with a board, and how opening grows with its history. Linux only.

Each step runs against a fresh server process, whose CPU time and growth in peak memory are read from /proc.
Meanwhile a client edits another document, to show what the step does to its latency.
"""

import asyncio
import gc
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import orjson

import canvasbus
from canvasbus_server import Settings, create_app, issue_token
from canvasbus_server.running import serving

SIZES = 10_000, 100_000
HISTORIES = 10_000, 1_000_000
SECRET = "a-secret-for-a-benchmark-0123456789"
TOKEN = issue_token(Settings(secret=SECRET), "bench", "admin", ["*"])


def drawing(nodes):
    """Labelled boxes, with an arrow between each pair."""
    elements = []
    for n in range(nodes):
        place = {"x": n % 300 * 210.37, "y": n // 300 * 130.11, "width": 160.5, "height": 80, "angle": 0}
        shared = {"id": f"e{n}", **place, "strokeColor": "#1e1e1e", "backgroundColor": "#ffec99", "seed": n}
        if n % 3 == 2:
            ends = {
                f"{end}Binding": {"elementId": f"e{n - back}", "gap": 4} for end, back in (("start", 2), ("end", 1))
            }
            elements.append({**shared, "type": "arrow", "points": [[0, 0], [160.5, 80]], **ends})
        else:
            elements.append({**shared, "type": "rectangle", "boundElements": [{"id": f"t{n}", "type": "text"}]})
            elements.append({**shared, "id": f"t{n}", "type": "text", "text": f"Step {n}", "containerId": f"e{n}"})
    return orjson.dumps({"type": "excalidraw", "version": 2, "elements": elements})


@asynccontextmanager
async def server(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "canvasbus_server", "serve", "--port", str(port), "--data", folder]
    environment = {"CANVASBUS_SECRET": SECRET, "PATH": os.environ["PATH"]}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            if not any("listening" in line for line in process.stderr):
                raise RuntimeError("the server did not start")
            yield f"http://127.0.0.1:{port}", Path(f"/proc/{process.pid}")
        finally:
            process.terminate()


def usage(proc, memory):
    """CPU seconds, and memory in MiB: `VmRSS` is the present amount and `VmHWM` the peak."""
    nanoseconds = sum(int(path.read_text().split()[0]) for path in proc.glob("task/*/schedstat"))
    return nanoseconds / 1e9, int(re.search(rf"{memory}:\s+(\d+)", (proc / "status").read_text())[1]) / 1024


def keep_editing(url, waits, is_done):
    with canvasbus.connect_blocking(url, "other", token=TOKEN, create=True, timeout=120) as doc:
        while not is_done():
            started = time.perf_counter()
            doc.create(kind="card", bounds=canvasbus.box(0, 0, 1, 1))
            waits.append(time.perf_counter() - started)
            time.sleep(0.05)


async def measure(folder, step):
    async with server(folder) as (url, proc), canvasbus.HttpClient(url, token=TOKEN, timeout=300) as api:
        waits, is_done = [], asyncio.Event()
        editor = asyncio.create_task(asyncio.to_thread(keep_editing, url, waits, is_done.is_set))
        while not waits and not editor.done():
            await asyncio.sleep(0.01)
        # A virtual machine pays dearly for pages that it has not used lately, and only the large steps would meet them.
        await asyncio.to_thread(subprocess.run, [sys.executable, "-c", "b'x' * 2**31"], check=True)
        del waits[:-1]
        (cpu, memory), started = usage(proc, "VmRSS"), time.perf_counter()
        try:
            await step(url, api)
        finally:
            is_done.set()
        seconds, (cpu_after, memory_after) = time.perf_counter() - started, usage(proc, "VmHWM")
        await editor
    return seconds, cpu_after - cpu, memory_after - memory, sorted(waits)[len(waits) // 2], max(waits)


async def join(url, api):
    async with canvasbus.connect(url, "board", token=TOKEN, timeout=300):
        pass


async def by_size(nodes):
    content = drawing(nodes)
    steps = {
        "import": lambda url, api: api.import_file("board", content),
        "export": lambda url, api: api.export("board", "excalidraw"),
        "join": join,
    }
    with tempfile.TemporaryDirectory() as folder:
        return {name: await measure(folder, step) for name, step in steps.items()}


async def by_history(commits):
    """The least CPU time, of several tries, for a new hub to load 1,000 nodes, and for a client to open them."""
    bounds = [canvasbus.box(x, 0, 10, 10) for x in range(997)]

    def submission(n):
        node = {"id": str(n), "kind": "card", "bounds": bounds[0], "payload": {"label": f"Card {n}"}}
        move = {"type": "update", "id": str(n % 1_000), "patch": {"bounds": bounds[n % 997]}}
        return {"actionId": str(n), "commands": [{"type": "create", "node": node} if n < 1_000 else move]}

    with tempfile.TemporaryDirectory() as folder:
        settings, author = Settings(secret=SECRET, data=folder, port=0), canvasbus.Principal("bench", docs=("*",))
        async with (app := create_app(settings)).lifespan():
            await app.hub.create("board")
            for start in range(0, commits, 2_000):
                await asyncio.gather(*(app.hub.commit("board", submission(start + n), author) for n in range(2_000)))
        tries, joins = [], []
        for _ in range(9):
            async with (app := create_app(settings)).lifespan():
                started = time.process_time()
                assert (await app.hub.read("board")).document.revision == commits
                tries.append(time.process_time() - started)
            async with serving(create_app(settings)) as url:
                started = time.process_time()
                async with canvasbus.connect(url, "board", token=TOKEN):
                    joins.append(time.process_time() - started)
    return min(tries) * 1e3, min(joins) * 1e3


async def main():
    gc.disable()  # This process's own pauses must not count as the other document's latency.
    results = [await by_size(nodes) for nodes in SIZES]
    gc.enable()
    print("step      nodes  seconds  server CPU s  memory MiB  other document: median ms, worst ms")
    for name in results[0]:
        for nodes, result in zip(SIZES, results, strict=True):
            seconds, cpu, memory, usual, worst = result[name]
            print(
                f"{name:6} {nodes:8,} {seconds:8.2f} {cpu:13.2f} {memory:11.0f} {usual * 1e3:26.0f} {worst * 1e3:9.0f}"
            )
        seconds, cpu, memory, *_ = (big / small for small, big in zip(*(r[name] for r in results), strict=True))
        print(f"{name:6}    ratio {seconds:8.1f} {cpu:13.1f} {memory:11.1f}")
    gc.set_threshold(50_000, 20, 100)
    histories = [await by_history(commits) for commits in HISTORIES]
    for name, short, long in zip(("the hub's load alone", "a client's first open"), *histories, strict=True):
        print(f"{name}: {short:.1f} ms of CPU after {HISTORIES[0]:,} commits, {long:.1f} after {HISTORIES[1]:,}")


if __name__ == "__main__":
    asyncio.run(main())
