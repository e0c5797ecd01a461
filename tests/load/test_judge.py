"""The checker is fed histories that are wrong in one way each."""

import pytest

from canvasbus import CommandBus, Principal, box
from canvasbus.load.history.digests import logged_digest, state_digest
from canvasbus.load.history.judge import judge
from canvasbus.load.history.log import LogCopy
from canvasbus.load.history.witness import Witness

REGION = box(0, 0, 100, 100)


def create(node_id, x=0, y=0, width=10, height=10, **fields):
    return {"type": "create", "node": {"id": node_id, "kind": "card", "bounds": box(x, y, width, height), **fields}}


def update(node_id, **patch):
    return {"type": "update", "id": node_id, "patch": patch}


def move(node_id, x, y=0):
    return update(node_id, bounds=box(x, y, 10, 10))


class Server:
    """Commits whatever it is given, stale or not."""

    def __init__(self, *edits):
        self.bus, self.log = CommandBus(), []
        for action_id, command in edits:
            self.commit(action_id, command)

    def commit(self, action_id, command, author="ana"):
        self.bus.submit({"actionId": f"{len(self.log)}", "commands": [command]}, Principal(author, "admin", ("*",)))
        commit = self.bus.document.log.entry(self.bus.revision)[0]
        self.log.append({**commit, "actionId": action_id, "time": 0})
        return self.log[-1]

    def faults(self, *witnesses):
        final = self.bus.revision, state_digest(self.bus.nodes.values())
        return dict(judge("doc", self.log, final, witnesses).faults)


EDITS = [("a", create("n")), ("b", move("n", 1)), ("c", move("n", 2)), ("d", move("n", 3))]


def acknowledged(commits, witness=None):
    witness = witness or Witness("doc", "ana", 0)
    for commit in commits:
        witness.acknowledge(
            witness.submit(commit["actionId"]), commit["actionId"], commit["revision"], logged_digest(commit)
        )
    return witness


def seen(commits, witness=None):
    witness = witness or Witness("doc", "bo", 0)
    for commit in commits:
        witness.see(commit["revision"], logged_digest(commit))
    return witness


def test_a_true_history_passes():
    server = Server(*EDITS)
    reader = seen(server.log)
    reader.replica = 4, state_digest(server.bus.nodes.values())
    assert server.faults(acknowledged(server.log), reader) == {}


def test_a_dropped_commit():
    assert Server(*EDITS[:3]).faults(acknowledged(Server(*EDITS).log)) == {"lost": 1}
    assert Server(*EDITS[:2], EDITS[3]).faults(acknowledged(Server(*EDITS).log)) == {"lost": 1, "reordered": 1}


def test_a_repeated_commit():
    server = Server(*EDITS, EDITS[1])
    assert server.faults(acknowledged(server.log[:4])) == {"repeated": 1}


def test_commits_reordered_after_their_acknowledgement():
    told = Server(*EDITS).log
    server = Server(EDITS[0], EDITS[2], EDITS[1], EDITS[3])
    assert server.faults(acknowledged(told), seen(told)) == {"reordered": 2, "diverged": 1}


def test_one_clients_edits_committed_out_of_order():
    server = Server(*EDITS)
    assert server.faults(acknowledged(server.log[index] for index in (0, 2, 1, 3))) == {"reordered": 1}


def test_an_edit_that_is_submitted_again_is_not_out_of_order():
    server = Server(*EDITS)
    assert server.faults(acknowledged([*server.log, server.log[1]])) == {}


@pytest.mark.parametrize(("code", "faults"), [("policy", {"rejected_landed": 1}), ("outcome_unknown", {})])
def test_a_rejected_commit_in_the_log(code, faults):
    witness = Witness("doc", "ana", 0)
    witness.submit("b")
    witness.reject("b", code)
    assert Server(*EDITS).faults(witness) == faults


def test_an_edit_with_no_verdict():
    witness = Witness("doc", "ana", 0)
    witness.submit("z")
    assert Server(*EDITS).faults(witness) == {"unanswered": 1}


@pytest.mark.parametrize(("order", "kind"), [((0, 1, 3), "gap"), ((0, 1, 1, 2), "repeated")])
def test_a_broadcast_that_is_not_a_gapless_prefix(order, kind):
    server = Server(*EDITS)
    assert server.faults(seen(server.log[index] for index in order)) == {kind: 1}


