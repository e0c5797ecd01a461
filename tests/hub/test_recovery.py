"""Crashes, failing stores, slow readers and lost connections."""

import asyncio
import signal
import socket
import subprocess
from contextlib import AsyncExitStack, closing, suppress
from itertools import pairwise

import anyio.to_thread
import pytest
from websockets.asyncio.server import serve

import canvasbus
from canvasbus.client.connection import Backoff
from canvasbus.core.wire import MSGPACK
from tests.support.clients import create, delete, http, join, move, paint, raw, submit, until
from tests.support.processes import CANVASBUS, SECRET, clean_environment


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
async def test_every_acknowledged_commit_survives_a_stop_in_mid_write(request, backend, spawn_hub, number):
    hub, acknowledged = spawn_hub(snapshot_commits=50, **backend), []

    async def write(user):
        async with join(hub.url, user) as doc:
            for n in range(100_000):
                acknowledged.append(await doc.submit([create(f"{user}-{n}")]))

    writers = [asyncio.create_task(write(f"u{n}")) for n in range(8)]
    await until(lambda: len(acknowledged) > 400)
    await anyio.to_thread.run_sync(hub.kill, number)
    for writer in writers:
        writer.cancel()
    await asyncio.wait(writers)
    if backend:
        request.getfixturevalue("redis").kill()
        request.getfixturevalue("redis").start()
    hub.start()
    async with join(hub.url) as doc:
        assert {commit.commands[0]["node"]["id"] for commit in acknowledged} <= set(doc.nodes)
        assert doc.revision == len(doc.nodes) >= max(commit.revision for commit in acknowledged)


async def test_pending_edits_land_exactly_once_across_a_crash(backend, spawn_hub):
    hub = spawn_hub(**backend)
    async with join(hub.url) as doc:
        stream = doc.commits()
        verdicts = [doc.submit([create(f"n{n}")]) for n in range(4000)]
        await verdicts[10]
        hub.kill()
        await anyio.to_thread.run_sync(hub.start)
        assert [(await verdict).revision for verdict in verdicts] == list(range(1, 4001))
        assert [(await anext(stream)).revision for _ in verdicts] == list(range(1, 4001))


async def test_a_store_that_fails_during_a_load_refuses_the_join_and_loses_nothing(backend, start_hub, monkeypatch):
    server = await start_hub(**backend)
    async with join(server.url) as doc:
        await doc.submit([create("a")])
    await server.stop()
    server = await start_hub(**backend)

    async def fail(*arguments):
        raise canvasbus.StorageError("the disk is on fire")

    for step in ("load", "read"):
        with monkeypatch.context() as patch:
            patch.setattr(server.hub.store, step, fail)
            async with http(server.url) as api:
                assert (await api.put("/api/docs/board")).status_code == 503
            with pytest.raises(AssertionError, match="on fire"):
                async with raw(server.url):
                    pass
    async with join(server.url) as doc:
        assert (doc.revision, list(doc.nodes)) == (1, ["a"])


@pytest.mark.parametrize("is_written", [True, False], ids=["reply-lost", "write-lost"])
async def test_an_unconfirmed_write_is_resent_in_order_and_nothing_leaks_first(server, monkeypatch, is_written):
    append, release = server.hub.store.append, asyncio.Event()

    async def stall_then_fail(appends):
        monkeypatch.undo()
        await release.wait()
        if is_written:
            await append(appends)
        raise canvasbus.StorageError("no reply")

    async with join(server.url) as ana, join(server.url, "ben") as ben:
        await ana.submit([create("a")])
        monkeypatch.setattr(server.hub.store, "append", stall_then_fail)
        first = ana.submit([move("a", 1)])
        await until(lambda: server.hub.store.append == append)
        second = ana.submit([move("a", 2)])
        assert (server.hub.rooms["board"].document.nodes["a"]["bounds"]["minX"], first.done()) == (0, False)
        release.set()
        assert [(await first).revision, (await second).revision] == [2, 3]
        await ben.wait_for_revision(3)
        assert ben.nodes["a"]["bounds"]["minX"] == 2


async def test_an_offline_edit_of_a_deleted_node_is_rejected_visibly(server):
    async with join(server.url) as ana:
        await ana.submit([create("a"), create("b")])
        ana.drop_connection()
        doomed, fine = ana.submit([paint("a", fill="red")]), ana.submit([move("b", 5)])
        assert ana.nodes["a"]["payload"] == {"fill": "red"}
        await server.hub.submit("board", submit("d", delete("a")))
        with pytest.raises(canvasbus.InvalidError, match="'a' does not exist"):
            await doomed
        assert ((await fine).revision, list(ana.nodes)) == (3, ["b"])


async def test_one_action_on_two_sockets_at_once_is_one_commit(backend, start_hub):
    one = await start_hub(**backend)
    other = await start_hub(**backend) if backend else one
    async with raw(one.url) as first, raw(other.url, codec=MSGPACK) as second:
        for n in range(1, 31):
            plan = submit(f"a{n}", create(f"n{n}"))
            answers = await asyncio.gather(first.ask(plan), second.ask(plan))
            assert [(answer["type"], answer["revision"]) for answer in answers] == [("commit", n)] * 2


async def test_a_resend_whose_commit_was_trimmed_is_not_committed_again(backend, start_hub):
    options = {"retained_commits": 5, "snapshot_commits": 10, **backend}
    server = await start_hub(**options)
    async with raw(server.url) as client:
        for n in range(150):
            await client.ask(submit(f"a{n}", create(f"n{n}")))
    await server.stop()
    async with raw((await start_hub(**options)).url) as client:
        assert (await client.ask(submit("a0", create("n0"))))["error"]["code"] == "outcome_unknown"
        assert (await client.ask(submit("a149", create("n149"))))["revision"] == 150


