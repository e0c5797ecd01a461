"""The fields of an element that we read, and what each means for a node."""

from typing import Annotated, Any, Required

from pydantic import Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from canvasbus.client.editing import given
from canvasbus_server.formats.board import FOREIGN, Json, Numeric, Shape, style_of
from canvasbus_server.formats.geometry import STROKES, tidy

# A field that we only carry is a number if it spells one, and otherwise stays as it is.
_Carried = Annotated[Numeric | Any, Field(union_mode="left_to_right")]


@with_config(FOREIGN)
class _Binding(TypedDict, total=False):
    elementId: str | None
    focus: _Carried
    gap: _Carried
    fixedPoint: list[_Carried] | None


@with_config(FOREIGN)
class _InlineLabel(TypedDict, total=False):
    fontSize: _Carried
    fontFamily: _Carried


@with_config(FOREIGN)
class _Roundness(TypedDict, total=False):
    type: _Carried
    value: _Carried


@with_config(FOREIGN)
class _Element(TypedDict, total=False):
    id: str | None
    type: Required[Annotated[str, Field(min_length=1)]]
    x: Numeric | None
    y: Numeric | None
    width: Numeric | None
    height: Numeric | None
    angle: Numeric | None
    points: list[Annotated[list[Numeric], Field(min_length=2)]] | None
    endX: Numeric | None
    endY: Numeric | None
    strokeWidth: Numeric | None
    opacity: Numeric | None
    roundness: Annotated[_Roundness | Any, Field(union_mode="left_to_right")]
    isDeleted: bool | None
    text: str | None
    originalText: str | None
    fontSize: Numeric | None
    fontFamily: _Carried
    lineHeight: Numeric | None
    label: Annotated[_InlineLabel | Any, Field(union_mode="left_to_right")]
    containerId: str | None
    fileId: str | None
    startBinding: _Binding | None
    endBinding: _Binding | None
    startArrowhead: str | None
    endArrowhead: str | None
    roughness: _Carried
    seed: _Carried
    version: _Carried
    versionNonce: _Carried
    updated: _Carried
    baseline: _Carried
    scale: list[_Carried] | None
    pressures: list[_Carried] | None


ELEMENT: TypeAdapter[Any] = TypeAdapter(_Element)
INK = "#1e1e1e"
#: The types that Excalidraw binds text to.
CONTAINERS = ("rectangle", "ellipse", "diamond", "arrow")

_KINDS = {"arrow": "connector", "freedraw": "freehand", "draw": "line", "magicframe": "frame"}
_TYPES = {"connector": "arrow", "freehand": "freedraw"} | {
    kind: kind for kind in ("rectangle", "ellipse", "diamond", "text", "frame", "line", "image")
}
_FILLS = {"note": "#fde68a", "card": "#ffffff"}
_FONTS = {"hand": 5, "sans": 6, "mono": 8}
_FAMILIES: dict[float, str] = {1: "hand", 5: "hand", 3: "mono", 8: "mono"}
_HEADS = {"circle": "dot", "dot": "dot", "triangle": "triangle", "diamond": "diamond", "bar": "bar"}

#: For each payload key, the fields that carry it.
LOOK_FIELDS = {
    "fill": ["backgroundColor"],
    "stroke": ["strokeColor"],
    "strokeWidth": ["strokeWidth"],
    "strokeStyle": ["strokeStyle"],
    "fillStyle": ["fillStyle"],
    "opacity": ["opacity"],
    "rounded": ["roundness", "strokeSharpness"],
    "link": ["link"],
    "startArrow": ["startArrowhead"],
    "endArrow": ["endArrowhead"],
}
TEXT_FIELDS = {
    "label": ["text", "originalText", "rawText"],
    "labelColor": ["strokeColor"],
    "fontSize": ["fontSize"],
    "fontFamily": ["fontFamily"],
    "textAlign": ["textAlign"],
    "verticalAlign": ["verticalAlign"],
}


def kind_of(element: Json) -> str:
    element_type: str = element["type"]
    return _KINDS.get(element_type, element_type)


