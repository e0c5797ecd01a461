import dataclasses

import pytest

from canvasbus import (
    ActionIdConflictError,
    CommandBus,
    ForbiddenError,
    InvalidError,
    OutcomeUnknownError,
    Policy,
    PolicyError,
    Principal,
    RevisionConflictError,
    TooLargeError,
    box,
)
from canvasbus.core.document import Document
from tests.support.clients import create, delete, move, paint, submit

ANA, BOT = Principal("ana"), Principal("bot", "agent")


def test_a_created_node_is_whole_and_names_its_real_author():
    bus = CommandBus()
    commit = bus.submit(submit("1", create("a", createdBy="someone else")), ANA)
    assert (commit.revision, commit.author) == (1, "ana")
    assert bus.nodes["a"] == {
        "id": "a",
        "kind": "card",
        "bounds": box(0, 0, 10, 10),
        "rotation": 0,
        "zIndex": 0,
        "payload": {},
        "createdBy": "ana",
    }


def test_payload_merges_by_key_and_unset_removes():
    bus = CommandBus()
    bus.submit(submit("1", create("a", payload={"label": "x", "fill": "red", "stroke": "blue"})))
    bus.submit(submit("2", {**paint("a", fill=None), "unset": ["stroke", "absent"]}))
    assert bus.nodes["a"]["payload"] == {"label": "x", "fill": None}


def test_the_bus_keeps_no_reference_to_what_it_was_given():
    bus, plan = CommandBus(), submit("1", create("a", payload={"points": [[1, 2]]}))
    bus.submit(plan)
    plan["commands"][0]["node"]["payload"]["points"][0].append(3)
    plan["commands"][0]["node"]["bounds"]["minX"] = -1
    assert (bus.nodes["a"]["payload"], bus.nodes["a"]["bounds"]["minX"]) == ({"points": [[1, 2]]}, 0)


def test_a_failed_transaction_leaves_no_trace_and_its_id_can_be_used_again():
    bus = CommandBus()
    with pytest.raises(InvalidError) as error:
        bus.submit(submit("1", create("a"), delete("a"), move("a", 1)))
    assert (error.value.path, bus.revision, dict(bus.nodes)) == ("commands[2].id", 0, {})
    assert bus.submit(submit("1", create("a"))).revision == 1


def test_the_action_id_is_checked_before_the_revision():
    bus, plan = CommandBus(), submit("1", create("a"), expectedRevision=0)
    first = bus.submit(plan, BOT)
    bus.submit(submit("2", move("a", 3)))
    assert bus.submit(plan, BOT) == first
    with pytest.raises(ActionIdConflictError):
        bus.submit({**plan, "expectedRevision": 2}, BOT)


def test_true_is_not_the_same_plan_as_one():
    bus = CommandBus()
    bus.submit(submit("1", create("a", payload={"on": 1})))
    with pytest.raises(ActionIdConflictError):
        bus.submit(submit("1", create("a", payload={"on": True})))


def test_a_resend_older_than_the_receipts_is_never_committed_again():
    bus = CommandBus(document=Document(remembered_actions=1))
    bus.submit(submit("start", create("a")))
    for n in range(3000):
        bus.submit(submit(f"m{n}", move("a", n)))
    unknown = 0
    for n in range(3000):
        try:
            assert bus.submit(submit(f"m{n}", move("a", n), sentAt=n + 1)).revision == n + 2
        except OutcomeUnknownError:
            unknown += 1
    assert unknown > 1000
    assert bus.submit(submit("fresh", move("a", 0), sentAt=3001)).revision == 3002


@pytest.mark.parametrize(
    "fields", [{"expectedRevision": 0}, {"expectedRevision": 7}, {"expectedRevision": 1, "afterReset": True}]
)
def test_a_plan_for_any_other_state_conflicts(fields):
    bus = CommandBus()
    bus.submit(submit("1", create("a")))
    with pytest.raises(RevisionConflictError):
        bus.submit(submit("2", move("a", 1), **fields))


@pytest.mark.parametrize(
    ("principal", "plan"),
    [
        (Principal("vic", "viewer"), submit("x", move("a", 1))),
        (BOT, submit("x", move("a", 1))),
        (BOT, submit("x", move("kept", 1), expectedRevision=1)),
        (BOT, submit("x", delete("kept"), expectedRevision=1)),
        (BOT, submit("x", move("a", 1), expectedRevision=1, taskId="invented")),
        (dataclasses.replace(BOT, propose_only=True), submit("x", move("a", 1), expectedRevision=1)),
        (Principal("ben", own_nodes_only=True), submit("x", delete("a"), create("a"))),
        (Principal("ben"), {"type": "undo", "actionId": "x", "revision": 1}),
    ],
)
def test_rights(principal, plan):
    bus = CommandBus()
    bus.submit(submit("1", create("a"), create("kept", protected=True)), ANA)
    with pytest.raises(ForbiddenError):
        bus.submit(plan, principal)
    assert bus.revision == 1


def test_the_node_limit_counts_the_result():
    bus = CommandBus(Policy(max_nodes=2))
    bus.submit(submit("1", create("a"), create("b")))
    bus.submit(submit("2", create("c"), delete("a")))
    with pytest.raises(TooLargeError, match="at most 2 nodes"):
        bus.submit(submit("3", create("d")))


def test_the_hosts_rule_sees_the_resulting_node():
    bus = CommandBus(Policy(validate_node=lambda node: None if "label" in node["payload"] else "needs a label"))
    bus.submit(submit("1", create("a"), paint("a", label="x")))
    with pytest.raises(PolicyError, match=r"commands\[0\].patch: needs a label"):
        bus.submit(submit("2", {**paint("a"), "unset": ["label"]}))
