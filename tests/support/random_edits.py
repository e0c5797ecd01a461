"""Seeded random transactions over a few node ids, so that they often collide."""

from tests.support.clients import create, delete, move

IDS = "abcde"
_VALUES = (0, 1, True, None, "red", "blue", 2.5, [1, {"deep": True}], [1, {"deep": 1}])


def random_command(rng, existing):
    node_id = rng.choice(IDS)
    if node_id not in existing:
        return create(node_id, rng.randrange(4), payload={"label": rng.choice(_VALUES)})
    update = {"type": "update", "id": node_id}
    return rng.choice(
        [
            delete(node_id),
            move(node_id, rng.randrange(4) * rng.choice((1, 0.1))),
            {**update, "patch": {"payload": {rng.choice(("fill", "label")): rng.choice(_VALUES)}}},
            {**update, "patch": {"payload": {"fill": rng.choice(_VALUES)}}, "unset": ["label"]},
            {**update, "patch": {"rotation": rng.randrange(2), "kind": rng.choice(("card", "note"))}},
            {**update, "patch": {"zIndex": rng.randrange(3), "protected": rng.random() < 0.2}},
        ]
    )


def random_commands(rng, nodes):
    """One to three commands that fit these nodes."""
    existing, commands = set(nodes), []
    for _ in range(rng.choice((1, 1, 2, 3))):
        commands.append(command := random_command(rng, existing))
        if command["type"] == "create":
            existing.add(command["node"]["id"])
        elif command["type"] == "delete":
            existing.remove(command["id"])
    return commands
