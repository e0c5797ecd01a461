"""Snapshots, replay and rewinding agree with the live document."""

import random
from contextlib import suppress

import pytest

from canvasbus import CanvasbusError, CommandBus, Principal, StorageError
from canvasbus.core.document import Document, rewind
from tests.support.clients import create, submit
from tests.support.random_edits import random_commands

PEOPLE = (Principal("ana"), Principal("ben"), Principal("bot", "agent"), Principal("rob", "agent"))


def act(bus, rng, number):
    plan = submit(f"a{number}", *random_commands(rng, bus.nodes), expectedRevision=bus.revision)
    if rng.random() < 0.25:
        plan = {"type": rng.choice(("undo", "redo")), "actionId": f"a{number}", "partial": True}
    with suppress(CanvasbusError):
        bus.submit(plan, rng.choice(PEOPLE))


def whole_state(document):
    stacks = document.stacks.dump(0)
    return document.position, document.nodes, document.receipts.dump(), stacks, document.agent_turns


@pytest.mark.parametrize("seed", range(30))
def test_any_snapshot_plus_the_log_equals_a_full_replay(seed):
    rng, bus = random.Random(seed), CommandBus()
    start = bus.document.position
    snapshots = [(start, bus.document.dump())]
    for number in range(120):
        act(bus, rng, number)
        if rng.random() < 0.05:
            snapshots.append((bus.document.position, bus.document.dump()))
    assert bus.revision > 50
    for position, parts in snapshots:
        loaded = Document(position)
        list(loaded.load(list(parts)))
        for batch in bus.document.log.batches_since(position.revision):
            loaded.replay(batch)
        assert whole_state(loaded) == whole_state(bus.document)


@pytest.mark.parametrize("seed", range(30))
def test_rewinding_the_log_gives_every_earlier_state(seed):
    rng, bus, states = random.Random(seed), CommandBus(), {0: {}}
    for number in range(80):
        act(bus, rng, number)
        states[bus.revision] = dict(bus.nodes)
    for commit, effects in rewind(bus.document.log.newest_first(0), bus.nodes.get):
        before, after = states[commit["revision"] - 1], states[commit["revision"]]
        assert effects == {node_id: (before.get(node_id), after.get(node_id)) for node_id in effects}
        assert {key for key in before | after if before.get(key) != after.get(key)} <= set(effects)


def test_a_damaged_batch_is_refused():
    bus = CommandBus()
    copy = Document(bus.document.position)
    bus.submit(submit("1", create("a")))
    (batch,) = bus.document.log.batches
    with pytest.raises(StorageError, match="damaged"):
        copy.replay(batch._replace(data=batch.data.replace(b"card", b"cart")))
    assert copy.nodes == {}


def test_a_later_format_is_refused_by_name():
    with pytest.raises(StorageError, match="format 99"):
        list(Document().load([b'{"format": 99}']))
