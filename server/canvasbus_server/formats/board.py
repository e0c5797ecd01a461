"""What every format reads into and writes from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import ConfigDict, GetPydanticSchema, OnErrorOmit, TypeAdapter, ValidationError, with_config
from pydantic_core import core_schema
from typing_extensions import TypedDict

from canvasbus.client.replies import Format
from canvasbus.core.errors import InvalidError
from canvasbus.core.nodes import Bounds, NewNode, Node, stamp
from canvasbus.core.values import validate

Json = dict[str, Any]
T = TypeVar("T")

_FAR = 10**15
_NUMBER = core_schema.union_schema(
    [core_schema.int_schema(ge=-_FAR, le=_FAR), core_schema.float_schema(ge=-_FAR, le=_FAR, allow_inf_nan=False)],
    custom_error_type="number",
    custom_error_message="must be a number within 10^15 of zero",
)
#: A number, or text that spells one. Whole numbers stay whole.
Numeric = Annotated[float, GetPydanticSchema(lambda source, handler: _NUMBER)]
#: For other programs' files: unknown fields are kept, and an id may be a number.
FOREIGN = ConfigDict(extra="allow", coerce_numbers_to_str=True)
_NODE = TypeAdapter(NewNode)


@dataclass
class Board:
    nodes: list[Node] = field(default_factory=list)
    #: Image bytes by asset id.
    assets: dict[str, bytes] = field(default_factory=dict)
    #: What files held beside their nodes, such as Excalidraw's `appState`, by format.
    file_fields: dict[str, Json] = field(default_factory=dict)
    revision: int = 0

    def with_file_fields(self, file_format: Format, content: Json) -> Json:
        return content | {
            key: item for key, item in self.file_fields.get(file_format, {}).items() if key not in content
        }


Side = Literal["top", "right", "bottom", "left"]
Arrowhead = Literal["none", "arrow", "triangle", "dot", "diamond", "bar"]


class Kept(TypedDict, total=False):
    """How an item in a file differed from what we would write for its node."""

    fields: Json
    #: Names with spaces between, which take far less memory than a list.
    absent: str


class KeptLabel(Kept, total=False):
    id: str
    #: Where on its container the text hung, so that it can follow.
    at: tuple[Numeric, Numeric]
    #: Our estimate of its size then. Its box is kept until the text outgrows that.
    size: tuple[Numeric, Numeric]
    #: How many places above its container it was stacked.
    above: Numeric


class KeptImage(Kept, total=False):
    asset: str


class Source(Kept, total=False):
    format: str
    label: KeptLabel
    image: KeptImage
    #: The ids that were really bound to an element whose own list says otherwise.
    bound: list[str]


_Text = OnErrorOmit[str]
_Number = OnErrorOmit[Numeric]
_Pair = OnErrorOmit[tuple[Numeric, Numeric]]
_Ends = TypedDict("_Ends", {"from": _Text, "to": _Text}, total=False)


@with_config(ConfigDict(coerce_numbers_to_str=True))
class _Style(_Ends, total=False):
    """The payload keys of docs/node-kinds.md. A payload may hold anything, so what does not fit is passed over."""

    label: _Text
    labelColor: _Text
    fontSize: _Number
    fontFamily: OnErrorOmit[Literal["sans", "hand", "mono"]]
    textAlign: OnErrorOmit[Literal["left", "center", "right"]]
    verticalAlign: OnErrorOmit[Literal["top", "middle", "bottom"]]
    fill: _Text
    stroke: _Text
    strokeWidth: _Number
    strokeStyle: OnErrorOmit[Literal["solid", "dashed", "dotted"]]
    fillStyle: OnErrorOmit[Literal["solid", "hatched"]]
    opacity: _Number
    rounded: OnErrorOmit[bool]
    points: OnErrorOmit[list[tuple[Numeric, Numeric]]]
    fromSide: OnErrorOmit[Side]
    toSide: OnErrorOmit[Side]
    fromAnchor: _Pair
    toAnchor: _Pair
    startArrow: OnErrorOmit[Arrowhead]
    endArrow: OnErrorOmit[Arrowhead]
    asset: _Text
    link: _Text
    file: _Text
    source: Any


_STYLE: TypeAdapter[Any] = TypeAdapter(_Style)
_SOURCE = TypeAdapter(Source)


def style_of(payload: Mapping[str, Any]) -> Json:
    style: Json = _STYLE.validate_python(payload)
    return style


class Shape(NamedTuple):
    """A node as formats see it: `style` holds only the payload keys that mean what they should."""

    id: str
    kind: str
    bounds: Bounds
    rotation: float
    z_index: float
    style: Json

    def source(self, file_format: Format) -> Source:
        try:
            source = _SOURCE.validate_python(self.style.get("source", {}))
        except ValidationError:
            return {}
        return source if source.get("format") == file_format else {}

    def to_node(self, place: str, **extras: Any) -> Node:
        node = {"id": self.id, "kind": self.kind, "bounds": self.bounds, "rotation": self.rotation}
        return checked_node({**node, "zIndex": self.z_index, "payload": self.style | extras}, place)


def shapes_of(nodes: Iterable[Node]) -> dict[str, Shape]:
    """By id, from back to front."""
    return {
        node["id"]: Shape(
            node["id"], node["kind"], node["bounds"], node["rotation"], node["zIndex"], style_of(node["payload"])
        )
        for node in sorted(nodes, key=lambda node: node["zIndex"])
    }


def check(adapter: TypeAdapter[T], value: object, place: str) -> T:
    """Validate one item of a file. An error's path starts with `place`, such as `elements[3]`."""
    try:
        return validate(adapter, value)
    except InvalidError as error:
        path = (error.path or "").replace("payload.source.fields.", "")
        raise InvalidError(error.message, path=".".join(filter(None, (place, path)))) from None


def checked_node(value: object, place: str) -> Node:
    """Its author is stamped when it is committed."""
    return stamp(check(_NODE, value, place), "import")


def taken_from(content: Json, key: str) -> Iterator[tuple[int, Any]]:
    """A list's items with their places. Each is let go of once read, so that a large file is not held twice."""
    items = content.get(key)
    if not isinstance(items, list | None):
        raise InvalidError("must be a list", path=key)
    if items:
        for at in range(len(items)):
            item, items[at] = items[at], None
            yield at, item


class Ids:
    """Hands out ids that are not yet taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)
        self._tried: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        claimed, stem = wanted, wanted[:240]
        while claimed in self.taken:
            self._tried[stem] = number = self._tried.get(stem, 1) + 1
            claimed = f"{stem}-{number}"
        self.taken.add(claimed)
        return claimed


def unique_ids(wanted: list[str | None], stem: str) -> list[str]:
    """An id for each item of a file. The first to ask for one keeps it."""
    spare, seen = Ids(filter(None, wanted)), set()
    ids = []
    for item_id in wanted:
        ids.append(item_id if item_id and item_id not in seen else spare.claim(item_id or stem))
        seen.add(item_id)
    return ids
