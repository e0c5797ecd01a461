import asyncio
import gzip
import json
from itertools import count

import pytest

from canvasbus import ForbiddenError, InvalidError, StorageError, UnauthenticatedError
from tests.formats.boards import drawing, encoded
from tests.support.api import client, fill, listed, trim
from tests.support.clients import create, join, move, until


async def back_up(api, **query):
    return (await api.send("GET", "/api/backup", params=query)).content


async def restore(api, backup, **query):
    return (await api.send("POST", "/api/backup", content=backup, params=query)).json()["docs"]


@pytest.mark.parametrize("into", ["sqlite", "redis"])
async def test_a_backup_taken_under_load_restores_whole_into_either_store(request, backend, start_hub, tmp_path, into):
    source = await start_hub(**backend, retained_commits=200)
    other_store = {"redis": request.getfixturevalue("redis").url + "/1"} if into == "redis" else {}
    target = await start_hub(**other_store, data=tmp_path / "target")

    async def edit(doc):
        await doc.submit([create("a", 1)])
        for start in count(2, 20):
            await asyncio.gather(*(doc.submit([move("a", x)]) for x in range(start, start + 20)))
            await trim(source, "busy")

    async with client(source.url) as api, client(target.url) as restored, client(target.url, "eve") as revoked:
        await fill(api, 3)
        await trim(source)
        await api.import_file("board", encoded(drawing()))
        await api.save_version("board", "v1", 2)
        await api.revoke("eve")
        async with join(source.url, doc="busy") as busy:
            editing = asyncio.create_task(edit(busy))
            await until(lambda: busy.revision > 300)
            acknowledged, backup = busy.revision, await back_up(api)
            editing.cancel()
        revisions = {info["id"]: info["revision"] for info in await restore(restored, backup)}

        assert revisions["busy"] >= acknowledged
        assert (await restored.read("busy"))["nodes"][0]["bounds"]["minX"] == revisions["busy"]
        assert (await restored.read("busy", revisions["busy"] - 100))["nodes"][0]["bounds"]["minX"] > 0
        assert await listed(restored.history("board")) == await listed(api.history("board"))
        assert await restored.versions("board") == await api.versions("board")
        assert json.loads(await restored.export("board")) == json.loads(await api.export("board"))
        assert (await restored.submit("board", [create("a", 1)], action_id="first")).revision == 1
        assert (await restored.undo("board")).undoes == 4
        with pytest.raises(UnauthenticatedError):
            await revoked.read("board")


async def test_a_restore_overwrites_only_when_asked_and_clients_are_told(backend, start_hub):
    server = await start_hub(**backend)
    elsewhere = await start_hub(**backend) if backend else server
    async with client(server.url) as api, join(elsewhere.url) as doc:
        await fill(api, 2)
        await fill(api, 1, "another")
        backup = await back_up(api)
        await api.delete("another")
        await doc.submit([create("later")])
        with pytest.raises(InvalidError, match="exist: board"):
            await restore(api, backup)
        assert await listed(api.documents()) == [{"id": "board", "revision": 3}]
        assert await restore(api, backup, doc="board", into="copy") == [{"id": "copy", "revision": 2}]

        doc.on("reload", (reloads := []).append)
        await restore(api, backup, replace=True)
        await until(lambda: reloads)
        assert reloads[0].details["reset"] and set(doc.nodes) == {"a"}
        assert (await doc.submit([create("after")])).revision == 3


async def test_a_failure_part_way_puts_everything_back(server, api, monkeypatch):
    for doc in "abc":
        await fill(api, 1, doc)
    backup, install = await back_up(api), server.hub.store.install
    await api.delete("a")
    await api.submit("b", [move("a", 2)])

    async def fail_on_the_last(doc, stored, **options):
        if doc == "c":
            raise StorageError("the disk is full")
        return await install(doc, stored, **options)

    monkeypatch.setattr(server.hub.store, "install", fail_on_the_last)
    with pytest.raises(StorageError, match="disk is full"):
        await restore(api, backup, replace=True)
    assert await listed(api.documents()) == [{"id": "b", "revision": 2}, {"id": "c", "revision": 1}]


async def test_a_bad_backup_is_refused_by_its_cause_and_changes_nothing(start_hub):
    server = await start_hub()
    async with client(server.url) as api:
        await fill(api, 3)
        backup = await back_up(api)
        await api.delete("board")
        plain = gzip.decompress(backup)
        cases = [
            (b"", "empty"),
            (encoded(drawing()), "not a canvasbus backup"),
            (gzip.compress(b"{}"), "not a canvasbus backup"),
            (backup[:-1], "cut short"),
            (gzip.compress(plain[:-1]), "cut short"),
            (backup[:-8] + bytes(8), "damaged"),
            (gzip.compress(plain.replace(b'"first"', b'"worst"')), "damaged"),
        ]
        for content, cause in cases:
            with pytest.raises(InvalidError, match=cause):
                await restore(api, content)
        assert await listed(api.documents()) == []


async def test_backups_reach_only_what_an_admins_token_covers(server, api):
    await fill(api, 1, "mine")
    await fill(api, 1, "theirs")
    async with client(server.url, docs=["mine"]) as narrow, client(server.url, role="editor") as editor:
        own, whole = await back_up(narrow), await back_up(api)
        assert await restore(narrow, own, replace=True) == [{"id": "mine", "revision": 1}]
        refused = back_up(narrow, doc="theirs"), restore(narrow, whole, replace=True), narrow.revoke("ana")
        for attempt in (*refused, back_up(editor), restore(editor, b""), editor.revoke("ana")):
            with pytest.raises(ForbiddenError):
                await attempt
