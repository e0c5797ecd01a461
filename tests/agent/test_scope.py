"""Scoped conflicts against an oracle that keeps whole copies of the board and has geometry of its own."""

import cmath
import copy
import random
from collections import Counter
from itertools import pairwise

import pytest

from canvasbus import CommandBus, Principal, RevisionConflictError, box
from canvasbus.agent import build_agent_context
from tests.agent.support import BOT, bus_with
from tests.support.clients import create, delete, move, paint

IDS = [f"n{i}" for i in range(14)]
PERSON = Principal("ana")


def extent(node):
    """Left, top, right and bottom of the turned corners."""
    at = node["bounds"]
    corners = [complex(at[x], at[y]) for x in ("minX", "maxX") for y in ("minY", "maxY")]
    if node["rotation"]:
        centre = sum(corners) / 4
        corners = [centre + (corner - centre) * cmath.exp(1j * node["rotation"]) for corner in corners]
    xs, ys = [corner.real for corner in corners], [corner.imag for corner in corners]
    return min(xs), min(ys), max(xs), max(ys)


def shared(a, b):
    """The lesser side of what two extents share: zero along an edge, and negative if they are apart."""
    return min(min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1]))


def place(before, after):
    return extent(after) if after and (not before or extent(before) != extent(after)) else None


def applied(board, commands):
    board = copy.deepcopy(board)
    for command in commands:
        if command["type"] == "create":
            board[command["node"]["id"]] = {"rotation": 0, "payload": {}, **command["node"]}
        elif command["type"] == "delete":
            del board[command["id"]]
        else:
            node = board[command["id"]]
            node |= {**command["patch"], "payload": node["payload"] | command["patch"].get("payload", {})}
    return board


def reasons_to_conflict(boards, scope, commands):
    """`boards` are the states from the plan's revision to now."""
    targets = {command.get("id") or command["node"]["id"] for command in commands}
    planned = applied(boards[0], commands)
    places = [at for key in targets if (at := place(boards[0].get(key), planned.get(key)))]
    regions = [extent({"bounds": region, "rotation": 0}) for region in scope.get("regions", ())]
    for earlier, later in pairwise(boards):
        for key in earlier.keys() | later.keys():
            before, after = earlier.get(key), later.get(key)
            if before == after:
                continue
            if key in scope["nodes"]:
                yield "scope"
            if key in targets:
                yield "target"
            if any(node and shared(extent(node), region) >= 0 for node in (before, after) for region in regions):
                yield "region"
            if (at := place(before, after)) and any(shared(at, ours) > 0 for ours in places):
                yield "destination"


def somewhere(rng, size=3):
    """On a coarse grid, so that edges often meet."""
    return box(*(10 * rng.randrange(16) for _ in "xy"), *(10 * rng.randint(1, size) for _ in "wh"))


def random_commands(rng, board, ids):
    commands = []
    for key in rng.sample(ids, min(len(ids), rng.choice((1, 1, 2)))):
        if key not in board:
            commands.append(create(key, bounds=somewhere(rng), rotation=rng.choice((0, 0, 0.6))))
            continue
        patches = {"bounds": somewhere(rng)}, {"rotation": rng.choice((0, 0.6, 2.1))}
        updates = [{"type": "update", "id": key, "patch": patch} for patch in patches]
        commands.append(rng.choice([delete(key), paint(key, label="x" * rng.choice((1, 2, 400))), *updates]))
    return commands


def random_request(rng):
    return {
        "selected_ids": rng.sample(IDS, rng.choice((0, 0, 1, 2, 3))),
        "visible_ids": rng.sample(IDS, rng.choice((0, 0, 1))),
        "recent_ids": rng.sample(IDS, rng.choice((0, 0, 2))),
        "region": rng.choice((None, somewhere(rng, 8))),
        "area_only": rng.random() < 0.75,
        "maximum_nodes": rng.choice((1, 2, 4, 100)),
        "maximum_bytes": rng.choice((300, 700, 65_536)),
    }


def interleave(rng):
    """A plan, other people's commits, and then its verdict. Returns why it conflicted, if it did."""
    bus, boards = CommandBus(), [{}]

    def commit(commands):
        bus.submit({"actionId": f"p{bus.revision}", "commands": commands}, PERSON)
        boards.append(applied(boards[-1], commands))

    commit([create(key, bounds=somewhere(rng), rotation=rng.choice((0, 0, 0.6))) for key in IDS[:11]])
    request = random_request(rng)
    context = build_agent_context(bus.nodes, bus.revision, **request)
    commands = random_commands(rng, boards[1], [node["id"] for node in context.nodes] + ["new"])
    if rng.random() < 0.2:
        commands = random_commands(rng, boards[1], IDS)
    for _ in range(rng.randint(1, 3)):
        commit(random_commands(rng, boards[-1], IDS))

    reasons = frozenset(reasons_to_conflict(boards[1:], context.scope, commands))
    asked_again, nodes = build_agent_context(bus.nodes, bus.revision, **request), dict(bus.nodes)
    try:
        bus.submit({"actionId": "plan", "commands": commands, "expectedRevision": 1, "scope": context.scope}, BOT)
    except RevisionConflictError:
        assert reasons, "a conflict from an edit outside scope, targets and destination"
        assert bus.nodes == nodes
    else:
        assert not reasons, "a stale plan was committed"
        assert asked_again.nodes == context.nodes, "the planner would now be shown other nodes"
    return reasons


@pytest.mark.parametrize("first_seed", range(0, 12_000, 3_000))
def test_a_plan_conflicts_exactly_when_the_oracle_says(first_seed):
    outcomes = Counter(interleave(random.Random(seed)) for seed in range(first_seed, first_seed + 3_000))
    assert outcomes[frozenset()] > 500
    for reason in ("scope", "target", "region", "destination"):
        assert outcomes[frozenset({reason})] >= 10, f"too few runs were decided by {reason} alone"


def test_a_plan_older_than_the_log_conflicts():
    bus = bus_with(create("a"), create("far", 1000))
    bus.submit({"actionId": "elsewhere", "commands": [move("far", 2000)]})
    bus.document.log.trim(0)
    bus.submit({"actionId": "again", "commands": [move("far", 3000)]})
    bus.document.log.trim(0)
    bus.document.log.floor = bus.document.log.start
    with pytest.raises(RevisionConflictError, match="does not hold revision 1"):
        bus.submit({"actionId": "x", "commands": [move("a", 5)], "expectedRevision": 1, "scope": {"nodes": ["a"]}}, BOT)
