"""JSON Canvas gives an item one colour, a preset or hex. A node has a stroke and a fill."""

import re

from canvasbus_server.formats.board import Json

# The format names the presets' hues and leaves their values to each program.
_PRESETS = {"1": "#e03131", "2": "#e8590c", "3": "#e0ac00", "4": "#2f9e44", "5": "#0c8599", "6": "#7048e8"}
_NAMES = {"red": "1", "orange": "2", "yellow": "3", "green": "4", "cyan": "5", "blue": "#0000ff", "purple": "6"}
_PRESET_OF = {value: preset for preset, value in _PRESETS.items()} | _NAMES
_TINT = 0.12


def read_color(color: str | None, *, filled: bool) -> Json:
    stroke = _PRESETS.get(color or "", color)
    if not (channels := _channels(stroke)):
        return {}
    tint = "#" + bytes(round(255 - (255 - channel) * _TINT) for channel in channels).hex()
    return {"stroke": stroke, "fill": tint} if filled else {"stroke": stroke}


def write_color(style: Json) -> str | None:
    """The fill if it was chosen, else the stroke. Black, white and greys are the format's default."""
    fill, stroke = style.get("fill"), style.get("stroke")
    is_tint = fill == read_color(stroke, filled=True).get("fill")
    for color in (stroke,) if is_tint else (fill, stroke):
        if color in _PRESET_OF:
            return _PRESET_OF[color]
        if (channels := _channels(color)) and len(set(channels)) > 1:
            return "#" + channels.hex()
    return None


def _channels(color: str | None) -> bytes | None:
    if match := re.fullmatch(r"#([0-9a-f]{6})(?:[0-9a-f]{2})?|#([0-9a-f]{3})[0-9a-f]?", color or "", re.IGNORECASE):
        return bytes.fromhex(match[1] or "".join(digit * 2 for digit in match[2]))
    if match := re.match(r"rgba?\((\d{1,3})[, ]+(\d{1,3})[, ]+(\d{1,3})", color or ""):
        return bytes(min(255, int(channel)) for channel in match.groups())
    return None
