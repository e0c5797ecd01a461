"""What the hub relies on, for every store and every shape of Redis."""

import asyncio
import secrets
from functools import partial

import pytest

from canvasbus.core.document import Snapshot
from canvasbus.core.errors import NotFoundError
from canvasbus_server.store.contract import SERVER, Append, Outcome, StoredDocument
from tests.cluster.redis_setups import BUILDS, Cluster, Sentinels, Single
from tests.store.logs import batch_on, end_of, grow, offer, opened, origin, start

ALL = 1 << 30
SETUPS = {
    "sqlite": (None, {}),
    **{f"redis{number or ''}": (partial(Single, program=build), {}) for number, build in enumerate(BUILDS)},
    "sentinel-waiting": (partial(Sentinels, program=BUILDS[-1]), {"redis_replicas": 1}),
    "cluster": (partial(Cluster, replicas=False), {}),
    "cluster-waiting": (partial(Cluster, program=BUILDS[-1]), {"redis_replicas": 1}),
}


@pytest.fixture(scope="module", params=SETUPS)
def place(request, tmp_path_factory):
    make, settings = SETUPS[request.param]
    if make is None:
        yield {}
        return
    with make(tmp_path_factory.mktemp("redis")) as setup:
        yield {"redis": setup.url, "redis_timeout": 30, **settings}


@pytest.fixture
def reopen(place, tmp_path):
    return partial(opened, data=tmp_path, redis_prefix=secrets.token_hex(4), **place)


@pytest.fixture
async def store(reopen):
    async with reopen() as store:
        yield store


async def test_a_document_is_created_once(store):
    assert await store.load("board") is None
    assert await store.read("board", 0, ALL) is None
    snapshots = [Snapshot(origin(), [b"%d" % number, b""]) for number in range(8)]
    results = await asyncio.gather(*(store.create("board", snapshot) for snapshot in snapshots))
    assert results.count(True) == 1
    winner = snapshots[results.index(True)]
    assert await store.load("board") == winner
    assert await store.read("board", 0, ALL) == (winner.position, [])


async def test_batches_come_back_byte_for_byte_after_a_restart(reopen):
    async with reopen() as store:
        heads, batches = await grow(store, await start(store), 3, data=bytes(range(256)) * 300, commits=2)
    async with reopen() as store:
        assert await store.read("board", 0, ALL) == (heads[-1], batches)
        assert await offer(store, heads[-1]) is Outcome.DONE


@pytest.mark.parametrize("wrong", [{"history": "other"}, {"revision": 0}, {"revision": 2}, {"hash": 1}])
@pytest.mark.parametrize("data", [b"late", None])
async def test_only_the_exact_head_is_accepted(store, wrong, data):
    (head,), batches = await grow(store, await start(store))
    assert await offer(store, head._replace(**wrong), data) is Outcome.BEHIND
    assert await store.read("board", 0, ALL) == (head, batches)
    assert await offer(store, head, data) is Outcome.DONE


async def test_a_batch_sent_twice_lands_once(store):
    head = await start(store)
    assert [await offer(store, head), await offer(store, head)] == [Outcome.DONE, Outcome.BEHIND]
    assert (await store.read("board", 0, ALL)).batches == [batch_on(head)]


async def test_each_document_in_a_group_has_its_own_outcome(store):
    good, stale, checked = [await start(store, doc) for doc in ("good", "stale", "checked")]
    await grow(store, stale, doc="stale")
    outcomes = await store.append(
        [
            Append("stale", stale, batch_on(stale), True),
            Append("checked", checked, None, False),
            Append("absent", good, batch_on(good), True),
            Append("good", good, batch_on(good), True),
        ]
    )
    assert list(outcomes) == [Outcome.BEHIND, Outcome.DONE, Outcome.BEHIND, Outcome.DONE]
    assert await store.list_documents("", 9) == [("checked", 0), ("good", 1), ("stale", 1)]


async def test_a_group_may_hold_thousands_of_documents(store):
    head, docs = await start(store), [f"doc-{number}" for number in range(9_000)]
    docs[8_500] = "board"
    outcomes = await store.append([Append(doc, head, batch_on(head), True) for doc in docs])
    assert list(outcomes) == [Outcome.DONE if doc == "board" else Outcome.BEHIND for doc in docs]


async def test_reading_starts_at_the_batch_that_holds_the_next_commit(store):
    heads, batches = await grow(store, await start(store), 4, commits=3)
    for after, skipped in ((0, 0), (2, 0), (3, 1), (7, 2), (12, 4), (99, 4)):
        assert await store.read("board", after, ALL) == (heads[-1], batches[skipped:])


async def test_a_page_is_about_the_size_asked_for_and_never_empty(store):
    heads, batches = await grow(store, await start(store), 90, data=b"x" * 1_000)
    assert await store.read("board", 0, 1) == (heads[-1], batches[:1])
    page = await store.read("board", 5, 70_000)
    assert 60 <= len(page.batches) <= 71
    assert page.batches == batches[5 : 5 + len(page.batches)]


async def test_compaction_saves_the_snapshot_and_keeps_what_was_asked(store):
    heads, batches = await grow(store, await start(store), 5, commits=2)
    await store.compact("board", snapshot := Snapshot(heads[3], [b"new"]), 5)
    assert await store.load("board") == snapshot
    assert await store.read("board", 0, ALL) == (heads[-1], batches[2:])


