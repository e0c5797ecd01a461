"""Values that JSON, MessagePack and JavaScript all carry alike, and how a refusal is worded."""

import math
import re
from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from canvasbus.core.errors import InvalidError

MAX_DEPTH = 32
MAX_SAFE_INTEGER = 2**53 - 1
STRICT = ConfigDict(extra="forbid", strict=True)

_SURROGATE = re.compile("[\ud800-\udfff]")
T = TypeVar("T")


class _UnportableError(ValueError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.steps: list[str | int] = []


def _portable(value: Any, depth: int = 0) -> Any:
    """Copy a value, writing 1.0 as 1 so that equal plans have equal fingerprints."""
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise _UnportableError("text holds half of a surrogate pair")
        return value
    if isinstance(value, float):
        if not math.isfinite(value):
            raise _UnportableError("numbers must be finite")
        return int(value) if value.is_integer() and abs(value) <= MAX_SAFE_INTEGER else float(value)
    if isinstance(value, int):
        if abs(value) > MAX_SAFE_INTEGER:
            raise _UnportableError("integers must lie within 2^53 of zero; send larger ones as text")
        return value
    if value is None:
        return None
    if depth >= MAX_DEPTH:
        raise _UnportableError(f"nested deeper than the limit of {MAX_DEPTH} levels")
    step: Any = None
    try:
        if isinstance(value, dict):
            fields = {}
            for step, item in value.items():
                if not isinstance(step, str) or step == "__proto__":
                    raise _UnportableError("keys must be text other than __proto__")
                fields[_portable(step)] = _portable(item, depth + 1)
            return fields
        if type(value) in (list, tuple):
            items = []
            for step, item in enumerate(value):  # noqa: B007 - the handler below reads it
                items.append(_portable(item, depth + 1))
            return items
    except _UnportableError as error:
        error.steps.insert(0, step)
        raise
    raise _UnportableError(f"{type(value).__name__} is not a JSON value")


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


JsonObject = Annotated[dict[str, Any], AfterValidator(_portable)]
Name = Annotated[str, Field(min_length=1, max_length=256)]
Text = Annotated[str, Field(max_length=20_000)]
Number = Annotated[float, Field(allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0, le=MAX_SAFE_INTEGER), BeforeValidator(_whole)]


def format_path(steps: Iterable[object]) -> str:
    """`commands[0].patch.bounds`. Steps may be a sender's own keys, so they are cut and made printable."""
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{str(step)[:64]}" for step in steps)
    return path.removeprefix(".").encode(errors="replace").decode()


def invalid_from(error: ValidationError, *, tagged: bool = False) -> InvalidError:
    """Name the first fault without echoing the input, which may hold a secret."""
    fault = error.errors(include_url=False, include_input=False)[0]
    context, message = fault.get("ctx", {}), fault["msg"]
    # pydantic lists the tag of a union, such as a command's type, as a step of its own.
    place = fault["loc"][tagged:]
    steps = [
        step
        for previous, step in zip((None, *place), place, strict=False)
        if not (isinstance(previous, int) and step in ("create", "update", "delete"))
    ]
    if isinstance(cause := context.get("error"), _UnportableError):
        steps, message = [*steps, *cause.steps], str(cause)
    elif fault["type"] == "union_tag_invalid":
        steps, message = [*steps, "type"], f"must be one of {context['expected_tags']}"
    elif fault["type"] == "union_tag_not_found":
        steps, message = [*steps, "type"], "Field required"
    elif fault["type"] == "extra_forbidden":
        message = "unknown field"
    return InvalidError(message, path=format_path(steps))


def validate(adapter: TypeAdapter[T], value: object, *, tagged: bool = False) -> T:
    """Return a checked copy of `value`, or raise InvalidError naming the field."""
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        raise invalid_from(error, tagged=tagged) from None