def type_of(kind: str) -> str:
    return _TYPES.get(kind, "rectangle")


def read_look(element: Json) -> Json:
    """The payload keys of LOOK_FIELDS, less those at their default."""
    get, kind = element.get, kind_of(element)
    look = given(
        fill=get("backgroundColor"),
        stroke=get("strokeColor"),
        strokeWidth=get("strokeWidth"),
        strokeStyle=None if get("strokeStyle") == "solid" else get("strokeStyle"),
        fillStyle=None if get("fillStyle") in ("solid", None) else "hatched",
        opacity=None if get("opacity") in (100, None) else element["opacity"] / 100,
        rounded=bool(get("roundness") or get("strokeSharpness") == "round") or None,
        link=get("link") or None,
    )
    if kind in ("connector", "line"):
        heads = get("startArrowhead"), get("endArrowhead", "arrow" if kind == "connector" else None)
        for key, head in zip(("startArrow", "endArrow"), heads, strict=True):
            if head or (key, kind) == ("endArrow", "connector"):
                look[key] = _HEADS.get(head.removesuffix("_outline"), "arrow") if head else "none"
    return style_of(look)


def write_look(shape: Shape) -> Json:
    get, kind = shape.style.get, shape.kind
    is_card = kind not in _TYPES
    is_round = get("rounded", is_card and kind != "note")
    look = {
        "strokeColor": get("stroke", INK),
        "backgroundColor": get("fill", _FILLS.get(kind, _FILLS["card"]) if is_card else "transparent"),
        "fillStyle": "hachure" if get("fillStyle") == "hatched" else "solid",
        "strokeWidth": get("strokeWidth", 1 if is_card else 2),
        "strokeStyle": get("strokeStyle", "solid"),
        "opacity": tidy(get("opacity", 1) * 100),
        "roundness": {"type": 3 if type_of(kind) in ("rectangle", "image") else 2} if is_round else None,
        "link": get("link"),
    }
    if kind in STROKES and kind != "freehand":
        heads = get("startArrow", "none"), get("endArrow", "arrow" if kind == "connector" else "none")
        for name, head in zip(("startArrowhead", "endArrowhead"), heads, strict=True):
            look[name] = {"none": None, "dot": "circle"}.get(head, head)
    return look


def read_text(element: Json) -> Json:
    """The payload keys of TEXT_FIELDS. `text` holds the line breaks of wrapping, and `originalText` does not."""
    shown, typed, font = element.get("text"), element.get("originalText"), element.get("fontFamily")
    is_in_step = isinstance(typed, str) and (not shown or "".join(typed.split()) == "".join(str(shown).split()))
    return style_of(
        given(
            label=typed if is_in_step else shown,
            labelColor=element.get("strokeColor"),
            fontSize=element.get("fontSize"),
            fontFamily=_FAMILIES.get(font, "sans") if isinstance(font, int | float) else None,
            textAlign=element.get("textAlign"),
            verticalAlign=element.get("verticalAlign"),
        )
    )


def write_font(style: Json, *, centred: bool) -> Json:
    return {
        "fontSize": style.get("fontSize", 16),
        "fontFamily": _FONTS[style.get("fontFamily", "sans")],
        "textAlign": style.get("textAlign", "center" if centred else "left"),
        "verticalAlign": style.get("verticalAlign", "middle" if centred else "top"),
        "lineHeight": 1.25,
    }


def read_own_label(element: Json) -> Json:
    """Text that an element other than a text holds itself: a frame's name, or a label as generators write it."""
    label = element.get("name") if kind_of(element) == "frame" else element.get("label", element.get("text"))
    return read_text(label if isinstance(label, dict) else {"text": label}) if label else {}


def bound_id(element: Json, end: str) -> str | None:
    """`end` is `start` or `end`. Generators write `start: {"id": ...}` for a binding."""
    binding, brief = element.get(f"{end}Binding"), element.get(end)
    target = binding.get("elementId") if binding else brief.get("id") if isinstance(brief, dict) else None
    return target if isinstance(target, str) else None
