"""The Redis store when Redis, or the way to it, fails."""

import asyncio

import pytest
from redis.crc import key_slot

from canvasbus.core.document import Snapshot
from canvasbus.core.errors import StorageError
from canvasbus_server.store.contract import SERVER, Append, Outcome
from tests.cluster.redis_setups import Cluster, Sentinels, tell
from tests.faults.faults import frozen
from tests.faults.proxy import proxy_to
from tests.store.logs import batch_on, grow, offer, opened, start
from tests.support.clients import PATIENCE, until
from tests.support.processes import RedisProcess

ALL = 1 << 30


async def once_recovered(attempt):
    async with asyncio.timeout(PATIENCE):
        while True:
            try:
                if (result := await attempt()) is not Outcome.FAILED:
                    return result
            except StorageError:
                pass
            await asyncio.sleep(0.05)


async def test_an_append_whose_reply_is_lost_lands_once(redis):
    async with proxy_to(redis.port) as link, opened(redis=f"redis://127.0.0.1:{link.port}") as store:
        (head,), batches = await grow(store, await start(store))
        link.swallow_replies()
        outcome = asyncio.create_task(offer(store, head))
        await until(lambda: tell(redis, "XLEN", "canvasbus:{board}:log") == 2)
        link.cut()
        assert await outcome is Outcome.BEHIND
        assert (await store.read("board", 0, ALL)).batches == [*batches, batch_on(head)]


async def test_an_append_that_arrives_after_its_sender_gave_up_is_refused(redis):
    async with opened(redis=redis.url, redis_timeout=2) as store:
        (head,), batches = await grow(store, await start(store))
        tell(redis, "CONFIG", "RESETSTAT")
        with frozen(redis):
            assert await offer(store, head) is Outcome.FAILED
            await asyncio.sleep(0.05)
        assert await once_recovered(lambda: store.read("board", 0, ALL)) == (head, batches)
        assert b"errorstat_LATE" in tell(redis, "INFO", "errorstats")


async def test_nothing_is_refused_while_a_delayed_append_could_land(redis):
    async with proxy_to(redis.port) as link, opened(redis=f"redis://127.0.0.1:{link.port}", redis_timeout=60) as store:
        (head,), _ = await grow(store, await start(store))
        senders, link.is_refusing = link.hold_requests(), True
        outcome = asyncio.create_task(offer(store, head, b"delayed"))
        await until(lambda: any(b"delayed" in b"".join(sender.held) for sender in senders))
        for sender in senders:
            sender.transport.abort()
        assert await outcome is Outcome.FAILED
        link.is_refusing = False
        assert await offer(store, head, None) is Outcome.LOCKED
        assert list(await store.append([Append("board", head, None, False)])) == [Outcome.DONE]
        for sender in senders:
            sender.release()
        await until(lambda: tell(redis, "XLEN", "canvasbus:{board}:log") == 2)
        assert await offer(store, head, None) is Outcome.BEHIND


async def test_flushed_scripts_and_closed_connections_go_unnoticed(redis):
    async with opened(redis=redis.url) as store:
        (head,), _ = await grow(store, await start(store))
        tell(redis, "SCRIPT", "FLUSH")
        tell(redis, "CLIENT", "KILL", "TYPE", "normal")
        await asyncio.sleep(0.05)
        await grow(store, head)
        assert len((await store.read("board", 0, ALL)).batches) == 2


async def test_a_full_redis_refuses_growth_and_nothing_else(redis):
    async with opened(redis=redis.url) as store:
        (head,), batches = await grow(store, await start(store))
        other = await start(store, "other")
        tell(redis, "CONFIG", "SET", "maxmemory", 1)
        group = [Append("board", head, batch_on(head), True), Append("other", other, None, False)]
        assert list(await store.append(group)) == [Outcome.FAILED, Outcome.DONE]
        for growth in (start(store, "new"), store.put_blob("board", "asset", "cat", b"meow")):
            with pytest.raises(StorageError, match="out of memory"):
                await growth
        assert await store.read("board", 0, ALL) == (head, batches)
        await store.compact("board", snapshot := Snapshot(head, [b"small"]), 1)
        assert await store.load("board") == snapshot
        assert await store.delete("other")
        async with opened(redis=redis.url) as newcomer:
            assert await newcomer.list_documents("", 9) == [("board", 1)]
        tell(redis, "CONFIG", "SET", "maxmemory", 0)
        assert await offer(store, head) is Outcome.DONE


