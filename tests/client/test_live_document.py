import asyncio

import pytest

import canvasbus
from canvasbus import box
from tests.support.clients import create, http, join, raw, until
from tests.support.processes import free_port


@pytest.fixture
async def url(start_hub):
    return (await start_hub()).url


async def test_an_edit_shows_at_once_and_is_confirmed_later(url):
    async with join(url) as doc:
        verdict = doc.create("a", kind="note", bounds=box(0, 0, 5, 5), payload={"label": "x", "fill": "red"})
        doc.update("a", z_index=2, unset="fill")
        assert (doc.nodes["a"]["payload"], doc.nodes["a"]["zIndex"], len(doc.nodes)) == ({"label": "x"}, 2, 1)
        assert (dict(doc.confirmed), doc.unsaved) == ({}, 2)
        assert (await verdict).revision == 1
    assert (dict(doc.confirmed), doc.unsaved) == (dict(doc.nodes), 0)


async def test_a_transaction_is_one_commit_and_one_undo_step_or_nothing(url):
    async with join(url) as doc:
        with pytest.raises(ZeroDivisionError):
            async with doc.transaction() as edits:
                edits.create(kind="note", bounds=box(0, 0, 5, 5 / 1))
                edits.create(kind="note", bounds=box(0, 0, 5, 5 / doc.revision))
        async with doc.transaction("Two notes") as edits:
            edits.create(kind="note", bounds=box(0, 0, 5, 5))
            edits.create(kind="note", bounds=box(9, 0, 5, 5))
        assert (edits.commit.revision, edits.commit.label, len(doc.nodes)) == (1, "Two notes", 2)
        await doc.undo(edits.commit)
        assert len(doc.nodes) == 0
        await doc.redo()
        assert len(doc.nodes) == 2


async def test_another_clients_plan_under_the_same_action_id_is_no_acknowledgement(url):
    async with join(url) as first, join(url) as second:
        verdicts = first.submit([create("a")], action_id="same"), second.submit([create("b")], action_id="same")
        outcomes = await asyncio.gather(*verdicts, return_exceptions=True)
        assert {type(outcome) for outcome in outcomes} == {canvasbus.Commit, canvasbus.ActionIdConflictError}


async def test_presence_is_shared_restored_and_never_doubled(url):
    async with join(url, "ben") as ben:
        async with join(url) as ana:
            ana.set_presence({"cursor": [1, 2]})
            await until(lambda: ben.peers)
            ana.drop_connection()
            ana.set_presence({"cursor": [3, 4]})
            await until(lambda: [peer["state"] for peer in ben.peers.values()] == [{"cursor": [3, 4]}])
            assert (ben.peers[ana.me["id"]]["user"], dict(ana.peers), ben.revision) == ("ana", {}, 0)
            with pytest.raises(canvasbus.TooLargeError):
                ana.set_presence({"trail": "x" * 20_000})
        await until(lambda: not ben.peers)


async def test_a_reconnect_replaces_a_socket_that_is_still_half_open(url):
    async with join(url, "ben") as ben, raw(url, hello={"clientId": "tab"}) as old:
        await old.send({"type": "presence", "state": {"cursor": [1, 1]}})
        await until(lambda: ben.peers)
        async with raw(url, hello={"clientId": "tab"}):
            assert await old.close_code() == 1013
            await until(lambda: not ben.peers)


async def test_deleting_the_document_ends_the_stream_and_later_edits_with_the_reason(url):
    async with join(url) as doc, http(url) as api:
        stream = doc.commits()
        await api.delete("/api/docs/board")
        with pytest.raises(canvasbus.NotFoundError):
            await anext(stream)
        with pytest.raises(canvasbus.NotFoundError):
            await doc.submit([create("a")])


async def test_a_wrong_address_or_document_fails_at_once_with_the_cause(url):
    for address, options, error in [
        (f"http://127.0.0.1:{free_port()}", {}, canvasbus.DisconnectedError),
        (f"{url}/elsewhere", {}, canvasbus.DisconnectedError),
        ("127.0.0.1:8000", {}, canvasbus.InvalidError),
        (url, {"create": False}, canvasbus.NotFoundError),
    ]:
        with pytest.raises(error):
            async with join(address, timeout=1000, **options):
                pass


async def test_leaving_with_unsaved_edits_is_an_error(start_hub):
    server = await start_hub()
    with pytest.raises(canvasbus.DisconnectedError, match="1 edits were not confirmed"):
        async with join(server.url, timeout=2) as doc:
            await server.stop()
            verdict = doc.submit([create("a")])
    assert isinstance(verdict.exception(), canvasbus.DisconnectedError)
