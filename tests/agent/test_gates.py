"""Each gate just under and just over its limit: in the parser, and again on the server."""

import json

import orjson
import pytest

from canvasbus import Gates, InvalidError, Policy, PolicyError, box
from canvasbus.agent import parse_remote_agent_plan
from canvasbus_server.testing import sandbox
from tests.agent.support import BOT, CARDS, NODES, bus_with, reply
from tests.support.clients import create, delete, move, paint, raw, submit

POLICY = Policy(
    allowed_kinds={"card", "note"},
    validate_node=lambda node: "may not be black" if node["payload"].get("fill") == "black" else None,
)


def patch(**fields):
    return {"type": "update", "id": "a", "patch": fields}


def text_of(size):
    """For a payload of this many bytes."""
    return "x" * (size - len(orjson.dumps({"label": ""})))


def plan(*commands, label="Edit"):
    return {"label": label, "commands": list(commands)}


FINE = paint("a", fill="red")
# What passes, what does not, and the path that the error gives.
GATES = {
    "long label": (plan(FINE, label="é" * 120), plan(FINE, label="é" * 121), "label"),
    "empty label": (plan(FINE, label="x"), plan(FINE, label=""), "label"),
    "blank label": (plan(FINE, label=" x"), plan(FINE, label="  "), "label"),
    "many commands": (plan(*[FINE] * 32), plan(*[FINE] * 33), "commands"),
    "no commands": (plan(FINE), plan(), "commands"),
    "command type": (plan(delete("a")), plan({"type": "clear", "id": "a"}), "commands[0].type"),
    "patch keys": (
        plan(patch(bounds=box(0, 0, 1, 1), kind="note", payload={"x": 1}, rotation=1, zIndex=2)),
        plan(patch(protected=False)),
        "commands[0].patch.protected",
    ),
    "far right": (plan(move("a", 9_999_990)), plan(move("a", 9_999_990.5)), "commands[0].patch.bounds"),
    "far up": (plan(create("c", 0, -1e7)), plan(create("c", 0, -1e7 - 0.5)), "commands[0].node.bounds"),
    "width": (
        plan(patch(bounds=box(0, 0, 1e6, 1))),
        plan(patch(bounds=box(0, 0, 1e6 + 1, 1))),
        "commands[0].patch.bounds",
    ),
    "height": (
        plan(patch(bounds=box(0, 0, 1, 1e6))),
        plan(patch(bounds=box(0, 0, 1, 1e6 + 1))),
        "commands[0].patch.bounds",
    ),
    "inverted": (plan(patch(bounds=box(0, 0, 0, 0))), plan(patch(bounds=box(0, 0, -1, 0))), "commands[0].patch.bounds"),
    "payload": (
        plan(paint("a", label=text_of(8192))),
        plan(paint("a", label=text_of(8193))),
        "commands[0].patch.payload",
    ),
    "patches that add up": (
        plan(paint("b", x="x" * 4088), paint("b", y="y" * 4089)),
        plan(paint("b", x="x" * 4089), paint("b", y="y" * 4089)),
        "commands[1].patch.payload",
    ),
    "points": (
        plan(paint("a", points=[[0, 0]] * 512)),
        plan(paint("a", points=[[0, 0]] * 513)),
        "commands[0].patch.payload.points",
    ),
    "update target": (plan(FINE, move("b", 1)), plan(FINE, move("nobody", 1)), "commands[1].id"),
    "delete target": (plan(delete("a"), delete("b")), plan(delete("a"), delete("a")), "commands[1].id"),
    "taken id": (plan(create("c")), plan(create("a")), "commands[0].node.id"),
    "allowed kinds": (plan(patch(kind="note")), plan(patch(kind="blob")), "commands[0].patch.kind"),
    "empty kind": (plan(create("c", kind="note")), plan(create("c", kind="")), "commands[0].node.kind"),
    "validate_node": (
        plan(paint("a", fill="black"), FINE),
        plan(FINE, paint("a", fill="black")),
        "commands[1].patch",
    ),
    "unknown field": (plan(create("c", zIndex=1)), plan(create("c", colour=1)), "commands[0].node.colour"),
    "not finite": (plan(patch(rotation=1e300)), plan(patch(rotation=float("inf"))), "commands[0].patch.rotation"),
    "NaN in a payload": (
        plan(paint("a", x=[0.5])),
        plan(paint("a", x=[float("nan")])),
        "commands[0].patch.payload.x[0]",
    ),
    "boolean as a number": (plan(patch(zIndex=1)), plan(patch(zIndex=True)), "commands[0].patch.zIndex"),
    "__proto__": (
        plan(paint("a", x={"proto": 1})),
        plan(paint("a", x={"__proto__": 1})),
        "commands[0].patch.payload.x.__proto__",
    ),
}


@pytest.mark.parametrize("gate", GATES)
def test_the_parser_holds_each_gate(gate):
    under, over, path = GATES[gate]
    bus = bus_with(*CARDS)
    assert parse_remote_agent_plan(json.dumps(under), bus.nodes, policy=POLICY).to_wire() == under
    with pytest.raises((InvalidError, PolicyError)) as failure:
        parse_remote_agent_plan(json.dumps(over), bus.nodes, policy=POLICY)
    assert failure.value.path == path
    assert bus.nodes == bus_with(*CARDS).nodes


async def test_the_server_holds_each_gate_again_for_the_agent_role():
    async with sandbox(NODES, policy=POLICY) as hub, raw(hub.url, hello={"token": hub.token("raw", "agent")}) as bot:
        board = dict(hub.person.nodes)
        for gate, (under, over, path) in GATES.items():
            revision = hub.person.revision
            await bot.socket.send(json.dumps(submit(gate, expectedRevision=revision) | over))
            assert (await bot.receive("rejected"))["error"]["path"] == path, gate
            commit = await bot.ask(submit(gate, expectedRevision=revision) | under)
            assert commit["revision"] == revision + 1, gate
            await hub.person.undo(commit["revision"])
            assert dict(hub.person.nodes) == board, gate


def test_reply_size_is_counted_in_bytes():
    nodes, text = bus_with(*CARDS).nodes, reply(FINE, label="é")
    padded = text + " " * (32 * 1024 - len(text.encode()))
    assert parse_remote_agent_plan(padded, nodes).label == "é"
    with pytest.raises(PolicyError, match="32769 bytes is over the limit of 32768"):
        parse_remote_agent_plan(padded + " ", nodes)


def test_gates_are_settings():
    policy, nodes = Policy(agent=Gates(max_commands=40, patch_keys=frozenset({"payload"}))), bus_with(*CARDS).nodes
    assert len(parse_remote_agent_plan(reply(*[FINE] * 40), nodes, policy=policy).commands) == 40
    with pytest.raises(PolicyError, match=r"the allowed keys are payload$"):
        parse_remote_agent_plan(reply(move("a", 1)), nodes, policy=policy)


def test_an_agent_can_move_and_relabel_what_a_person_made_large_but_not_stuff_it():
    bus = bus_with(create("a", payload={"points": [[i, i] for i in range(3000)]}))
    accepted = parse_remote_agent_plan(reply(move("a", 5), paint("a", label="Sketch")), bus.nodes)
    bus.submit({"actionId": "x", "expectedRevision": 1, **accepted.to_wire()}, BOT)
    assert bus.nodes["a"]["payload"]["label"] == "Sketch"
    for stuffing in ({"label": "x" * 9000}, {"extra": "x"}):
        with pytest.raises(PolicyError):
            parse_remote_agent_plan(reply(paint("a", **stuffing)), bus.nodes)
