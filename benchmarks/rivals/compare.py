"""Runs canvasbus and its rivals in turn on the same workloads, and prints the medians and ratios.

python benchmarks/rivals/compare.py [--runs N] [--only NAME,NAME] [WORKLOAD ...]

Needs Linux, two cores, redis-server and Node 22.12 or later. The rivals are installed from npm on first use.
"""

import argparse
import subprocess
import sys
from collections import defaultdict
from statistics import median

from contenders import HERE, OURS, RIVALS, drive

SECONDS = 4
TARGET_P99 = 100
PRECISION = 1.06
EDITS_PER_WRITER = 30
#: Clients in a room, writers among them, and rooms: loads that every contender carries.
COMMON_LOADS = ((2, 1, 100), (4, 2, 50), (20, 10, 8), (200, 20, 1))


def is_carried(result):
    # A server that merges overwritten values may deliver fewer than were sent.
    return result is not None and result["seen"] > 0.5 and result["p99"] < TARGET_P99


def highest_load(contender, start, job_for):
    """The largest size that is carried, to within 6%, and how busy the server and the driver were at it."""
    carried, failed, best, size, step = 0, None, {"server": 0, "driver": 0}, start, 1.11
    while size > 1 and (failed is None or failed > max(carried * PRECISION, carried + 1)):
        # A stall of the machine can spoil a run, so a load that fails with time to spare gets a second try.
        for _ in range(2):
            result = drive(contender, "steady", seconds=SECONDS, **job_for(size))
            if is_carried(result) or result is None or result["p50"] > TARGET_P99:
                break
        if is_carried(result):
            carried, best = size, result
        else:
            failed = size
        size = round(size * step if failed is None else (carried + failed) / 2 if carried else size / step)
    return carried, {"server busy %": best["server"] * 100, "driver busy %": best["driver"] * 100}


def crowd(contender):
    start = 750 if "msgpack" in contender else 550 if "json" in contender else 230 if "16ms" in contender else 100
    editors, busy = highest_load(contender, start, lambda n: {"rooms": 1, "clients": n + 1, "writers": n})
    return {"editors +": editors, **busy}


def rooms(contender):
    start = 540 if contender in OURS else 80 if contender == "tldraw-sqlite" else 270
    count, busy = highest_load(contender, start, lambda n: {"rooms": n, "clients": 4, "writers": 2})
    return {"edits/s +": count * 2 * EDITS_PER_WRITER, **busy}


def cost(contender):
    figures = {}
    for clients, writers, count in COMMON_LOADS:
        result = drive(contender, "steady", seconds=SECONDS, rooms=count, clients=clients, writers=writers)
        figures[f"rooms of {clients}: CPU us/edit -"] = result["cpuPerEdit"]
        figures[f"rooms of {clients}: p99 ms -"] = result["p99"]
        if clients == 4:
            figures["bytes per delivered move -"] = result["bytes"]
    return figures


def idle(contender):
    return {"ms to another client -": drive(contender, "idle", edits=60)["p50"]}


def cursors(contender):
    result = drive(contender, "steady", seconds=SECONDS, rooms=1, clients=201, writers=200, cursors=True)
    return {"server busy % -": result["server"] * 100, "p99 ms": result["p99"]}


def join(contender):
    result = drive(contender, "joining", nodes=10_000, joins=15)
    return {"ms -": result["time"], "server CPU ms -": result["cpu"]}


def memory(contender):
    return (
        {"KB per idle socket": drive(contender, "memory", clients=10_000)["bytes"] / 1000} if contender in OURS else {}
    )


def print_figure(name, samples):
    """A name ends in + if more is better and in - if less is. The ratio is to the best rival."""
    medians = {contender: median(values) for contender, values in samples.items()}
    pick = {"+": max, "-": min}.get(name[-1])
    rivals = [value for contender, value in medians.items() if contender in RIVALS]
    print(f"\n{name.rstrip(' +-')}")
    for contender, value in medians.items():
        ratio = f"{value / pick(rivals):5.2f}x" if pick and rivals and pick(rivals) and contender in OURS else ""
        spread = f"({min(samples[contender]):,.1f} to {max(samples[contender]):,.1f})"
        print(f"  {contender:16} {value:10,.1f}  {spread:26} {ratio}", flush=True)


def main():
    workloads = {job.__name__: job for job in (crowd, rooms, cost, idle, cursors, join, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=list(workloads), help=", ".join(workloads))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default=",".join(OURS + RIVALS), help="default: %(default)s")
    options = parser.parse_args()
    if not (HERE / "node_modules").exists():
        subprocess.run(["npm", "install", "--no-package-lock"], cwd=HERE, stdout=sys.stderr, check=True)
    for name in options.workloads:
        samples = defaultdict(lambda: defaultdict(list))
        for _ in range(options.runs):
            for contender in options.only.split(","):
                for figure, value in workloads[name](contender).items():
                    samples[f"{name}: {figure}"][contender].append(value)
        for figure, by_contender in samples.items():
            print_figure(figure, by_contender)


if __name__ == "__main__":
    main()
