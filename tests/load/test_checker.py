"""The checker as a library, on ordinary clients."""

import asyncio
import shutil

from canvasbus import box, connect
from canvasbus.load import HistoryChecker
from tests.support.clients import token

TOKEN = token("ana", "admin")


async def move(doc, times):
    await asyncio.gather(*(doc.update("card", bounds=box(x, 0.5, 10, 10)) for x in range(times)))


async def test_it_passes_a_sound_server_in_either_encoding(server):
    async with (
        HistoryChecker(["http://127.0.0.1:1", server.url], token=TOKEN) as checker,
        connect(server.url, "board", token=TOKEN, create=True) as one,
        connect(server.url, "board", token=TOKEN, encoding="json") as other,
    ):
        checker.watch(one)
        checker.watch(other)
        await one.create("card", kind="card", bounds=box(0, 0, 10, 10), payload={"size": 1.0, "text": "1.0,"})
        other.drop_connection()
        await asyncio.gather(move(one, 20), move(other, 20))
        await one.undo(await one.update("card", payload={"label": "x"}, unset="size", protected=True))
        one.delete("absent")
        verdict = await checker.verdict()
    assert verdict.ok, verdict
    assert (verdict.counts["acknowledged"], verdict.counts["rejected"], verdict.counts["replicas"]) == (43, 1, 2)


async def test_a_restore_from_an_older_copy_is_a_reported_loss(spawn_hub, tmp_path):
    hub = spawn_hub()
    async with (
        HistoryChecker(hub.url, token=TOKEN, patience=90) as checker,
        connect(hub.url, "board", token=TOKEN, create=True) as doc,
    ):
        checker.watch(doc)
        await doc.create("card", kind="card", bounds=box(0, 0, 10, 10))
        hub.kill()
        shutil.copytree(hub.folder / "data", tmp_path / "older")
        hub.start()
        await move(doc, 5)
        hub.kill()
        shutil.rmtree(hub.folder / "data")
        shutil.move(tmp_path / "older", hub.folder / "data")
        hub.start()
        await move(doc, 8)
        verdict = await checker.verdict()
    assert verdict.faults == {"lost_reported": 5}
