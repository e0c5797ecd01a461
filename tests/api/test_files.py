import asyncio
import json

import pytest

from canvasbus import (
    ActionIdConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    Policy,
    PolicyError,
    TooLargeError,
)
from tests.formats.boards import PNG, canvas, drawing, encoded
from tests.support.api import client, listed
from tests.support.clients import http, join


@pytest.mark.parametrize(("sample", "file_format"), [(drawing, "excalidraw"), (canvas, "jsoncanvas")])
async def test_a_file_goes_in_as_one_commit_and_comes_out_whole(api, sample, file_format):
    result = await api.import_file("board", encoded(sample()))
    nodes = (await api.read("board"))["nodes"]
    assert result == {"revision": 1, "format": file_format, "nodeCount": len(nodes), "renamed": {}}
    assert {node["createdBy"] for node in nodes} == {"ana"}
    assert json.loads(await api.export("board", file_format)) == sample()
    await api.import_file("copy", await api.export("board"))
    assert json.loads(await api.export("copy", file_format)) == sample()
    await api.undo("board")
    assert (await api.read("board"))["nodes"] == []


async def test_imports_at_the_same_moment_overwrite_nothing(server, api):
    async with join(server.url) as doc:
        results = await asyncio.gather(*(api.import_file("board", encoded(canvas())) for _ in range(8)))
        await doc.wait_for_revision(8)
        assert len(doc.nodes) == 8 * results[0]["nodeCount"]
    assert len({result["renamed"].get("a") for result in results}) == 8


async def test_a_resent_import_returns_the_first_result(api):
    await api.import_file("board", encoded(drawing()))
    first = await api.import_file("board", encoded(drawing()), action_id="again")
    await api.import_file("board", encoded(drawing()))
    assert await api.import_file("board", encoded(drawing()), action_id="again") == first
    with pytest.raises(ActionIdConflictError):
        await api.import_file("board", encoded(canvas()), action_id="again")
    assert (await api.read("board"))["revision"] == 3


async def refuse(principal, doc, changes):
    return False


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"max_import_bytes": 500}, TooLargeError, "500"),
        ({"max_asset_bytes": 45}, TooLargeError, "45"),
        ({"max_document_asset_bytes": 20}, TooLargeError, "20"),
        ({"policy": Policy(max_nodes=3)}, TooLargeError, "3 nodes"),
        ({"policy": Policy(allowed_kinds=["rectangle"])}, PolicyError, "node 'oval': kind"),
        ({"authorize": refuse}, ForbiddenError, "host"),
    ],
)
async def test_a_refused_import_leaves_no_document_and_no_image(start_hub, options, error, cause):
    server = await start_hub(**options)
    async with client(server.url) as api:
        await api.create("old")
        for doc in ("old", "new"):
            with pytest.raises(error, match=cause):
                await api.import_file(doc, encoded(drawing()))
        assert await listed(api.documents()) == [{"id": "old", "revision": 0}]
        assert json.loads(await api.export("old"))["fileFields"] == {}
    assert await server.hub.store.list_blobs("old", "asset") == {}


async def test_only_editors_import(server, api):
    for role in ("viewer", "agent"):
        async with client(server.url, role=role) as other:
            with pytest.raises(ForbiddenError):
                await other.import_file("board", b"{}")
    assert (await api.import_file("board", b"{}"))["revision"] == 0


async def test_an_image_is_served_only_to_its_documents_readers_and_cannot_run(server, api):
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
    await api.create("board")
    await api.create("other")
    asset = await api.upload_asset("board", svg)
    assert await api.upload_asset("board", svg) == asset
    async with http(server.url, role="viewer", docs=["board"]) as viewer, http(server.url, docs=["other"]) as stranger:
        reply = await viewer.get(path := f"/api/docs/board/assets/{asset}")
        assert (reply.content, reply.headers["content-type"]) == (svg, "image/svg+xml")
        assert reply.headers["x-content-type-options"] == "nosniff"
        assert reply.headers["content-security-policy"].startswith("sandbox; default-src 'none'")
        assert (await viewer.get(path, headers={"if-none-match": reply.headers["etag"]})).status_code == 304
        assert (await viewer.post("/api/docs/board/assets", content=PNG)).status_code == 403
        assert (await viewer.delete(path)).status_code == 403
        assert (await stranger.get(path)).status_code == 403
        assert (await stranger.get(path.replace("board", "other"))).status_code == 404
    with pytest.raises(InvalidError, match="not a PNG"):
        await api.upload_asset("board", b"<html><script>alert(1)</script>")
    with pytest.raises(NotFoundError):
        await api.upload_asset("absent", PNG)
    await api.call("DELETE", path)
    with pytest.raises(NotFoundError):
        await api.read_asset("board", asset)


async def test_uploads_at_the_same_moment_keep_within_the_documents_limit(backend, start_hub):
    server = await start_hub(**backend, max_document_asset_bytes=3 * (len(PNG) + 1))
    async with client(server.url) as api:
        await api.create("board")
        uploads = (api.upload_asset("board", PNG + bytes([n])) for n in range(8))
        results = await asyncio.gather(*uploads, return_exceptions=True)
    assert sorted(type(result).__name__ for result in results) == ["TooLargeError"] * 5 + ["str"] * 3
