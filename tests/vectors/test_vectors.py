"""The Python core and the JavaScript client give the same results. In every vector the author is `me`."""

import json
import random
from pathlib import Path

import pytest

import canvasbus
from canvasbus.client.replica import Replica
from canvasbus.core.commands import run_commands, stamped
from canvasbus.core.errors import InvalidError
from tests.browser.node import run_node_tests
from tests.support.clients import create, delete, move, paint

HERE = Path(__file__).parent


def each_case(name):
    cases = json.loads((HERE / name).read_text("utf-8"))
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def by_id(nodes):
    return {node["id"]: node for node in nodes}


def take(replica, step):
    if "load" in step:
        replica.load(step["load"])
    elif "predict" in step:
        replica.predict(step["predict"], stamped(step["commands"], "me"))
    elif "confirm" in step:
        replica.confirm(stamped(step["confirm"], "me"))
    if action_id := step.get("forget", step.get("acknowledges")):
        replica.forget(action_id)


@each_case("commands.json")
def test_commands(case):
    nodes = by_id(case["nodes"])
    try:
        effects, _ = run_commands(stamped(case["commands"], "me"), nodes.get)
    except InvalidError as error:
        assert {"code": error.code, "path": error.path} == case["error"]
    else:
        nodes |= {node_id: after for node_id, (_, after) in effects.items()}
        assert by_id(filter(None, nodes.values())) == by_id(case["result"])


@each_case("replicas.json")
def test_replicas(case):
    replica = Replica()
    for step in case["steps"]:
        take(replica, step)
        assert dict(replica) == by_id(step["view"])


def random_commands(chance):
    def command(node_id):
        key, place = chance.choice("pq"), chance.randrange(100)
        unset = {"type": "update", "id": node_id, "patch": {"protected": place % 2 == 0}, "unset": [key]}
        return chance.choice(
            [create(node_id, place), move(node_id, place), paint(node_id, **{key: place}), unset, delete(node_id)]
        )

    return [command(chance.choice(["a", "b", "c", "__proto__"])) for _ in range(chance.choice([1, 1, 2, 3]))]


def random_story(seed):
    """Predictions, verdicts in and out of order, other people's commits and reloads, with Python's view of each."""
    chance, replica, pending, steps = random.Random(seed), Replica(), {}, []

    def fits(commands):
        try:
            return bool(run_commands(stamped(commands, "me"), replica.confirmed.get))
        except InvalidError:
            return False

    for number in range(80):
        roll, commands = chance.random(), random_commands(chance)
        if roll < 0.03:
            step = {"load": [node for node in replica.confirmed.values() if chance.random() < 0.7]}
        elif roll < 0.35 and pending:
            action_id = next(iter(pending)) if roll < 0.3 else chance.choice(list(pending))
            commands = pending.pop(action_id)
            step = {"confirm": commands, "acknowledges": action_id} if fits(commands) else {"forget": action_id}
        elif roll < 0.6 and fits(commands):
            step = {"confirm": commands}
        else:
            pending[str(number)] = commands
            step = {"predict": str(number), "commands": commands}
        take(replica, step)
        steps.append({**step, "view": list(replica.values())})
    return {"name": f"seed {seed}", "steps": steps}


def test_the_javascript_client_agrees(tmp_path):
    stories = [random_story(seed) for seed in range(150)]
    assert sum("acknowledges" in step for story in stories for step in story["steps"]) > 500
    kinds = [kind for name in canvasbus.__all__ if hasattr(kind := getattr(canvasbus, name), "to_wire")]
    errors = {kind.code: kind.__name__ for kind in kinds if kind.__module__ == InvalidError.__module__}
    (generated := tmp_path / "generated.json").write_text(json.dumps({"stories": stories, "errors": errors}))
    run_node_tests("vectors.test.js", GENERATED_VECTORS=str(generated))
