import json

import pytest
from jsonschema import Draft202012Validator

from canvasbus import Gates, Policy, box
from canvasbus.agent import Tools, parse_remote_agent_plan
from tests.agent.support import CARDS, bus_with
from tests.support.clients import create, delete, move, paint


def accepts(schema, *commands):
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema).is_valid({"label": "Edit", "commands": list(commands)})


def objects_in(schema):
    if isinstance(schema, dict) and schema.get("type") == "object":
        yield schema
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from objects_in(part)


def test_the_schema_follows_the_policy():
    gates = Gates(max_commands=2, patch_keys=frozenset({"payload"}), max_coordinate=100)
    tools = Tools(Policy(agent=gates, allowed_kinds={"card"}))
    schema = tools.schema()
    assert accepts(schema, create("c"), paint("a", anything=[1]))
    for refused in ([delete("a")] * 3, [], [move("a", 1)], [create("c", kind="note")], [create("c", 101)]):
        assert not accepts(schema, *refused)
    assert "1 to 2 commands" in tools.description
    assert "Kinds: card" in tools.description


@pytest.mark.parametrize("strict", [False, True])
def test_schemas_avoid_what_model_servers_mishandle(strict):
    schema = Tools().schema(strict=strict)
    assert schema["type"] == "object"
    assert not any(keyword in json.dumps(schema) for keyword in ("$ref", "oneOf", "allOf"))


def test_the_strict_schema_is_closed_and_what_it_allows_is_parsed():
    schema = Tools().schema(strict=True)
    for part in objects_in(schema):
        assert (part["required"], part["additionalProperties"]) == (list(part["properties"]), False)
    payload = dict.fromkeys(Policy().payload_keys) | {"fill": "red"}
    patch = {"kind": None, "bounds": box(0, 0, 1, 1), "rotation": None, "zIndex": None, "payload": payload}
    command = {"type": "update", "id": "a", "patch": patch, "unset": None}
    assert accepts(schema, command)
    bus = bus_with(*CARDS)
    bus.submit({"actionId": "x", **parse_remote_agent_plan({"label": "x", "commands": [command]}, bus.nodes).to_wire()})
    assert bus.nodes["a"]["payload"] == {"label": "A", "fill": "red"}


def test_each_vendor_gets_its_own_form():
    tools = Tools()
    about = {"name": "apply_plan", "description": tools.description}
    assert tools.anthropic() == [{**about, "input_schema": tools.schema()}]
    assert tools.openai() == [{"type": "function", "function": {**about, "parameters": tools.schema()}}]
    assert tools.openai(strict=True)[0]["function"] == {
        **about,
        "parameters": tools.schema(strict=True),
        "strict": True,
    }
