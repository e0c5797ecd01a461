"""Clients that come back to a document that was trimmed, unloaded or rolled back, or that is very large."""

import asyncio
import shutil
from contextlib import asynccontextmanager

import pytest

from canvasbus import InvalidError
from tests.formats.boards import encoded
from tests.support.api import client, fill, listed, trim
from tests.support.clients import create, delete, join, move, raw, token, until


@asynccontextmanager
async def commuter(url):
    """A client, and a block during which it is away: it cannot reconnect until it gets a token."""
    is_home = asyncio.Event()
    is_home.set()

    async def fetch():
        await is_home.wait()
        return token("ben")

    @asynccontextmanager
    async def away():
        is_home.clear()
        doc.drop_connection()
        await until(lambda: doc.status != "live")
        yield
        is_home.set()

    async with join(url, token=fetch) as doc:
        doc.on("reload", (reloads := []).append)
        yield doc, away, reloads


async def test_after_a_trim_each_pending_edit_lands_or_is_reported(backend, start_hub):
    server = await start_hub(**backend, retained_commits=3, idle_seconds=0.1)
    async with client(server.url) as api, commuter(server.url) as (doc, away, reloads):
        await doc.submit([create("doomed")])
        async with away():
            lands, refused = doc.submit([create("mine")]), doc.submit([move("doomed", 5)])
            await fill(api, 12)
            await api.submit("board", [delete("doomed")])
            await trim(server)
            await until(lambda: not server.hub.rooms)
        assert (await lands).revision == 15
        with pytest.raises(InvalidError, match="doomed"):
            await refused
        assert [gap.details["reset"] for gap in reloads] == [False]
        assert list(doc.nodes.values()) == (await api.read("board"))["nodes"]


async def test_snapshots_bound_the_log_without_being_asked(backend, start_hub):
    server = await start_hub(**backend, retained_commits=5, snapshot_commits=10)
    async with client(server.url) as api:
        await fill(api, 40)
        while len(await listed(api.history("board"))) >= 15:
            await asyncio.sleep(0.1)
        assert (await api.read("board"))["nodes"][0]["bounds"]["minX"] == 40


@pytest.mark.parametrize("new_commits", [0, 1, 5])
async def test_a_store_put_back_from_an_older_copy_resets_its_clients(
    request, backend, start_hub, tmp_path, new_commits
):
    """With new commits, the client's revision number exists again but means something else."""
    redis = request.getfixturevalue("redis") if backend else None
    folder, copy = redis.folder if redis else tmp_path / "data", tmp_path / "copy"

    async def restart(server, meanwhile):
        await server.stop()
        if redis:
            redis.kill()
        meanwhile()
        if redis:
            redis.start()
        return await start_hub(**backend, port=server.port)

    def put_back():
        shutil.rmtree(folder)
        shutil.copytree(copy, folder)

    server = await start_hub(**backend)
    async with commuter(server.url) as (doc, away, reloads):
        await doc.submit([create("kept")])
        async with away():
            server = await restart(server, lambda: shutil.copytree(folder, copy))
        await doc.submit([create("lost")])
        async with away():
            pending = doc.submit([create("pending")])
            server = await restart(server, put_back)
            for n in range(new_commits):
                await server.hub.submit("board", {"actionId": f"n{n}", "commands": [move("kept", n)]})
        assert (await pending).revision == 2 + new_commits
        assert [gap.details["reset"] for gap in reloads] == [True] and set(doc.nodes) == {"kept", "pending"}


async def test_a_large_document_arrives_in_chunks_while_edits_go_on(server):
    """benchmarks/documents.py does this at 100,000 nodes, and times the other room."""
    nodes = [{"id": str(n), "type": "text", "x": n, "y": 0, "width": 1, "height": 1} for n in range(4_000)]
    async with client(server.url) as api, join(server.url, doc="other") as other:
        await api.import_file("board", encoded({"nodes": nodes}))
        async with raw(server.url) as joiner:
            await other.submit([create("a")])
            await api.submit("board", [delete("0")])
            chunks = [await joiner.receive("snapshot")]
            while not chunks[-1]["done"]:
                chunks.append(await joiner.receive("snapshot"))
            assert len(chunks) > 2 and sum(len(chunk["nodes"]) for chunk in chunks) == len(nodes)
            assert (await joiner.receive("commit"))["revision"] == 2