def test_a_replica_that_differs():
    witness = Witness("doc", "bo", 4)
    witness.replica = 4, state_digest(Server(*EDITS[:3]).bus.nodes.values())
    assert Server(*EDITS).faults(witness) == {"replica": 1}


def test_a_document_that_its_log_does_not_add_up_to():
    server = Server(*EDITS)
    server.bus.document.nodes.clear()
    assert server.faults() == {"broken_log": 1}


def test_a_trimmed_log_is_not_passed():
    server = Server(*EDITS)
    witness = acknowledged(server.log)
    del server.log[:2]
    assert server.faults(witness) == {"unchecked": 2}


def failed_over():
    return Server(*EDITS), Server(*EDITS[:2], ("x", move("n", 7)), ("y", move("n", 8)), ("z", move("n", 9)))


def test_a_lost_tail_that_was_reported():
    old, new = failed_over()
    witness = seen(old.log, acknowledged(old.log))
    witness.reload(4, reset=True)
    assert new.faults(seen(new.log[4:], witness)) == {"lost_reported": 2}


def test_a_reload_that_reports_no_reset_excuses_nothing():
    old, new = failed_over()
    witness = acknowledged(old.log)
    witness.reload(4, reset=False)
    assert new.faults(witness) == {"lost": 2}


def test_a_later_reset_does_not_excuse_a_silent_loss():
    old, new = failed_over()
    witness = seen([*old.log, new.log[4]], acknowledged(old.log))
    witness.reload(5, reset=True)
    assert new.faults(witness) == {"lost": 2, "diverged": 1}


def test_a_plan_from_a_lost_history():
    old, new = failed_over()
    witness = seen(old.log, Witness("doc", "ana", 0))
    witness.submit("z", 4)
    witness.reload(4, reset=True)
    witness.reject("z", "outcome_unknown")
    assert new.faults(witness) == {"stale_plan": 1}


@pytest.mark.parametrize(
    ("scope", "meanwhile", "plan", "is_stale"),
    [
        (None, move("far", 900), move("in", 5), True),
        ({"regions": [REGION]}, move("far", 900), move("in", 5), False),
        ({"nodes": ["far"]}, move("far", 900), move("in", 5), True),
        ({"nodes": ["far"]}, {"type": "delete", "id": "far"}, move("in", 5), True),
        ({}, move("in", 50), update("in", zIndex=1), True),
        ({"regions": [REGION]}, move("far", 50), create("new", 300), True),
        ({"regions": [REGION]}, move("in", 900), create("new", 300), True),
        ({"regions": [REGION]}, create("bar", 120, 0, 10, 100), create("new", 300), False),
        ({"regions": [REGION]}, create("bar", 120, 0, 10, 100, rotation=1.5), create("new", 300), True),
        ({}, create("rival", 305), create("new", 300), True),
        ({}, create("neighbour", 310), create("new", 300), False),
        ({"nodes": ["in"]}, update("in", payload={"label": "x"}), move("in", 5), True),
        ({"nodes": ["in"]}, update("in", payload={"hidden": 1}), move("in", 5), False),
        ({"nodes": ["in"]}, update("in", payload={"hidden": 1}), update("in", payload={"hidden": 2}), True),
    ],
)
def test_a_wrongly_accepted_plan(scope, meanwhile, plan, is_stale):
    server = Server(("a", create("in")), ("b", create("far", 500)), ("c", meanwhile))
    bot = Witness("doc", "bot", 2)
    place = bot.submit("plan", 2, scope)
    bot.acknowledge(place, "plan", 4, logged_digest(server.commit("plan", plan, "bot")))
    assert server.faults(bot) == ({"stale_plan": 1} if is_stale else {})


def test_a_plan_that_no_client_owns_up_to_is_not_passed():
    server = Server(*EDITS)
    server.log[3]["expectedRevision"] = 1
    assert server.faults() == {"unchecked": 1}


@pytest.mark.parametrize("page_size", [1, 2, 10])
async def test_the_copy_of_a_log_follows_it_through_a_failover(page_size):
    copy = LogCopy()
    for log in (Server(*EDITS).log, Server(*EDITS[:1]).log, *(server.log for server in failed_over())):

        async def read(after, log=log):
            return {
                "commits": log[after : after + page_size],
                "revision": len(log),
                "more": after + page_size < len(log),
            }

        await copy.catch_up(read)
        assert list(copy) == log
