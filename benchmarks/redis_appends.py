"""What an append costs the hub and Redis, in CPU time, for groups of several sizes.

Run from the repository's root: `python -m benchmarks.redis_appends`.
"""

import asyncio
import tempfile
import time
from pathlib import Path

from canvasbus_server.store.contract import Append, Outcome
from tests.cluster.redis_setups import Cluster, Single, tell
from tests.store.logs import batch_on, end_of, opened, start

BATCH = b"x" * 400
GROUPS = {1: 1_000, 20: 300, 500: 60}  # Documents in a group, and how many groups.


def redis_cpu(setup):
    lines = [line for server in setup.servers for line in tell(server, "INFO", "cpu").splitlines()]
    return sum(float(line.split(b":")[1]) for line in lines if line.startswith((b"used_cpu_sys:", b"used_cpu_user:")))


async def measure(setup, size, groups):
    async with opened(redis=setup.url, redis_prefix=f"size-{size}") as store:
        heads = {doc: await start(store, doc) for doc in (f"doc-{number}" for number in range(size))}
        for doc in heads:
            await store.follow(doc)
        plan = []
        for _ in range(groups + 1):
            plan.append([Append(doc, head, batch_on(head, BATCH), True) for doc, head in heads.items()])
            heads = {doc: end_of(head, batch) for doc, head, batch, _ in plan[-1]}
        await store.append(plan.pop(0))
        theirs, ours, started = redis_cpu(setup), time.process_time(), time.perf_counter()
        for group in plan:
            assert set(await store.append(group)) == {Outcome.DONE}
        elapsed, ours = time.perf_counter() - started, time.process_time() - ours
        theirs, each = redis_cpu(setup) - theirs, 1e6 / (size * groups)
    print(f"{type(setup).__name__:8}{size:10}{ours * each:14.1f}{theirs * each:16.1f}{elapsed / groups * 1e3:12.2f}")


def main():
    print("Redis    documents  hub µs/batch  Redis µs/batch  ms a group")
    with tempfile.TemporaryDirectory() as folder:
        for setup in (Single(Path(folder, "single")), Cluster(Path(folder, "cluster"), replicas=False)):
            with setup:
                for size, groups in GROUPS.items():
                    asyncio.run(measure(setup, size, groups))


if __name__ == "__main__":
    main()