async def test_a_damaged_key_fails_its_own_document_alone(redis):
    async with opened(redis=redis.url) as store:
        heads = {doc: await start(store, doc) for doc in ("before", "damaged", "after")}
        tell(redis, "SET", "canvasbus:{damaged}:log", "not a stream")
        outcomes = await store.append([Append(doc, head, batch_on(head), True) for doc, head in heads.items()])
        assert list(outcomes) == [Outcome.DONE, Outcome.FAILED, Outcome.DONE]
        assert await store.list_documents("", 9) == [("after", 1), ("before", 1), ("damaged", 0)]
        tell(redis, "DEL", "canvasbus:{after}:snapshot")
        with pytest.raises(StorageError, match="missing"):
            await store.load("after")


async def test_what_replicas_lack_is_neither_acknowledged_nor_shown(tmp_path):
    with Sentinels(tmp_path) as setup:
        settings = {"redis": setup.url, "redis_replicas": 1, "redis_timeout": 2}
        primary, replica = setup.servers
        async with opened(**settings) as writer, opened(**settings) as reader:
            head = await start(writer)
            await grow(writer, await start(writer, "other"), doc="other")  # Loads the script.
            for store in (writer, reader):
                store.ear.positions["board"] = head
                await store.follow("board")
            await until(lambda: reader.ear.changes)
            with frozen(replica):
                assert await offer(writer, head) is Outcome.FAILED
                assert tell(primary, "XLEN", "canvasbus:{board}:log") == 1
                for store in (writer, reader):
                    with pytest.raises(StorageError, match="replicas"):
                        await store.read("board", 0, ALL)
                writer.signal(SERVER, b"end")
                await until(lambda: reader.ear.signals)
                assert reader.ear.batches == []
            assert (await once_recovered(lambda: writer.read("board", 0, ALL))).batches == [batch_on(head)]


async def test_a_name_that_moves_to_a_new_primary_is_followed(redis, tmp_path):
    with RedisProcess(tmp_path / "new", "--repl-diskless-sync-delay", "0") as new:
        async with proxy_to(redis.port) as name, opened(redis=f"redis://127.0.0.1:{name.port}") as store:
            await start(store)
            name.lead_to(new.port)
            tell(redis, "REPLICAOF", "127.0.0.1", new.port)
            head = await once_recovered(lambda: start(store, "next"))
            await grow(store, head, doc="next")
            assert tell(new, "XLEN", "canvasbus:{next}:log") == 1


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), replicas=False) as setup:
        yield setup


async def test_a_document_is_followed_when_its_slot_moves(cluster):
    source, slot = cluster.primary_of("board"), key_slot(b"board")
    target = next(server for server in cluster.servers if server is not source)
    source_id, target_id = (tell(server, "CLUSTER", "MYID") for server in (source, target))
    async with opened(redis=cluster.url) as store:
        heads, _ = await grow(store, await start(store))
        tell(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
        tell(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
        keys = tell(source, "CLUSTER", "GETKEYSINSLOT", slot, 99)
        tell(source, "MIGRATE", "127.0.0.1", target.port, "", 0, 30_000, "KEYS", *keys)
        assert len((await store.read("board", 0, ALL)).batches) == 1
        for server in (target, source):
            tell(server, "CLUSTER", "SETSLOT", slot, "NODE", target_id)
        await grow(store, heads[-1])
        assert tell(target, "XLEN", "canvasbus:{board}:log") == 2


async def test_a_stalled_shard_fails_its_own_documents_and_is_waited_for_once(cluster):
    async with opened(redis=cluster.url, redis_timeout=2) as store:
        heads = {doc: await start(store, doc) for doc in "abc"}
        stalled = cluster.primary_of("a")
        expected = [Outcome.FAILED if cluster.primary_of(doc) is stalled else Outcome.DONE for doc in heads]
        assert Outcome.DONE in expected
        with frozen(stalled):
            outcomes = await store.append([Append(doc, head, batch_on(head), True) for doc, head in heads.items()])
            assert list(outcomes) == expected
            refusal = asyncio.create_task(offer(store, heads["a"], doc="a"))
            await asyncio.sleep(0)
            assert refusal.result() is Outcome.FAILED
        assert await once_recovered(lambda: offer(store, heads["a"], doc="a")) is Outcome.DONE
