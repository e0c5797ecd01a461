import json
import random

import pytest

from canvasbus import InvalidError, PolicyError
from canvasbus.agent import parse_remote_agent_plan
from tests.agent.support import CARDS, bus_with, reply
from tests.support.clients import create, delete, move, paint

NODES = bus_with(*CARDS).nodes
TRICKY = 'Use ```code```, {braces}, "quotes", commas,] and </think>'
PLAN = {"label": "Tidy", "commands": [paint("a", label=TRICKY), move("b", 5), create("c"), delete("far")]}
CLEAN, PRETTY = json.dumps(PLAN), json.dumps(PLAN, indent=2)
DRAFT = reply(delete("a"))
UNUSED = dict.fromkeys(("bounds", "kind", "payload", "rotation", "zIndex"))


def parse(content):
    return parse_remote_agent_plan(content, NODES)


def call(arguments):
    return {"id": "1", "type": "function", "function": {"name": "apply_plan", "arguments": arguments}}


UNTIDY = {
    "pretty": PRETTY.replace("\n", "\r\n"),
    "byte order mark": "\ufeff" + CLEAN,
    "fence": f"```json\n{PRETTY}\n```",
    "unclosed fence": f"```\n{CLEAN}",
    "prose": f"Sure! Here's the plan for {{your}} board :-{{ \n{CLEAN}\nI kept {{a, b}} and the 5\" one. }}",
    "prose with JSON": f'I set {{"fill": "red"}}:\n{CLEAN}\nOr try {{"fill": blue}}.',
    "prose with the format": f'The format is {{"label": ..., "commands": [...]}}, so:\n{CLEAN}',
    "prose with a longer format": f'Like {{"label": "x", "commands": [{{"type": ...}}]}}:\n{CLEAN}',
    "reasoning": f"<think>Maybe {DRAFT}? No.</think>\n{CLEAN}",
    "other reasoning tags": f"<Thinking>{DRAFT}</Thinking>[THINK]{DRAFT}[/THINK]{CLEAN}",
    "closing tag alone": f"Maybe {DRAFT}? No.\n</think>\n\n```json\n{CLEAN}\n```",
    "closing tag after half a draft": f"Maybe {DRAFT[:-9]} no wait\n</think>\n{CLEAN}",
    "closing tag inside a draft's string": f'Maybe {{"label": "Ti</think>{CLEAN}',
    "trailing commas": PRETTY.replace("\n  ]", ",\n  ],").replace('"far"', '"far",'),
    "said twice": f"{CLEAN}\nThat is:\n{PRETTY}",
    "nulls": reply(
        {"type": "update", "id": "a", "patch": UNUSED | {"payload": {"label": TRICKY, "fill": None}}, "unset": None},
        {"type": "update", "id": "b", "patch": UNUSED | move("b", 5)["patch"] | {"payload": {"label": None}}},
        create("c", rotation=None, zIndex=None, payload=None),
        delete("far") | {"patch": None, "node": None},
        label="Tidy",
    ),
    "object": PLAN,
    "JSON string": json.dumps(CLEAN),
    "arguments as a string": call(CLEAN),
    "arguments as an object": call(PLAN),
    "tool call as text": f"<tool_call>\n{json.dumps({'name': 'apply_plan', 'arguments': PLAN})}\n</tool_call>",
    "chat message": {"role": "assistant", "content": None, "tool_calls": [call(CLEAN)]},
    "tool use block": {"type": "tool_use", "id": "1", "name": "apply_plan", "input": PLAN},
}


