"""Turns a model's untrusted reply into a plan that has passed every gate."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any

import orjson
from pydantic import Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from canvasbus.agent.context import DEFAULT_POLICY
from canvasbus.agent.planner import Plan
from canvasbus.agent.scanner import find_objects
from canvasbus.core.commands import Command, run_commands, stamped
from canvasbus.core.errors import InvalidError, PolicyError
from canvasbus.core.nodes import Bounds, Node
from canvasbus.core.policy import Policy
from canvasbus.core.values import STRICT, format_path, validate


@with_config(STRICT)
class _Reply(TypedDict):
    label: Annotated[str, Field(min_length=1)]
    commands: Annotated[list[Command], Field(fail_fast=True)]


_REPLY = TypeAdapter(_Reply)
_HOST_FIELDS = ("actionId", "expectedRevision", "scope", "taskId")
_NODE_FIELDS = ("id", "kind", "bounds", "rotation", "zIndex", "payload")
_PATCH_FIELDS = _NODE_FIELDS[1:]
_COMMAND_FIELDS = {"create": ("type", "node"), "update": ("type", "id", "patch", "unset"), "delete": ("type", "id")}
#: Where tool calls keep their arguments, in the shapes that model servers give them.
_WRAPPERS = ("tool_calls", "function_call", "function", "arguments", "parameters", "input")
_MAX_WRAPPING = 6
_APOLOGY = re.compile(r"\b(sorry|cannot|can['\u2019]t|unable|won['\u2019]t|not able|refus|decline)", re.IGNORECASE)


def parse_remote_agent_plan(
    content: str | Mapping[str, Any] | None,
    nodes: Mapping[str, Node],
    *,
    policy: Policy = DEFAULT_POLICY,
    author: str = "agent",
) -> Plan:
    """Read a model's text or tool call and check it against `nodes`, the snapshot that it was asked about.

    Raises InvalidError or PolicyError and nothing else. `author` is what `validate_node` sees as `createdBy`.
    """
    return check_plan_against(read_plan(content, policy=policy), nodes, policy=policy, author=author)


def read_plan(content: str | Mapping[str, Any] | None, *, policy: Policy = DEFAULT_POLICY) -> Plan:
    """The half of `parse_remote_agent_plan` that needs no document."""
    text = _as_text(content)
    if (size := len(text.encode(errors="replace"))) > policy.max_reply_bytes:
        message = f"a reply of {size} bytes is over the limit of {policy.max_reply_bytes}"
        raise PolicyError(message, path="content", cause="too_large")
    plan, *others = (_tidied(reply, policy) for reply in _replies_in(text, 0))
    if any(_canonical(other) != _canonical(plan) for other in others):
        raise InvalidError("the reply holds two different plans; send one", path="content", cause="two_plans")
    return plan


def check_plan_against(
    plan: Plan, nodes: Mapping[str, Node], *, policy: Policy = DEFAULT_POLICY, author: str = "agent"
) -> Plan:
    """Apply a plan to a scratch view and judge the nodes that result. Returns a checked copy."""
    plan = _validated(plan.to_wire(), policy)
    commands = stamped(plan.commands, author)
    effects, _ = run_commands(commands, nodes.get)
    policy.check_effects(commands, effects, policy.agent)
    return plan


def _as_text(content: object) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    try:
        return json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError):
        raise InvalidError("the reply is neither text nor JSON", path="content", cause="syntax") from None


def _replies_in(text: str, depth: int) -> list[dict[str, Any]]:
    """One or more."""
    if not text.strip():
        raise InvalidError("the reply is empty", path="content", cause="empty")
    with suppress(orjson.JSONDecodeError):
        if text.lstrip().startswith('"') and depth < _MAX_WRAPPING:
            return _replies_in(orjson.loads(text), depth + 1)
    objects, fault = find_objects(text)
    if replies := [reply for found in objects for reply in _unwrapped(found, depth)]:
        return replies
    if fault:
        raise fault
    if any(found.get("refusal") for found in objects) or (not objects and _APOLOGY.search(text)):
        raise InvalidError("the model refused to make a plan", path="content", cause="refusal")
    if objects:
        message = 'is missing; reply with {"label": ..., "commands": [...]}'
        raise InvalidError(message, path="commands", cause="no_plan")
    message = 'the reply is prose or a refusal, with no plan; reply with {"label": ..., "commands": [...]} as JSON'
    raise InvalidError(message, path="content", cause="no_plan")


def _unwrapped(value: object, depth: int) -> Iterator[dict[str, Any]]:
    if depth > _MAX_WRAPPING:
        return
    if isinstance(value, list):
        for item in value:
            yield from _unwrapped(item, depth + 1)
    elif isinstance(value, dict) and "commands" in value:
        yield value
    elif isinstance(value, dict):
        for key in _WRAPPERS:
            if key == "arguments" and isinstance(value.get(key), str):
                yield from _replies_in(value[key], depth + 1)
            elif key in value:
                yield from _unwrapped(value[key], depth + 1)


def _tidied(reply: dict[str, Any], policy: Policy) -> Plan:
    for key in _HOST_FIELDS:
        if key in reply:
            raise InvalidError("is set by the host; a reply may hold only label and commands", path=key)
    _refuse_unknown(reply, ("label", "commands"))
    if isinstance(reply["commands"], list):
        for index, command in enumerate(reply["commands"]):
            if isinstance(command, dict):
                _tidy_command(command, policy, "commands", index)
    return _validated(reply, policy)


def _tidy_command(command: dict[str, Any], policy: Policy, *path: str | int) -> None:
    """Drop the nulls that stand for unused fields. What is of the wrong type is left for validation to name."""
    _drop_nulls(command, ("id", "node", "patch", "unset"))
    if command.get("unset") == []:
        del command["unset"]
    if isinstance(kind := command.get("type"), str) and kind in _COMMAND_FIELDS:
        _refuse_unknown(command, _COMMAND_FIELDS[kind], *path)
    for part, known in (("node", _NODE_FIELDS), ("patch", _PATCH_FIELDS)):
        if not isinstance(fields := command.get(part), dict):
            continue
        if isinstance(payload := fields.get("payload"), dict):
            # A strict schema makes a model write every key, and null must not wipe a person's label.
            _drop_nulls(payload, payload.keys() - {"__proto__"})
            fields["payload"] = payload or None
        _drop_nulls(fields, known)
        if not fields.keys() <= set(known):
            _refuse_unknown(fields, known if part == "node" else sorted(policy.agent.patch_keys), *path, part)
        if isinstance(fields.get("bounds"), dict):
            _refuse_unknown(fields["bounds"], Bounds.__annotations__, *path, part, "bounds")


def _drop_nulls(fields: dict[str, Any], keys: Collection[str]) -> None:
    for key in keys:
        if fields.get(key, ...) is None:
            del fields[key]


def _refuse_unknown(fields: dict[str, Any], allowed: Collection[str], *path: str | int) -> None:
    for key in fields:
        if key not in allowed:
            message = f"unknown field; the allowed ones are {', '.join(allowed)}"
            raise InvalidError(message, path=format_path((*path, key)))


def _validated(reply: dict[str, Any], policy: Policy) -> Plan:
    plan = Plan(**validate(_REPLY, reply))
    if not plan.commands:
        raise PolicyError(f"must hold 1 to {policy.agent.max_commands} commands", path="commands")
    policy.check_plan(plan.commands, plan.label, policy.agent)
    return plan


def _canonical(plan: Plan) -> bytes:
    return orjson.dumps(plan.to_wire(), option=orjson.OPT_SORT_KEYS)
