"""Batches reach the file through the journal or straight as segments, and come back the same either way."""

from random import Random

from canvasbus.core.document import Snapshot
from canvasbus_server.store.contract import Append, Outcome
from tests.store.logs import batch_on, end_of, opened, origin


async def test_any_mix_of_sizes_survives_any_restart(tmp_path, monkeypatch):
    monkeypatch.setattr("canvasbus_server.store.sqlite_log._JOURNAL_ROWS", 5)
    random, heads = Random(1), {doc: origin() for doc in "abcd"}
    logs = {doc: [] for doc in heads}
    for _ in range(25):
        async with opened(data=tmp_path) as store:
            for doc, head in heads.items():
                await store.create(doc, Snapshot(head, [b""]))
                assert await store.read(doc, 0, 1 << 30) == (head, logs[doc])
            for _ in range(random.randrange(12)):
                appends = []
                for doc in random.sample(list(heads), random.randint(1, 3)):
                    batch = batch_on(heads[doc], data=random.randbytes(random.choice([9, 9, 9, 30_000, 200_000])))
                    appends.append(Append(doc, heads[doc], batch, True))
                    heads[doc] = end_of(heads[doc], batch)
                    logs[doc].append(batch)
                assert set(await store.append(appends)) == {Outcome.DONE}
