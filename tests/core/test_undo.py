import random
from itertools import count

import orjson
import pytest

from canvasbus import CommandBus, InvalidError, Principal, UndoConflictError, box
from tests.support.clients import create, delete, move, paint, submit
from tests.support.random_edits import random_commands

ANA, BEN, BOT = Principal("ana"), Principal("ben"), Principal("bot", "agent")
_numbers = count()


def edit(bus, who, *commands, **fields):
    return bus.submit(submit(f"a{next(_numbers)}", *commands, **fields), who)


def reverse(bus, who, kind="undo", **fields):
    return bus.submit({"type": kind, "actionId": f"a{next(_numbers)}", **fields}, who)


def exactly(value):
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def test_undo_leaves_a_colleagues_other_fields_alone():
    bus = CommandBus()
    edit(bus, ANA, create("a"))
    edit(bus, ANA, move("a", 50))
    edit(bus, BEN, paint("a", fill="red"))
    assert reverse(bus, ANA).undoes == 2
    assert (bus.nodes["a"]["bounds"], bus.nodes["a"]["payload"]) == (box(0, 0, 10, 10), {"fill": "red"})
    with pytest.raises(UndoConflictError, match="ben changed a"):
        reverse(bus, ANA)


def test_a_refused_undo_names_the_colleague_and_can_be_done_in_part():
    bus = CommandBus()
    edit(bus, ANA, create("a"), create("b"))
    edit(bus, ANA, paint("a", fill="red"), move("a", 9), delete("b"))
    edit(bus, BEN, paint("a", fill="blue"))
    edit(bus, BEN, paint("a", fill="red"))
    with pytest.raises(UndoConflictError) as error:
        reverse(bus, ANA)
    assert [(change["author"], change["fields"]) for change in error.value.changes] == [("ben", ["payload.fill"])]
    reverse(bus, ANA, partial=True)
    assert (bus.nodes["a"]["payload"], bus.nodes["a"]["bounds"]["minX"], "b" in bus.nodes) == ({"fill": "red"}, 0, True)


def test_a_person_reverts_an_agents_plan_in_one_step_and_can_redo_it():
    bus = CommandBus()
    edit(bus, ANA, create("a"), create("b"))
    start = dict(bus.nodes)
    plan = edit(bus, BOT, move("a", 5), delete("b"), create("c"), expectedRevision=1)
    planned = dict(bus.nodes)
    reverse(bus, BEN, revision=plan.revision)
    assert bus.nodes == start
    reverse(bus, BEN, "redo")
    assert bus.nodes == planned


def test_a_new_edit_clears_redo():
    bus = CommandBus()
    edit(bus, ANA, create("a"))
    reverse(bus, ANA)
    edit(bus, ANA, create("b"))
    with pytest.raises(InvalidError, match="nothing to redo"):
        reverse(bus, ANA, "redo")


@pytest.mark.parametrize("seed", range(10))
def test_undoing_everything_passes_back_through_every_state_and_redo_returns(seed):
    rng = random.Random(seed)
    for _ in range(20):
        bus, steps = CommandBus(), []
        for _ in range(25):
            who, before = rng.choice((ANA, BEN)), exactly(bus.nodes)
            edit(bus, who, *random_commands(rng, bus.nodes))
            steps.append((who, before, exactly(bus.nodes)))
        for who, before, _ in reversed(steps):
            reverse(bus, who)
            assert exactly(bus.nodes) == before
        assert bus.nodes == {}
        for who, _, after in steps:
            reverse(bus, who, "redo")
            assert exactly(bus.nodes) == after


def flatten(nodes):
    """Every field of every node, and its existence, as a cell with an exact value."""
    cells = {}
    for node_id, node in nodes.items():
        fields = {**node, **{f"payload.{key}": value for key, value in node["payload"].items()}}
        cells |= {(node_id, field): exactly(value) for field, value in fields.items() if field != "payload"}
    return cells


@pytest.mark.parametrize("seed", range(10))
def test_undo_never_changes_a_field_that_someone_else_wrote_since(seed):
    rng, undone, refused = random.Random(seed), 0, 0
    for _ in range(20):
        bus, bens_writes = CommandBus(), {}
        for _ in range(60):
            before, roll = flatten(bus.nodes), rng.random()
            try:
                if roll < 0.65:
                    commit = edit(bus, BEN if roll < 0.2 else ANA, *random_commands(rng, bus.nodes))
                else:
                    commit = reverse(bus, ANA, rng.choice(("undo", "undo", "redo")), partial=rng.random() < 0.6)
            except (UndoConflictError, InvalidError):
                refused += 1
                assert flatten(bus.nodes) == before
                continue
            after = flatten(bus.nodes)
            changed = {cell for cell in before | after if before.get(cell) != after.get(cell)}
            if commit.author == "ben":
                bens_writes |= {cell: commit.revision for cell in changed if cell[1] != "createdBy"}
            elif commit.undoes:
                undone += bool(changed)
                assert not [cell for cell in changed if bens_writes.get(cell, 0) > commit.undoes]
    assert undone > 50 and refused > 20
