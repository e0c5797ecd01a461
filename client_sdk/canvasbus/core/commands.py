"""The three commands: what each does to a node, and how to get the earlier node back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NotRequired, cast

from pydantic import Field, with_config
from typing_extensions import TypedDict

from canvasbus.core.errors import InvalidError
from canvasbus.core.nodes import Bounds, NewNode, Node, stamp
from canvasbus.core.values import STRICT, JsonObject, Name, Number, Text


@with_config(STRICT)
class Patch(TypedDict, total=False):
    bounds: Bounds
    kind: Name
    payload: JsonObject
    rotation: Number
    zIndex: Number
    protected: bool


@with_config(STRICT)
class Create(TypedDict):
    type: Literal["create"]
    node: NewNode


@with_config(STRICT)
class Update(TypedDict):
    type: Literal["update"]
    id: Name
    patch: Patch
    unset: NotRequired[Annotated[list[Text], Field(fail_fast=True)]]


@with_config(STRICT)
class Delete(TypedDict):
    type: Literal["delete"]
    id: Name


Command = Annotated[Create | Update | Delete, Field(discriminator="type")]
Lookup = Callable[[str], Node | None]

#: The net result of a transaction: node id to the node before and after. None means absent.
Effects = dict[str, tuple[Node | None, Node | None]]
#: What a command replaced: nothing for a create, the node for a delete, the old values for an update.
Replaced = Mapping[str, Any] | None

PAYLOAD_FIELD = "payload."
_NODE_FIELDS = ("bounds", "kind", "rotation", "zIndex", "protected")


def target_of(command: Command) -> str:
    return command["node"]["id"] if command["type"] == "create" else command["id"]


def stamped(commands: Iterable[Command], author: str) -> list[Command]:
    """The commands as they are committed: each created node is whole and names its author."""
    result: list[Command] = []
    for command in commands:
        if command["type"] == "create":
            command = {"type": "create", "node": cast(NewNode, stamp(command["node"], author))}
        result.append(command)
    return result


def patched(node: Node, patch: Mapping[str, Any], unset: Iterable[str] = ()) -> Node:
    result: Any = {**node, **patch}
    if unset or "payload" in patch:
        result["payload"] = payload = {**node["payload"], **patch.get("payload", {})}
        for key in unset:
            payload.pop(key, None)
    if "protected" in patch and not patch["protected"]:
        del result["protected"]
    return result  # type: ignore[no-any-return]


def _payload_keys(command: Update) -> list[str]:
    return [*command["patch"].get("payload", ()), *command.get("unset", ())]


def run_commands(commands: Iterable[Command], lookup: Lookup) -> tuple[Effects, list[Replaced]]:
    """Apply stamped commands to a scratch view. Raises InvalidError if one does not fit the document."""
    effects: Effects = {}
    replaced: list[Replaced] = []
    for command in commands:
        node_id = command["node"]["id"] if command["type"] == "create" else command["id"]
        if node_id in effects:
            first, node = effects[node_id]
        else:
            first = node = lookup(node_id)
        if command["type"] == "create":
            if node is not None:
                path = f"commands[{len(replaced)}].node.id"
                raise InvalidError(f"node {node_id!r} already exists; update it, or give a new id", path=path)
            effects[node_id] = first, cast(Node, command["node"])
            replaced.append(None)
        elif node is None:
            raise InvalidError(f"node {node_id!r} does not exist", path=f"commands[{len(replaced)}].id")
        elif command["type"] == "update":
            patch = command["patch"]
            old = {}
            for field in patch:
                old[field] = node.get(field, False)
            if "payload" in patch or "unset" in command:
                payload = node["payload"]
                old["payload"] = {key: payload[key] for key in _payload_keys(command) if key in payload}
            effects[node_id] = first, patched(node, patch, command.get("unset", ()))
            replaced.append(old)
        else:
            effects[node_id] = first, None
            replaced.append(node)
    return effects, replaced


def replay_commands(commands: Iterable[Command], nodes: dict[str, Node]) -> None:
    """Apply committed commands in place. They were checked when they were committed."""
    for command in commands:
        if command["type"] == "update":
            nodes[command["id"]] = patched(nodes[command["id"]], command["patch"], command.get("unset", ()))
        elif command["type"] == "create":
            nodes[command["node"]["id"]] = cast(Node, command["node"])
        else:
            del nodes[command["id"]]


def rewind_commands(commands: Sequence[Command], replaced: Sequence[Replaced], lookup: Lookup) -> Effects:
    """The effects of committed commands, worked out from the nodes as they stood just afterwards."""
    effects: Effects = {}
    for command, old in zip(reversed(commands), reversed(replaced), strict=True):
        node_id = target_of(command)
        node, last = effects[node_id] if node_id in effects else (lookup(node_id),) * 2
        if command["type"] == "update":
            assert node is not None and old is not None
            added = [key for key in _payload_keys(command) if key not in old["payload"]]
            effects[node_id] = patched(node, old, added), last
        else:
            effects[node_id] = cast(Node | None, old), last
    return effects


def _same(a: Any, b: Any) -> bool:
    """Equality as JSON has it: Python alone takes true for 1."""
    if a is b:
        return True
    if a != b:
        return False
    if isinstance(a, dict):
        return all(_same(item, b[key]) for key, item in a.items())
    if isinstance(a, list):
        return all(map(_same, a, b))
    return isinstance(a, bool) == isinstance(b, bool)


def changed_fields(before: Node, after: Node) -> list[str]:
    """Names such as `bounds` and `payload.fill`."""
    fields = [field for field in _NODE_FIELDS if before.get(field) != after.get(field)]
    old, new = before["payload"], after["payload"]
    if old is not new:
        fields += [PAYLOAD_FIELD + key for key in old | new if not _same(old.get(key, ...), new.get(key, ...))]
    return fields


def update_to(goal: Node, fields: Iterable[str]) -> Update:
    """The update that gives these fields the values they have in `goal`."""
    patch: dict[str, Any] = {}
    update: Update = {"type": "update", "id": goal["id"], "patch": cast(Patch, patch)}
    for field in fields:
        key = field.removeprefix(PAYLOAD_FIELD)
        if key == field:
            patch[field] = goal.get(field, False)
        elif key in goal["payload"]:
            patch.setdefault("payload", {})[key] = goal["payload"][key]
        else:
            update.setdefault("unset", []).append(key)
    return update


def is_same_node(before: Node | None, after: Node | None) -> bool:
    """Whether updates alone can lead from one to the other. None can change who created a node."""
    return before is not None and after is not None and before["createdBy"] == after["createdBy"]


def commands_to(goal: Node | None, current: Node | None) -> list[Command]:
    """The commands that turn one node into another. None means absent."""
    if goal and current and is_same_node(current, goal):
        return [update_to(goal, fields)] if (fields := changed_fields(current, goal)) else []
    commands: list[Command] = [{"type": "delete", "id": current["id"]}] if current else []
    if goal:
        commands.append({"type": "create", "node": cast(NewNode, goal)})
    return commands


def commands_between(current: Mapping[str, Node], goal: Mapping[str, Node]) -> list[Command]:
    """The commands that turn one set of nodes into another."""
    return [command for key in {**current, **goal} for command in commands_to(goal.get(key), current.get(key))]