@pytest.mark.parametrize("count", [0, 7, 8, 40])
async def test_a_snapshot_of_many_parts_comes_back_whole(store, count):
    (head,), _ = await grow(store, await start(store))
    await store.compact("board", snapshot := Snapshot(head, [bytes([at]) * 100_000 for at in range(count)]), 0)
    assert await store.load("board") == snapshot


async def test_a_load_never_mixes_two_snapshots(store):
    heads, _ = await grow(store, await start(store), 20)

    async def compact_often():
        for head in heads:
            await store.compact("board", Snapshot(head, [b"%d" % head.revision] * 50), 0)

    compacting = asyncio.create_task(compact_often())
    while not compacting.done():
        position, parts = await store.load("board")
        assert not position.revision or parts == [b"%d" % position.revision] * 50
    await compacting


async def test_compaction_never_trims_past_the_snapshot(store):
    heads, batches = await grow(store, await start(store), 3)
    await store.compact("board", Snapshot(heads[0], [b"new"]), 99)
    assert (await store.read("board", 0, ALL)).batches == batches[1:]
    await store.compact("board", Snapshot(heads[-1], [b"newer"]), 99)
    assert await store.read("board", 0, ALL) == (heads[-1], [])
    assert await offer(store, heads[-1]) is Outcome.DONE


async def test_a_snapshot_that_is_old_or_from_another_history_is_ignored(store):
    heads, batches = await grow(store, await start(store), 4)
    await store.compact("board", kept := Snapshot(heads[1], [b"kept"]), 0)
    last = heads[-1]
    for position in (heads[0], last._replace(hash=1), last._replace(history="other"), last._replace(revision=9)):
        await store.compact("board", Snapshot(position, [b"wrong"]), 4)
    await store.compact("absent", Snapshot(last, [b"wrong"]), 4)
    assert await store.load("board") == kept
    assert await store.load("absent") is None
    assert (await store.read("board", 0, ALL)).batches == batches


async def test_a_deleted_document_leaves_nothing_to_its_namesake(store):
    (old,), _ = await grow(store, await start(store))
    await store.put_blob("board", "asset", "cat", b"meow")
    assert [await store.delete("board"), await store.delete("board")] == [True, False]
    assert await offer(store, old) is Outcome.BEHIND
    assert await store.list_documents("", 9) == []
    head = await start(store)
    assert await store.read("board", 0, ALL) == (head, [])
    assert await store.list_blobs("board", "asset") == {}
    assert await offer(store, old) is Outcome.BEHIND
    assert await offer(store, head) is Outcome.DONE


async def test_documents_are_listed_in_order_a_page_at_a_time(store):
    docs = sorted(["A", "a", "a-1", "a.b", "a:head", "b@c", "Z9", "_"])
    for doc in docs:
        await start(store, doc)
    assert await store.list_documents("", 3) == [(doc, 0) for doc in docs[:3]]
    assert await store.list_documents(docs[2], 99) == [(doc, 0) for doc in docs[3:]]


@pytest.mark.parametrize("doc", ["board", SERVER])
async def test_blobs_are_kept_by_kind_and_name(store, doc):
    await start(store)
    odd = '{"name": "é*\n:"}'
    for kind, name, data in (("asset", odd, b"old"), ("asset", odd, b"\0\xff"), ("asset", "e", b""), ("a", "x", b"1")):
        await store.put_blob(doc, kind, name, data)
    assert await store.list_blobs(doc, "asset") == {odd: 2, "e": 0}
    assert await store.list_blobs(doc, "a") == {"x": 1}
    assert [await store.get_blob(doc, "asset", name) for name in (odd, "e", "x")] == [b"\0\xff", b"", None]
    assert [await store.delete_blob(doc, "asset", odd), await store.delete_blob(doc, "asset", odd)] == [True, False]


async def test_a_blob_needs_its_document(store):
    with pytest.raises(NotFoundError):
        await store.put_blob("absent", "asset", "cat", b"meow")
    assert await store.list_blobs("absent", "asset") == {}


async def test_a_whole_document_is_installed_or_left_alone(store):
    (old,), _ = await grow(store, await start(store))
    await store.put_blob("board", "asset", "old", b"old")
    heads, batches = [origin()], []
    for _ in range(5):
        batches.append(batch_on(heads[-1], b"x" * 400_000))
        heads.append(end_of(heads[-1], batches[-1]))
    stored = StoredDocument(Snapshot(heads[3], [b"whole"]), batches[1:], [("asset", "new", b"new")])
    assert not await store.install("board", stored, replace=False)
    assert (await store.read("board", 0, ALL)).head == old
    assert await store.install("board", stored, replace=True)
    assert await store.load("board") == stored.snapshot
    assert await store.read("board", 0, ALL) == (heads[-1], batches[1:])
    assert await store.list_blobs("board", "asset") == {"new": 3}
    assert await offer(store, heads[-1]) is Outcome.DONE
    assert await store.install("bare", StoredDocument(stored.snapshot, [], []), replace=False)
    assert await store.list_documents("", 9) == [("bare", 3), ("board", 6)]


async def test_slots_are_limited_until_released_or_expired(store):
    assert [await store.claim_slot("ana", holder, 2, 600) for holder in "ab"] == [0, 0]
    assert 0 < await store.claim_slot("ana", "c", 2, 600) <= 600
    assert await store.claim_slot("ben", "c", 1, 0.01) == 0
    await store.release_slot("ana", "a")
    assert await store.claim_slot("ana", "c", 2, 600) == 0
    await asyncio.sleep(0.02)
    assert await store.claim_slot("ben", "d", 1, 600) == 0
