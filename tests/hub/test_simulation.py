"""Several clients with disconnects, resends and stale plans, judged against a replay of the log."""

import asyncio
import random
from collections import Counter
from contextlib import AsyncExitStack

import pytest

from canvasbus import CanvasbusError, Commit
from tests.support.clients import http, join
from tests.support.random_edits import random_commands


async def play(doc, rng, verdicts):
    seen = doc.revision
    for _ in range(150):
        roll = rng.random()
        if roll < 0.1:
            verdicts.append(doc.undo(partial=True))
        elif roll < 0.3 or doc.me["role"] == "agent":
            verdicts.append(doc.submit(random_commands(rng, doc.confirmed), expected_revision=seen))
        else:
            verdicts.append(doc.submit(random_commands(rng, doc.nodes)))
        await asyncio.sleep(rng.choice((0, 0, 0.001)))
        if rng.random() < 0.08:
            doc.drop_connection()
        if rng.random() < 0.5:
            await doc.flush()
        if rng.random() < 0.7:
            seen = doc.revision
    await doc.flush()


def replay(commits):
    """Written apart from the product's own replay."""
    nodes = {}
    for command in (command for commit in commits for command in commit.commands):
        if command["type"] == "create":
            nodes[command["node"]["id"]] = command["node"]
        elif command["type"] == "delete":
            del nodes[command["id"]]
        else:
            old = nodes[command["id"]]
            payload = old["payload"] | command["patch"].get("payload", {})
            kept = {key: value for key, value in payload.items() if key not in command.get("unset", ())}
            node = old | command["patch"] | {"payload": kept}
            nodes[command["id"]] = {key: value for key, value in node.items() if value is not False}
    return nodes


@pytest.mark.parametrize("seed", range(3))
async def test_every_replica_ends_equal_to_the_server_and_to_the_log(backend, start_hub, seed):
    servers = [await start_hub(**backend) for _ in range(2 if backend else 1)]
    async with AsyncExitStack() as stack:
        docs, seen, verdicts, statuses = [], [], [], []
        for n, role in enumerate(("editor", "editor", "editor", "editor", "agent")):
            client = join(servers[n % len(servers)].url, f"u{n}", role, encoding=("json", "msgpack")[n % 2])
            docs.append(doc := await stack.enter_async_context(client))
            seen.append([])
            doc.on("commit", seen[-1].append)
            doc.on("status", statuses.append)
        await asyncio.gather(*(play(doc, random.Random(f"{seed}/{n}"), verdicts) for n, doc in enumerate(docs)))
        outcomes = await asyncio.gather(*verdicts, return_exceptions=True)
        async with http(servers[0].url) as api:
            stored = (await api.get("/api/docs/board")).json()
        for doc in docs:
            await doc.wait_for_revision(stored["revision"])
        page = await servers[0].hub.store.read("board", 0, 2**30)

    log = [Commit.from_wire(entry[0]) for batch in page.batches for entry in batch.entries()]
    assert sorted((one for one in outcomes if isinstance(one, Commit)), key=lambda one: one.revision) == log
    assert all(commit.expected_revision in (None, commit.revision - 1) for commit in log)
    assert all(commits == log for commits in seen)
    assert all(dict(doc.nodes) == replay(log) == {node["id"]: node for node in stored["nodes"]} for doc in docs)
    refusals = Counter(one.code for one in outcomes if isinstance(one, CanvasbusError))
    assert len(log) + refusals.total() == 750
    assert len(log) > 150 and refusals["revision_conflict"] > 10 and statuses.count("connecting") > 20
