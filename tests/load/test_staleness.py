"""The checker's rules and the core's were written apart. On random boards they must agree."""

from random import Random

import pytest

from canvasbus import CommandBus, RevisionConflictError, box
from canvasbus.load.history.digests import state_digest
from canvasbus.load.history.model import Model
from canvasbus.load.history.staleness import unseen_change


def place(random, size):
    return box(random.randrange(0, 300, 10), random.randrange(0, 300, 10), size, size / 2)


def command(random, nodes):
    fresh = {"id": f"n{random.random()}", "kind": "card", "bounds": place(random, 40)}
    if len(nodes) < 4 or random.random() < 0.2:
        return {"type": "create", "node": fresh}
    node_id = random.choice(list(nodes))
    patches = [{"bounds": fresh["bounds"]}, {"rotation": random.random()}, {"payload": {"label": fresh["id"]}}]
    if random.random() < 0.15:
        return {"type": "delete", "id": node_id}
    return {"type": "update", "id": node_id, "patch": random.choice(patches)}


@pytest.mark.parametrize("seed", range(3))
def test_the_checker_and_the_core_agree_on_which_plans_are_stale(seed):
    random, bus, model, outcomes = Random(seed), CommandBus(), Model(), []

    def commit(commands, **plan):
        return model.apply(bus.submit({"actionId": f"{random.random()}", "commands": commands, **plan}).commands)

    for _ in range(400):
        seen, plan = bus.revision, command(random, bus.nodes)
        scope = {"nodes": random.sample(list(bus.nodes), min(1, len(bus.nodes))), "regions": [place(random, 100)]}
        between = [change for _ in range(random.randrange(4)) for change in commit([command(random, bus.nodes)])]
        if plan["type"] != "create" and plan["id"] not in bus.nodes:
            continue
        try:
            changes, is_stale = commit([plan], expectedRevision=seen, scope=scope), False
        except RevisionConflictError:
            changes, is_stale = commit([plan]), True
        assert (unseen_change(scope, changes, between) is not None) == is_stale
        outcomes.append(is_stale)
    assert 50 < sum(outcomes) < len(outcomes) - 50
    assert model.digest() == state_digest(bus.nodes.values())
