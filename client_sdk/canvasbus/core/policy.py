"""The gates that a transaction must pass. They judge the nodes that result, not the patches."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import orjson
from pydantic.alias_generators import to_camel

from canvasbus.core.commands import Command, Effects, target_of
from canvasbus.core.errors import CanvasbusError, InvalidError, PolicyError
from canvasbus.core.nodes import Bounds, Node


@dataclass(frozen=True, slots=True)
class Gates:
    """Limits on one transaction. The defaults are an agent's."""

    max_commands: int = 32
    max_label_length: int = 120
    patch_keys: frozenset[str] = frozenset({"bounds", "kind", "payload", "rotation", "zIndex"})
    max_coordinate: float = 10_000_000
    max_node_size: float = 1_000_000
    max_payload_bytes: int = 8_192
    max_points: int = 512


PEOPLE_GATES = Gates(
    max_commands=20_000,
    max_label_length=1_000,
    patch_keys=Gates().patch_keys | {"protected"},
    max_coordinate=1e15,
    max_node_size=1e12,
    max_payload_bytes=1_048_576,
    max_points=50_000,
)


@dataclass(frozen=True, slots=True)
class Policy:
    agent: Gates = field(default_factory=Gates)
    people: Gates = PEOPLE_GATES
    max_reply_bytes: int = 32 * 1024
    max_nodes: int = 1_000_000
    #: None allows any kind.
    allowed_kinds: Collection[str] | None = None
    #: The host's rule for each resulting node. It refuses by returning a reason or raising ValueError.
    validate_node: Callable[[Node], str | bool | None] | None = None
    #: The payload keys that a model is shown, unless `compact_payload` chooses instead.
    payload_keys: Collection[str] = ("fill", "label", "labelColor", "stroke", "strokeWidth")
    compact_payload: Callable[[Node], Mapping[str, Any]] | None = None
    #: How often agents may take turns with no person's commit, and no 30 s pause, between.
    max_agent_turns: int = 100

    def to_wire(self) -> dict[str, Any]:
        """What a remote agent needs. It cannot run `compact_payload`, so then it shows its model no payload."""
        gates = {to_camel(name): value for name, value in asdict(self.agent).items()}
        return {
            **gates,
            "patchKeys": sorted(self.agent.patch_keys),
            "maxReplyBytes": self.max_reply_bytes,
            "allowedKinds": None if self.allowed_kinds is None else sorted(self.allowed_kinds),
            "payloadKeys": [] if self.compact_payload else list(self.payload_keys),
        }

    @classmethod
    def from_wire(cls, wire: Mapping[str, Any]) -> "Policy":
        gates = Gates(**{gate.name: wire[to_camel(gate.name)] for gate in fields(Gates)})
        return cls(
            agent=replace(gates, patch_keys=frozenset(gates.patch_keys)),
            max_reply_bytes=wire["maxReplyBytes"],
            allowed_kinds=wire["allowedKinds"],
            payload_keys=wire["payloadKeys"],
        )

    def check_plan(self, commands: Sequence[Command], label: str | None, gates: Gates) -> None:
        """The gates that need no document."""
        if len(commands) > gates.max_commands:
            message = f"{len(commands)} commands are over the limit of {gates.max_commands}"
            raise PolicyError(message, path="commands")
        if label is not None:
            check_label(label, gates)
        for index, command in enumerate(commands):
            if command["type"] == "update" and not gates.patch_keys.issuperset(command["patch"]):
                key = min(command["patch"].keys() - gates.patch_keys)
                message = f"may not be patched; the allowed keys are {', '.join(sorted(gates.patch_keys))}"
                raise PolicyError(message, path=f"commands[{index}].patch.{key}")

    def check_effects(self, commands: Sequence[Command], effects: Effects, gates: Gates) -> None:
        """Only what changed is judged, so an agent can move a node that a person made large."""
        for before, after in effects.values():
            if after is None:
                continue
            try:
                if before is None or before["bounds"] is not after["bounds"]:
                    _check_bounds(after["bounds"], before, gates)
                if before is None or before["payload"] is not after["payload"]:
                    self._check_payload(after["payload"], before["payload"] if before else {}, gates)
                if self.allowed_kinds is not None or self.validate_node is not None:
                    self._check_host_rules(after, before)
            except (InvalidError, PolicyError) as error:
                raise _located(error, after["id"], commands) from None

    def _check_payload(self, payload: dict[str, Any], old: dict[str, Any], gates: Gates) -> None:
        points = payload.get("points")
        if isinstance(points, list) and len(points) > gates.max_points and points is not old.get("points"):
            message = f"{len(points)} points are over the limit of {gates.max_points}"
            raise PolicyError(message, path="payload.points")
        size, limit = len(orjson.dumps(payload)), gates.max_payload_bytes
        if size <= limit:
            return
        written = {key: value for key, value in payload.items() if old.get(key, ...) is not value}
        small_edit_of_a_large_node = (
            len(orjson.dumps(written)) <= limit < len(orjson.dumps(old))
            and all(key in old or key in self.payload_keys for key in written)
            and size <= self.people.max_payload_bytes
        )
        if not small_edit_of_a_large_node:
            raise PolicyError(f"{size} bytes as JSON are over the limit of {limit}", path="payload")

    def _check_host_rules(self, node: Node, before: Node | None) -> None:
        kinds = self.allowed_kinds
        if kinds is not None and node["kind"] not in kinds and not (before and before["kind"] == node["kind"]):
            raise PolicyError(f"must be one of {', '.join(sorted(kinds))}", path="kind")
        try:
            verdict = self.validate_node(node) if self.validate_node else None
        except ValueError as error:
            verdict = str(error) or False
        if verdict is not None and verdict is not True:
            raise PolicyError(verdict or f"the host's rules do not allow node {node['id']!r}")


def check_label(label: str, gates: Gates) -> None:
    if not label.strip() or len(label) > gates.max_label_length:
        raise PolicyError(f"must have 1 to {gates.max_label_length} characters", path="label")


def _check_bounds(bounds: Bounds, before: Node | None, gates: Gates) -> None:
    left, top, right, bottom = bounds["minX"], bounds["minY"], bounds["maxX"], bounds["maxY"]
    far = gates.max_coordinate
    if not (-far <= left <= right <= far and -far <= top <= bottom <= far):
        if left > right or top > bottom:
            raise InvalidError("minX and minY must not exceed maxX and maxY", path="bounds")
        raise PolicyError(f"coordinates must lie within {far:,.0f} of zero", path="bounds")
    if right - left > gates.max_node_size or bottom - top > gates.max_node_size:
        old = before["bounds"] if before else None
        if not old or right - left > old["maxX"] - old["minX"] or bottom - top > old["maxY"] - old["minY"]:
            raise PolicyError(f"width and height must be at most {gates.max_node_size:,.0f}", path="bounds")


def _located(error: CanvasbusError, node_id: str, commands: Sequence[Command]) -> CanvasbusError:
    """Point an error about a resulting node at the last command that shaped it."""
    index = max(i for i, command in enumerate(commands) if target_of(command) == node_id)
    part = "node" if commands[index]["type"] == "create" else "patch"
    return type(error)(error.message, path=".".join(filter(None, (f"commands[{index}]", part, error.path))))