@pytest.mark.parametrize("name", UNTIDY)
def test_an_untidy_reply_gives_the_same_plan(name):
    assert parse(UNTIDY[name]).to_wire() == PLAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "empty"),
        (" \n", "empty"),
        (call(""), "empty"),
        ("I'm sorry, but I can't help with that.", "refusal"),
        ({"role": "assistant", "content": None, "refusal": "No."}, "refusal"),
        ("The cards look fine to me.", "no_plan"),
        ('{"answer": 42}', "no_plan"),
        (f"<think>{DRAFT}</think>", "no_plan"),
        (f"{DRAFT}</think>I cannot do that.", "refusal"),
        (f"<think>Perhaps {DRAFT}", "cut_short"),
        (f"```json\n{CLEAN[:-2]}\n```", "cut_short"),
        (f"{DRAFT} No, rather: {CLEAN[:40]}", "cut_short"),
        (call(CLEAN[:-1]), "cut_short"),
        (f"{DRAFT} or {CLEAN}", "two_plans"),
        ({"tool_calls": [call(DRAFT), call(CLEAN)]}, "two_plans"),
        (DRAFT + " No: " + CLEAN.replace('"far"', "far"), "syntax"),
        (DRAFT.replace('"id": "a"', '"id": "a", "id": "b"'), "syntax"),
        ('{"label": "x", "commands": ' + "[" * 5000, "syntax"),
    ],
    ids=range(18),
)
def test_a_useless_reply_fails_with_its_cause(content, cause):
    with pytest.raises(InvalidError) as failure:
        parse(content)
    assert failure.value.details["cause"] == cause


def test_no_prefix_of_a_reply_is_taken_for_a_plan():
    smuggled = {"label": "Inner", "commands": [delete("a")]}
    for text in (PRETTY, reply(create("c", rotation=-1.5e-7, payload={"p": smuggled, "q": [True, False, "é\\"]}))):
        for length in range(1, len(text)):
            with pytest.raises(InvalidError, match="cut short"):
                parse(text[:length])


@pytest.mark.parametrize("field", ["actionId", "expectedRevision", "scope", "taskId"])
@pytest.mark.parametrize("value", [1, None])
def test_a_reply_may_not_set_what_the_host_binds(field, value):
    with pytest.raises(InvalidError, match="set by the host") as failure:
        parse(reply(delete("a"), **{field: value}))
    assert failure.value.path == field


@pytest.mark.parametrize(
    ("command", "path", "allowed"),
    [
        ({"type": "move", "id": "a"}, "commands[0].type", "'create', 'update', 'delete'"),
        ({"type": "update", "id": "a", "patch": {"x": 1}}, "commands[0].patch.x", "bounds, kind, payload, rotation"),
        ({"type": "delete", "id": "a", "why": None}, "commands[0].why", "type, id"),
        (create("c", bounds={"x": 1}), "commands[0].node.bounds.x", "minX, minY, maxX, maxY"),
        (create("c", protected=True), "commands[0].node.protected", "id, kind, bounds"),
    ],
)
def test_an_error_gives_the_path_and_the_allowed_values(command, path, allowed):
    with pytest.raises(InvalidError) as failure:
        parse(reply(command))
    assert failure.value.path == path
    assert allowed in failure.value.message


def test_an_object_reply_is_left_as_it_was():
    content = json.loads(UNTIDY["nulls"])
    parse(content)
    assert content == json.loads(UNTIDY["nulls"])


PIECES = (
    *'{}[]:,"\\\n`',
    *("<think>", "</think>", "null", "true", "NaN", "1e999", "9" * 5000, "9" * 90, "-", "\ud800", "\\ud800", "\0"),
    *('"commands"', '"arguments":', '"__proto__":', '{"', "[]", "{}", '""', CLEAN),
)
VALUES = (None, True, 0, -1.5, 2**70, 10**400, "", "a", "\ud800", [], [[]], {}, {"type": []}, {"commands": 1}, b"x")


def mutated_text(rng):
    text = rng.choice([content for content in UNTIDY.values() if isinstance(content, str)])
    for _ in range(rng.randrange(1, 4)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(("", *PIECES)) + text[at + rng.choice((0, 0, 1, 5, 40)) :]
    return text


def mutated_value(rng, value):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.15:
        return rng.choice(VALUES)
    copy = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = mutated_value(rng, value[key])
    return copy


def test_mangled_replies_raise_only_typed_errors_and_what_passes_commits():
    rng, passed = random.Random(1), 0
    for _ in range(12_000):
        content = mutated_text(rng) if rng.random() < 0.6 else mutated_value(rng, rng.choice((PLAN, call(PLAN))))
        try:
            plan = parse(content)
        except (InvalidError, PolicyError) as error:
            json.dumps(error.to_wire(), ensure_ascii=False).encode()
        else:
            bus_with(*CARDS).submit({"actionId": "x", **plan.to_wire()})
            passed += 1
    assert 500 < passed < 6_000
