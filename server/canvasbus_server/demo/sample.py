"""The demo's own board, and the corner that the scripted people keep on any board."""

from typing import Any

from canvasbus.core.nodes import Bounds, NewNode, box

CORNER, ASIDE = "demo-corner", "demo-aside"
_INK = "#1f2937"
_YELLOW, _GREEN, _BLUE, _PINK, _VIOLET = "#fde68a", "#bbf7d0", "#bfdbfe", "#fecdd3", "#ddd6fe"

# Label, fill, x, y and tilt.
_LAUNCH = (
    ("Write the announcement", _BLUE, 34, 36, -0.06),
    ("Record a walkthrough", _VIOLET, 250, 18, 0.05),
    ("Fix the sign-up form", _PINK, 446, 54, -0.04),
    ("Load-test the checkout", _GREEN, 56, 160, 0.08),
    ("Update the pricing page", _YELLOW, 226, 142, -0.07),
    ("Brief the support team", _BLUE, 424, 178, 0.04),
    ("Translate the help pages", _PINK, 22, 296, -0.05),
    ("Email the beta list", _GREEN, 262, 280, 0.09),
    ("Book the retrospective", _VIOLET, 452, 304, -0.03),
)
_IDEAS = (
    ("Dark mode", _VIOLET, 30, 44, -0.09),
    ("Offline drafts", _YELLOW, 214, 26, 0.07),
    ("Weekly digest", _GREEN, 120, 150, 0.12),
    ("Keyboard shortcuts", _PINK, 36, 284, 0.05),
    ("Public roadmap", _BLUE, 226, 262, -0.1),
)
_STAGES = ("Plan", "Build", "Test", "Launch")


def _node(node_id: str, kind: str, bounds: Bounds, label: str, tilt: float = 0, **payload: Any) -> NewNode:
    node: NewNode = {"id": node_id, "kind": kind, "bounds": bounds, "payload": {"label": label, **payload}}
    return node | {"rotation": tilt, "zIndex": -1 if kind == "frame" else 0}


def sample_board() -> list[NewNode]:
    hint = "Drag a card. Ask the agent to tidy, then get in its way."
    nodes = [
        _node("title", "text", box(0, -170, 660, 56), "Launch week", fontSize=44, textAlign="left"),
        _node("hint", "text", box(0, -108, 660, 32), hint, fontSize=20, textAlign="left"),
        _node("this-week", "frame", box(0, 0, 660, 426), "This week"),
    ]
    for number, (label, fill, x, y, tilt) in enumerate(_LAUNCH, 1):
        nodes.append(_node(f"card-{number}", "card", box(x, y, 188, 110), label, tilt, fill=fill, labelColor=_INK))
    for at, stage in enumerate(_STAGES):
        look: dict[str, Any] = {"fill": _GREEN if at < 2 else "#e5e7eb", "labelColor": _INK, "rounded": True}
        nodes.append(_node(stage.lower(), "rectangle", box(at * 180, 494, 120, 64), stage, **look))
        if at:
            ends = {"from": _STAGES[at - 1].lower(), "to": stage.lower(), "points": [[0, 0], [60, 0]]}
            link = box(at * 180 - 60, 526, 60, 0)
            nodes.append({"id": f"to-{stage.lower()}", "kind": "connector", "bounds": link, "payload": ends})
    return nodes


def corner(x: float, y: float) -> list[NewNode]:
    """A frame of scattered notes with its top left here, and a note below it."""
    nodes = [_node(CORNER, "frame", box(x, y, 400, 426), "Ideas")]
    for number, (label, fill, right, down, tilt) in enumerate(_IDEAS, 1):
        place = box(x + right, y + down, 150, 110)
        nodes.append(_node(f"demo-idea-{number}", "note", place, label, tilt, fill=fill, labelColor=_INK))
    return [*nodes, _node(ASIDE, "text", box(x, y + 512, 400, 28), "Notes", fontSize=18)]
