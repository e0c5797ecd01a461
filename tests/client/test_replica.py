"""The optimistic view, against one that is worked out afresh each time."""

from contextlib import suppress
from random import Random

import pytest

from canvasbus.client import replica as module
from canvasbus.client.replica import Replica
from canvasbus.core.commands import replay_commands, run_commands, stamped
from canvasbus.core.errors import InvalidError
from tests.support.clients import create, move
from tests.support.random_edits import random_commands


def applied(nodes, commands):
    """None if they do not fit."""
    with suppress(InvalidError):
        run_commands(commands, nodes.get)
        replay_commands(commands, result := dict(nodes))
        return result
    return None


@pytest.mark.parametrize("seed", range(10))
def test_the_view_is_the_confirmed_nodes_under_the_pending_edits(seed):
    random, replica, pending, view = Random(seed), Replica(), {}, {}
    for step in range(600):
        if (roll := random.random()) < 0.4:
            pending[str(step)] = stamped(random_commands(random, view), "ana")
            replica.predict(str(step), pending[str(step)])
        elif roll < 0.8 and pending:
            commands = pending.pop(action_id := random.choice(list(pending)[:2]))
            if roll < 0.75 and applied(replica.confirmed, commands) is not None:
                replica.confirm(commands, action_id)
            replica.forget(action_id)
        else:
            commands = stamped(random_commands(random, replica.confirmed), "ben")
            if applied(replica.confirmed, commands) is not None:
                replica.confirm(commands, "theirs")
        view = dict(replica.confirmed)
        for commands in pending.values():
            view = view if (after := applied(view, commands)) is None else after
        assert (dict(replica), len(replica)) == (view, len(view))


def test_reading_after_each_acknowledgement_does_not_redo_the_other_edits(monkeypatch):
    replica, runs = Replica(), []
    replica.confirm(stamped([create("mine"), create("theirs")], "ana"))
    monkeypatch.setattr(module, "run_commands", lambda *given: runs.append(given) or run_commands(*given))
    for step in range(100):
        replica.predict(str(step), [move("mine", step)])
    for step in range(100):
        replica.confirm([move("mine", step)], str(step))
        replica.forget(str(step))
        replica.confirm([move("theirs", step)])
        assert (replica["mine"]["bounds"]["minX"], replica["theirs"]["bounds"]["minX"]) == (99, step)
    assert len(runs) <= 100
