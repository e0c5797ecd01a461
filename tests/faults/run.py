"""Faults under load, judged by the history checker. The long run is `python -m tests.faults.run`."""

import argparse
import asyncio
import logging
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from random import Random

from canvasbus.load import HistoryChecker
from tests.cluster.redis_setups import Cluster, Sentinels, Single
from tests.faults import faults
from tests.faults.rig import rigged
from tests.faults.workload import Workload
from tests.support.clients import join, token

_PATIENCE = 90  # Seconds.
_EDITORS = 3


@dataclass(frozen=True)
class Scenario:
    setup: type
    faults: tuple
    #: Its part of the long run's faults and commits.
    share: float
    replicas: int = 0
    #: Whether Redis itself forgets a tail, so that the most to ask is that clients are told.
    loses_tails: bool = False


_WITH_FAILOVERS = (faults.fail_over,) * 4 + faults.ANYWHERE
SCENARIOS = {
    "single": Scenario(Single, faults.ANYWHERE + faults.ON_ONE_REDIS, 0.7),
    "restore": Scenario(Single, (faults.restore_older_file,) * 4 + faults.ANYWHERE, 0.06, loses_tails=True),
    "sentinel": Scenario(Sentinels, _WITH_FAILOVERS, 0.06, loses_tails=True),
    "sentinel-waiting": Scenario(Sentinels, _WITH_FAILOVERS, 0.06, replicas=1),
    "cluster": Scenario(Cluster, _WITH_FAILOVERS, 0.06, loses_tails=True),
    "cluster-waiting": Scenario(Cluster, _WITH_FAILOVERS, 0.06, replicas=1),
}


async def run(scenario, folder, plan, *, seed, commits=0, docs=2, burst=6, program="redis-server", patience=_PATIENCE):
    """Suffer each fault of the plan in turn, and go on editing until there are enough commits."""
    random, names = Random(seed), [f"doc-{number}" for number in range(docs)]
    workload, complaints = Workload(Random(seed), burst), []
    async with AsyncExitStack() as stack:
        setup = scenario.setup(folder, program)
        rig = await stack.enter_async_context(rigged(setup, names, redis_replicas=scenario.replicas))
        checker = HistoryChecker([hub.url for hub in rig.hubs], token=token("auditor", "admin"), patience=patience)
        await stack.enter_async_context(checker)
        parts = [(f"editor-{number}", "editor", workload.edit) for number in range(_EDITORS)]
        work = []
        for name in names:
            for user, role, play in (*parts, ("planner", "agent", workload.plan)):
                client = join(rig.url, user, role, name, encoding=random.choice(["msgpack", "json"]))
                work.append((play, checker.watch(await stack.enter_async_context(client))))
        tasks = [asyncio.create_task(play(doc)) for play, doc in work]
        try:
            for number, fault in enumerate(plan, 1):
                while workload.acknowledged < commits * number / (len(plan) + 1):
                    await workload.await_progress(patience)
                await faults.pause(random, 0.3)
                await workload.await_progress(patience)
                print(f"{number}/{len(plan)} {fault.__name__} at {workload.acknowledged:,} commits", file=sys.stderr)
                await fault(rig, random)
            await workload.await_progress(patience)
            while workload.acknowledged < commits:
                await workload.await_progress(patience)
            workload.is_running = False
            await asyncio.wait_for(asyncio.gather(*tasks), patience)
        except TimeoutError as error:
            complaints.append(f"editing did not recover: {error}")
        finally:
            for task in tasks:
                task.cancel()
        verdict = await checker.verdict()
        for _, doc in work:
            await doc.close()
    for hub in rig.hubs:
        crashes = re.findall(r"^.*\n  \| Traceback(?:.*\n  \|)*.*", hub.log.read_text(), re.MULTILINE)
        complaints += (f"a hub logged an exception: {crash}" for crash in crashes)
    for complaint in complaints:
        verdict.fault("unchecked", complaint)
    return verdict


def has_passed(scenario, verdict):
    return set(verdict.faults) <= ({"lost_reported"} if scenario.loses_tails else set())


def shuffled(kinds, count, random):
    """Every kind comes once before any comes again."""
    plan = []
    while len(plan) < count:
        plan += random.sample(kinds, len(kinds))
    return plan[:count]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"any of {', '.join(SCENARIOS)}; all by default")
    parser.add_argument("--faults", type=int, default=210)
    parser.add_argument("--commits", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--program", default="redis-server", help="the Redis or Valkey to run")
    parser.add_argument("--patience", type=float, default=_PATIENCE, help="seconds allowed for a recovery")
    options = parser.parse_args()
    logging.getLogger("canvasbus.client").setLevel(logging.ERROR)  # Each reset is counted instead.
    chosen = {name: SCENARIOS[name] for name in options.scenarios or SCENARIOS}
    failed, totals = [], Counter()
    for name, scenario in chosen.items():
        share, started = scenario.share / sum(each.share for each in chosen.values()), time.monotonic()
        plan = shuffled(scenario.faults, round(options.faults * share), Random(options.seed))
        sizes = {"commits": options.commits * share, "docs": 4, "burst": 60, "patience": options.patience}
        with tempfile.TemporaryDirectory(prefix="canvasbus-faults-") as folder:
            verdict = asyncio.run(
                run(scenario, Path(folder), plan, seed=options.seed, program=options.program, **sizes)
            )
        failed += [] if has_passed(scenario, verdict) else [name]
        totals += Counter(faults=len(plan)) + verdict.counts + verdict.faults
        print(f"{name}: {'FAILED' if name in failed else 'passed'} in {time.monotonic() - started:.0f} s")
        for title, counts in (("faults", Counter(f.__name__ for f in plan)), ("checked", verdict.counts)):
            print(f"  {title}: {_listed(counts)}")
        for kind, count in verdict.faults.items():
            print(f"  {kind} ({count:,}): {verdict.examples[kind][0]}")
        sys.stdout.flush()
    print(f"{'FAILED' if failed else 'passed'}: {_listed(totals)}")
    return bool(failed)


def _listed(counts):
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


if __name__ == "__main__":
    sys.exit(main())
