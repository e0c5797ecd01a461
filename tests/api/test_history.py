import asyncio

import pytest

from canvasbus import ForbiddenError, InvalidError, NotFoundError, TooLargeError
from canvasbus_server.api import history
from tests.support.api import client, fill, listed, trim
from tests.support.clients import create, delete, http, join, move, paint


def revisions(commits):
    return [commit["revision"] for commit in commits]


async def test_documents_are_listed_in_pages_and_only_to_tokens_that_cover_them(server, api):
    for doc in ("a", "team-1", "team-2", "team-3", "z"):
        await api.create(doc)
    await api.submit("team-2", [create("n")])
    async with client(server.url, role="viewer", docs=["team-*"]) as viewer:
        first = await viewer.call("GET", "/api/docs", limit=2)
        assert first == {"docs": [{"id": "team-1", "revision": 0}, {"id": "team-2", "revision": 1}], "more": True}
        rest = await viewer.call("GET", "/api/docs", limit=1, after="team-2")
        assert rest == {"docs": [{"id": "team-3", "revision": 0}], "more": False}


@pytest.mark.parametrize("page_bytes", [1, 10**6])
async def test_the_feed_pages_both_ways_across_batches(server, api, monkeypatch, page_bytes):
    monkeypatch.setattr(history, "_MAX_PAGE_BYTES", page_bytes)
    async with join(server.url) as doc:
        for group in range(4):
            await asyncio.gather(*(doc.submit([create(f"{group}-{n}")], label="Add") for n in range(5)))
    assert revisions(await listed(api.history("board", page=3))) == list(range(1, 21))
    assert revisions(await listed(api.history("board", after=7, page=4))) == list(range(8, 21))
    assert revisions(await listed(api.history("board", after=2, newest_first=True, page=7))) == list(range(20, 2, -1))
    feed = await api.call("GET", "/api/docs/board/commits", order="newest", limit=1, commands=False)
    assert (feed["revision"], feed["oldest"], feed["more"]) == (20, 1, True)
    commit = feed["commits"][0]
    assert (commit["author"], commit["label"], commit["commandCount"]) == ("ana", "Add", 1) and "commands" not in commit
    assert await listed(api.history("board", after=20)) == []


async def test_every_kept_revision_can_be_read_and_restored(api):
    await api.create("board")
    states = [{}]
    steps = [[create("a"), create("b")], [paint("a", fill="red")], [delete("b"), move("a", 5)], [create("b", 9)]]
    for commands in steps:
        await api.submit("board", commands)
        states.append({node["id"]: node for node in (await api.read("board"))["nodes"]})
    for revision, state in enumerate(states):
        assert {node["id"]: node for node in (await api.read("board", revision))["nodes"]} == state
        commit = await api.restore("board", revision=revision, action_id=f"back-{revision}")
        assert (commit.revision, commit.label) == (len(states) + revision, f"Restore revision {revision}")
        assert {node["id"]: node for node in (await api.read("board"))["nodes"]} == state
    assert (await api.restore("board", revision=0, action_id="back-0")).revision == len(states)
    await api.undo("board")
    assert (await api.read("board"))["nodes"] == list(states[3].values())
    await api.redo("board")
    with pytest.raises(NotFoundError, match="only at revision"):
        await api.read("board", 99)


async def test_a_gap_is_never_silent_and_a_named_version_outlives_it(backend, start_hub):
    server = await start_hub(**backend, retained_commits=5)
    async with client(server.url) as api:
        await fill(api, 20)
        await api.save_version("board", "Draft 1/2 é", revision=3)
        await trim(server)
    await server.stop()
    server = await start_hub(**backend, retained_commits=5)
    async with client(server.url) as api:
        assert revisions(await listed(api.history("board"))) == [16, 17, 18, 19, 20]
        assert (await api.read("board", 15))["nodes"][0]["bounds"]["minX"] == 15
        for gone in (listed(api.history("board", after=14)), api.read("board", 14), api.restore("board", revision=3)):
            with pytest.raises(NotFoundError, match="oldest kept is 16") as caught:
                await gone
            assert caught.value.details["oldest"] == 16
        version = await api.call("GET", "/api/docs/board/versions/Draft%201%2F2%20%C3%A9")
        assert (version["revision"], version["author"], version["nodes"][0]["bounds"]["minX"]) == (3, "ana", 3)
        await api.restore("board", version="Draft 1/2 é")
        assert await api.read("board") == {"revision": 21, "nodes": version["nodes"]}


async def test_a_version_is_never_overwritten_and_is_its_authors_to_delete(backend, start_hub):
    server = await start_hub(**backend, max_versions=2)
    async with client(server.url, role="editor") as ana, client(server.url, "ben", "editor") as ben:
        await fill(ana, 2)
        first = await ana.save_version("board", "v1", 1)
        assert await ana.save_version("board", "v1", 1) == first
        with pytest.raises(InvalidError, match="already names revision 1"):
            await ben.save_version("board", "v1")
        await ben.save_version("board", "v2")
        with pytest.raises(TooLargeError):
            await ben.save_version("board", "v3")
        with pytest.raises(ForbiddenError):
            await ben.call("DELETE", "/api/docs/board/versions/v1")
        await ben.call("DELETE", "/api/docs/board/versions/v2")
        assert await ben.versions("board") == [first]


async def test_a_restore_needs_the_rights_of_the_edits_that_it_makes(server, api):
    await fill(api, 2)
    for limits in ({"role": "viewer"}, {"role": "agent"}, {"role": "editor", "own_nodes_only": True}):
        async with client(server.url, "ben", **limits) as ben:
            with pytest.raises(ForbiddenError):
                await ben.restore("board", revision=1)
    with pytest.raises(InvalidError, match="either"):
        await api.restore("board")


async def test_every_documented_route_needs_a_token_that_covers_an_existing_document(start_hub):
    server = await start_hub()
    async with http(server.url, docs=["absent"]) as admin:
        spec = (await admin.get("/openapi.json")).json()
        routes = [(method, path) for path, methods in spec["paths"].items() for method in methods]
        assert {("post", "/api/docs/{doc}/import"), ("get", "/api/docs/{doc}/versions/{name}")} <= set(routes)
        for method, path in routes:
            url = path.format(doc="board", id="x", name="x")
            assert (await admin.request(method, url, headers={"authorization": ""})).status_code == 401, path
            if "{doc}" in path and method in ("get", "delete"):
                assert (await admin.request(method, url)).status_code == 403, path
                assert (await admin.request(method, url.replace("board", "absent"))).status_code == 404, path
