"""What a model may do, as JSON Schema and as tool definitions, made from the policy in force.

Schemas have an object root, use `anyOf` and never `oneOf`, and hold no `$ref`: model servers mishandle those.
"""

from dataclasses import dataclass
from typing import Any

from canvasbus.agent.context import DEFAULT_POLICY
from canvasbus.core.policy import Policy

Schema = dict[str, Any]
TOOL_NAME = "apply_plan"


@dataclass(frozen=True, slots=True)
class Tools:
    """`strict` gives OpenAI's strict form: every field is required, null means unused, and no object is free-form."""

    policy: Policy = DEFAULT_POLICY

    @property
    def description(self) -> str:
        """The reply's shape and limits in words. Put it in the prompt: some servers never show the schema."""
        policy, gates = self.policy, self.policy.agent
        kinds = "" if policy.allowed_kinds is None else f" Kinds: {', '.join(sorted(policy.allowed_kinds))}."
        return (
            'Change the canvas in one transaction: {"label": TEXT, "commands": [COMMAND, ...]}. '
            f"The label says what it does in at most {gates.max_label_length} characters. "
            f"There are 1 to {gates.max_commands} commands, each one of:\n"
            '{"type": "create", "node": {"id": NEW_ID, "kind": TEXT, "bounds": BOUNDS, "payload": {...}}}\n'
            '{"type": "update", "id": ID, "patch": {...}}\n'
            '{"type": "delete", "id": ID}\n'
            'BOUNDS is {"minX": N, "minY": N, "maxX": N, "maxY": N}, with min at most max; y grows downwards. '
            f"A patch holds only what changes, from: {', '.join(sorted(gates.patch_keys))}. "
            f"A payload merges by key; its keys include: {', '.join(policy.payload_keys)}. "
            f"Leave protected nodes alone.{kinds}"
        )

    def schema(self, *, strict: bool = False) -> Schema:
        """The JSON Schema of a reply."""
        gates, fields = self.policy.agent, self._node_fields(strict)
        text: Schema = {"type": "string"}
        place = {"id": text, "kind": fields["kind"], "bounds": fields["bounds"]}
        node = _object(place, {key: field for key, field in fields.items() if key not in place}, strict)
        patch = _object({}, {key: field for key, field in fields.items() if key in gates.patch_keys}, strict)
        unset = {"type": "array", "items": text, "description": "Payload keys to remove"}
        commands = [
            _object({"type": _one_of("create"), "node": node}, {}, strict),
            _object({"type": _one_of("update"), "id": text, "patch": patch}, {"unset": unset}, strict),
            _object({"type": _one_of("delete"), "id": text}, {}, strict),
        ]
        label = text if strict else {**text, "minLength": 1, "maxLength": gates.max_label_length}
        listed = {"type": "array", "items": {"anyOf": commands}, "minItems": 1, "maxItems": gates.max_commands}
        return _object({"label": label, "commands": listed}, {}, strict)

    def openai(self, *, strict: bool = False) -> list[Schema]:
        """For `tools` in a chat completion."""
        function = {"name": TOOL_NAME, "description": self.description, "parameters": self.schema(strict=strict)}
        return [{"type": "function", "function": {**function, "strict": True} if strict else function}]

    def response_format(self, *, strict: bool = False) -> Schema:
        """For `response_format` in a chat completion."""
        named = {"name": TOOL_NAME, "schema": self.schema(strict=strict), "strict": strict}
        return {"type": "json_schema", "json_schema": named}

    def anthropic(self) -> list[Schema]:
        """For `tools` in Anthropic's Messages API."""
        return [{"name": TOOL_NAME, "description": self.description, "input_schema": self.schema()}]

    def _node_fields(self, strict: bool) -> dict[str, Schema]:
        policy, far = self.policy, self.policy.agent.max_coordinate
        coordinate = {"type": "number", "minimum": -far, "maximum": far}
        scalar = {"anyOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]}
        payload = _object({}, dict.fromkeys(policy.payload_keys, scalar), strict)
        return {
            "kind": {"type": "string"} if policy.allowed_kinds is None else _one_of(*sorted(policy.allowed_kinds)),
            "bounds": _object(dict.fromkeys(("minX", "minY", "maxX", "maxY"), coordinate), {}, strict),
            "rotation": {"type": "number", "description": "Radians, about the centre"},
            "zIndex": {"type": "number"},
            "payload": payload | {"additionalProperties": not strict},
        }


def _one_of(*values: str) -> Schema:
    return {"type": "string", "enum": list(values)}


def _object(required: dict[str, Schema], optional: dict[str, Schema], strict: bool) -> Schema:
    if strict:
        nullable = {key: {"anyOf": [*field.get("anyOf", [field]), {"type": "null"}]} for key, field in optional.items()}
        required, optional = required | nullable, {}
    return {
        "type": "object",
        "properties": required | optional,
        "required": list(required),
        "additionalProperties": False,
    }
