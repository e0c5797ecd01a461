"""Several nodes on one Redis: following, signals and the lock."""

import asyncio
import time
from contextlib import AsyncExitStack

import msgpack
import pytest

from canvasbus_server.store.contract import SERVER, Append, Outcome
from tests.cluster.redis_setups import tell
from tests.store.logs import batch_on, end_of, grow, offer, opened, start
from tests.support.clients import until

LOCK = "canvasbus:{board}:lock"


@pytest.fixture
async def nodes(redis):
    async with AsyncExitStack() as stack:
        yield [await stack.enter_async_context(opened(redis=redis.url)) for _ in range(3)]


async def follow_together(head, *stores):
    for store in stores:
        store.ear.positions["board"] = head
        await store.follow("board")
    await until(lambda: all(store.ear.changes for store in stores))
    for store in stores:
        store.ear.changes.clear()


async def hear_all_from(sender, *hearers):
    """Notes keep their order, so whatever was sent before this one has arrived."""
    sender.signal(SERVER, b"end")
    await until(lambda: all((SERVER, b"end") in hearer.ear.signals for hearer in hearers))
    for hearer in hearers:
        hearer.ear.signals.remove((SERVER, b"end"))


async def test_batches_and_signals_reach_followers_alone_and_in_order(nodes):
    writer, follower, stranger = nodes
    await follow_together(head := await start(writer), writer, follower)
    _, batches = await grow(writer, head, 20)
    for number in range(20):
        writer.signal("board", bytes([number]))
    await hear_all_from(writer, follower, stranger)
    assert follower.ear.batches == [("board", batch) for batch in batches]
    assert follower.ear.signals == [("board", bytes([number])) for number in range(20)]
    assert writer.ear.batches == writer.ear.signals == stranger.ear.batches == stranger.ear.signals == []


async def test_a_document_that_nobody_else_follows_is_not_published(nodes, redis):
    writer, follower, _ = nodes
    await follow_together(head := await start(writer), writer, follower)
    await follower.unfollow("board")
    await hear_all_from(follower, writer)
    tell(redis, "CONFIG", "RESETSTAT")
    await grow(writer, head, 20, data=b"x" * 100_000)
    await hear_all_from(writer, follower)
    received = int(tell(redis, "INFO", "stats").split(b"total_net_input_bytes:")[1].split()[0])
    assert received < 1.5 * 20 * 100_000


async def test_a_large_batch_is_left_for_followers_to_read(nodes):
    writer, follower, _ = nodes
    await follow_together(head := await start(writer), writer, follower)
    await grow(writer, head, data=b"x" * 2_000_000)
    await hear_all_from(writer, follower)
    assert follower.ear.changes
    assert not follower.ear.batches


async def test_a_batch_that_comes_while_a_room_loads_is_made_up_for(nodes):
    writer, loader, _ = nodes
    await follow_together(head := await start(writer), writer, loader)
    del loader.ear.positions["board"]
    await grow(writer, head)
    await hear_all_from(writer, loader)
    assert loader.ear.batches == loader.ear.changes == []
    loader.ear.positions["board"] = head
    await until(lambda: loader.ear.changes)


async def test_a_batch_that_nobody_announced_is_found_by_polling(nodes):
    silent, follower, _ = nodes
    follower.ear.positions["board"] = head = await start(silent)
    await follower.follow("board")
    await grow(silent, head)
    await until(lambda: follower.ear.changes)


async def test_prefixes_and_databases_keep_servers_apart(nodes, redis):
    await start(nodes[0])
    async with opened(redis=redis.url, redis_prefix="other") as prefixed, opened(redis=f"{redis.url}/1") as numbered:
        await hear_all_from(nodes[0], nodes[1])
        for store in (prefixed, numbered):
            assert await store.list_documents("", 9) == store.ear.signals == []
        await start(prefixed)
    assert {key.split(b":")[0] for key in tell(redis, "KEYS", "*")} == {b"canvasbus", b"other"}


async def test_an_uncontended_append_leaves_no_lock(nodes, redis):
    heads = [await start(nodes[0])]
    for store in nodes * 2:
        heads, _ = await grow(store, heads[-1])
        assert not tell(redis, "EXISTS", LOCK)


@pytest.fixture
def long_leases(monkeypatch):
    """So that a slow machine cannot end a turn."""
    monkeypatch.setattr("canvasbus_server.store.redis.appender.SHORTEST_LEASE_MS", 600_000)


async def test_the_lock_goes_round_in_the_order_asked_for(nodes, redis, long_leases):
    first, second, third = nodes
    stale = await start(first)
    (head,), _ = await grow(first, stale)
    await follow_together(head, *nodes)
    assert await offer(second, stale) is Outcome.BEHIND
    assert [await offer(store, head) for store in (third, first, third)] == [Outcome.LOCKED] * 3
    assert list(await first.append([Append("board", head, None, False)])) == [Outcome.DONE]
    assert await offer(first, head) is Outcome.LOCKED
    for store, waiter in ((second, third), (third, first)):
        waiter.ear.changes.clear()
        assert await offer(store, head) is Outcome.DONE
        await until(lambda: waiter.ear.changes)  # noqa: B023
        head = end_of(head, batch_on(head))
    assert await offer(first, head, None) is Outcome.DONE
    assert not tell(redis, "EXISTS", LOCK)


async def test_a_read_that_is_behind_takes_no_lock(nodes, redis):
    await grow(nodes[0], stale := await start(nodes[0]))
    assert list(await nodes[1].append([Append("board", stale, None, False)])) == [Outcome.BEHIND]
    assert not tell(redis, "EXISTS", LOCK)


async def test_a_holder_that_stalls_loses_the_lock_and_cannot_write(nodes):
    writer, sleeper, dead = nodes
    stale = await start(writer)
    (head,), batches = await grow(writer, stale)
    assert await offer(sleeper, stale) is Outcome.BEHIND
    await offer(dead, stale)
    while await offer(writer, head, b"next") is Outcome.LOCKED:
        await asyncio.sleep(0.05)
    assert await offer(sleeper, head, b"too late") is Outcome.BEHIND
    assert (await writer.read("board", 0, 1 << 20)).batches == [*batches, batch_on(head, b"next")]


async def test_a_slow_node_gets_a_lease_that_it_can_use(nodes, redis):
    fast, slow, _ = nodes
    await grow(fast, stale := await start(fast))
    for _ in range(2):
        asyncio.get_running_loop().call_soon(time.sleep, 0.2)  # As a busy event loop would.
        await slow.append([Append("board", stale, None, False)])
    assert await offer(slow, stale) is Outcome.BEHIND
    assert msgpack.unpackb(tell(redis, "GET", LOCK))[0]["lease"] >= 1_000


async def test_racing_nodes_never_both_win_even_with_no_lock(nodes, redis):
    head = await start(nodes[0])
    for _ in range(30):
        tell(redis, "DEL", LOCK)
        outcomes = await asyncio.gather(*(offer(store, head, bytes([at])) for at, store in enumerate(nodes, 1)))
        assert outcomes.count(Outcome.DONE) == 1
        head = end_of(head, batch_on(head, bytes([outcomes.index(Outcome.DONE) + 1])))
    assert (await nodes[0].read("board", 30, 1)).head == head
