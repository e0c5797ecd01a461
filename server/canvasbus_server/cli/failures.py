"""One line and an exit status for each failure that a user can mend."""

from pydantic import ValidationError

from canvasbus.core.errors import CanvasbusError

# 1 is any other failure, and 2 is a mistake in the command line or the settings.
_EXIT_STATUS = {
    "unauthenticated": 3,
    "forbidden": 3,
    "not_found": 4,
    "invalid": 5,
    "policy": 5,
    "too_large": 5,
    "revision_conflict": 6,
    "action_id_conflict": 6,
    "undo_conflict": 6,
    "disconnected": 7,
    "storage": 7,
    "rate_limited": 7,
    "provider": 7,
}


def explain(error: Exception) -> tuple[str, int]:
    """Raises the error again if it is a bug, which deserves its traceback."""
    if isinstance(error, CanvasbusError):
        return printable(str(error)), _EXIT_STATUS.get(error.code, 1)
    if isinstance(error, ValidationError) and error.title == "Settings":
        fault = error.errors(include_input=False)[0]
        name = f"CANVASBUS_{fault['loc'][0]}: ".upper() if fault["loc"] else ""
        return name + fault["msg"], 2
    if isinstance(error, OSError):
        return printable(str(error)), 1
    raise error


def printable(text: str) -> str:
    """Other people's text must not reach a terminal as control sequences."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