def test_backoff_grows_with_jitter_up_to_a_cap():
    runs = [[backoff.next_delay() for _ in range(12)] for backoff in (Backoff(), Backoff())]
    assert runs[0] != runs[1]
    assert all(run[0] <= 0.1 and 1.25 <= run[-1] <= 5 for run in runs)


async def test_a_server_that_accepts_and_closes_does_not_reset_the_backoff(monkeypatch):
    delays, next_delay = [], Backoff.next_delay
    monkeypatch.setattr(Backoff, "next_delay", lambda self: delays.append(next_delay(self)) or 0)

    async def hang_up(connection):
        await connection.close(1013 if len(delays) < 7 else 4403)

    async with serve(hang_up, "127.0.0.1", 0) as mock:
        with pytest.raises(canvasbus.DisconnectedError, match="4403"):
            async with join(f"http://127.0.0.1:{mock.sockets[0].getsockname()[1]}"):
                pass
    assert len(delays) == 7
    assert all(earlier <= later for earlier, later in pairwise(delays[:6:2]))
    assert delays[-1] >= 1.25


@pytest.mark.parametrize("direct", [True, False], ids=["direct", "stock-asgi"])
async def test_clients_that_stop_reading_are_dropped_and_can_resume(backend, start_hub, direct):
    limit, crowd = 200_000, 200
    server = await start_hub(direct=direct, max_queue_bytes=limit, **backend)
    async with join(server.url) as ana, AsyncExitStack() as stack:
        stalled = []
        for n in range(crowd):
            narrow = socket.socket()
            narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            narrow.connect(("127.0.0.1", server.port))
            stalled.append(
                client := await stack.enter_async_context(raw(server.url, f"u{n}", sock=narrow, close_timeout=0))
            )
            client.socket.transport.pause_reading()
        room, stream = server.hub.rooms["board"], ana.commits()
        await ana.submit([create("a")])
        while len(room.audience.members) > 1 and ana.revision < 300:
            await ana.submit([paint("a", label=f"{ana.revision}" + "x" * 50_000)])
            assert max(session.outbox.backlog for session in server.hub.sessions) < limit + 60_000
            if (
                server.hub.services.metrics.registry.get_sample_value(
                    "canvasbus_drops_total", {"reason": "slow_reader"}
                )
                == crowd
            ):
                break
        else:
            pytest.fail("the stalled clients were not dropped")
        assert [(await anext(stream)).revision for _ in range(ana.revision)] == list(range(1, ana.revision + 1))
        position = {key: stalled[0].welcome[key] for key in ("history", "revision", "hash")}
        async with raw(server.url, "u0", hello={"position": position}) as back:
            assert back.welcome["resumed"]
            assert [(await back.receive("commit"))["revision"] for _ in range(ana.revision)][-1] == ana.revision


async def test_a_client_that_falls_behind_and_recovers_gets_an_intact_stream(start_hub):
    server = await start_hub(max_queue_bytes=50_000_000)
    async with join(server.url) as ana, raw(server.url, "ben") as ben:
        await ana.submit([create("a")])
        ben.socket.transport.pause_reading()
        for n in range(400):
            await ana.submit([paint("a", label="x" * (n * 7919 % 70_000))])
        assert max(session.outbox.backlog for session in server.hub.sessions) > 0
        ben.socket.transport.resume_reading()
        assert [(await ben.receive("commit"))["revision"] for _ in range(401)] == list(range(1, 402))


@pytest.mark.parametrize("direct", [True, False], ids=["direct", "stock-asgi"])
async def test_heartbeats_keep_an_idle_socket_through_a_proxy_and_find_a_dead_one(start_hub, direct):
    server, silences = await start_hub(direct=direct, heartbeat_seconds=1), []

    async def pipe(reader, writer):
        with closing(writer), suppress(ConnectionError):
            try:
                while data := await asyncio.wait_for(reader.read(65536), 3):
                    writer.write(data)
            except TimeoutError:
                silences.append(writer)

    async def proxy(reader, writer):
        from_hub, to_hub = await asyncio.open_connection("127.0.0.1", server.port)
        await asyncio.gather(pipe(reader, to_hub), pipe(from_hub, writer))

    async with await asyncio.start_server(proxy, "127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        async with raw(url, ping_interval=None) as idle, raw(server.url, "gone", close_timeout=0) as dead:
            dead.socket.transport.pause_reading()
            await asyncio.sleep(3.5)
            await until(lambda: len(server.hub.sessions) == 1)
            assert ((await idle.ask(submit("1", create("a"))))["revision"], silences) == (1, [])


def test_a_second_process_on_one_sqlite_folder_is_refused(spawn_hub):
    hub = spawn_hub()
    command = [*CANVASBUS, "serve", "--port", "0", "--data", hub.env["CANVASBUS_DATA"]]
    second = subprocess.run(command, env=clean_environment(secret=SECRET), capture_output=True, text=True, timeout=60)
    assert second.returncode != 0
    assert "another canvasbus process is using" in second.stderr and "Traceback" not in second.stderr


async def test_an_edit_whose_refusal_was_lost_is_not_resent_over_a_later_one(server):
    async with join(server.url) as ana, join(server.url, "ben") as ben:
        await ana.submit([create("mine")])
        ana.connection.set_reading(False)
        refused = ana.submit([move("late", 1), paint("mine", label="old")])
        later = ana.submit([paint("mine", label="new")])
        await ben.wait_for_revision(2)
        await ben.submit([create("late")])
        ana.drop_connection()
        with pytest.raises(canvasbus.OutcomeUnknownError):
            await refused
        assert ((await later).revision, ana.revision, ana.nodes["mine"]["payload"]) == (2, 3, {"label": "new"})
