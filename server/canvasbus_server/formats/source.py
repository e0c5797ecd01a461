"""How a file comes back out unchanged, although a node cannot say everything that it held.

Import writes each node straight back and keeps only the difference, in `payload.source`. Export lays that
difference over what it would write, which gives the original item, and then rewrites the fields whose
meaning the node no longer shares.
"""

from collections.abc import Iterable, Mapping

from pydantic import TypeAdapter, ValidationError

from canvasbus.client.editing import given
from canvasbus_server.formats.board import Json, Kept


def difference(original: Json, written: Json) -> Json:
    fields = {name: value for name, value in original.items() if written.get(name, ...) != value}
    return given(fields=fields or None, absent=" ".join(name for name in written if name not in original) or None)


def original_of(written: Json, kept: Kept, schema: TypeAdapter[Json]) -> Json:
    """Anyone may have edited `source`, so one that gives no valid item is passed over."""
    original = written | kept.get("fields", {})
    for name in kept.get("absent", "").split():
        original.pop(name, None)
    try:
        return original | schema.validate_python(original)
    except ValidationError:
        return dict(written)


def rewrite(item: Json, written: Json, names: Iterable[str]) -> None:
    for name in names:
        if name in written:
            item[name] = written[name]
        else:
            item.pop(name, None)


def rewrite_changed(item: Json, written: Json, then: Json, now: Json, fields: Mapping[str, Iterable[str]]) -> None:
    """`fields` names, for each payload key, the item's fields that carry it."""
    for key, names in fields.items():
        if then.get(key) != now.get(key):
            rewrite(item, written, names)
