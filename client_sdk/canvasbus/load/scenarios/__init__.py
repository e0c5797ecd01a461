"""The built-in scenarios, and finding a user's."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from canvasbus.core.errors import InvalidError
from canvasbus.load.scenarios.agents import agents
from canvasbus.load.scenarios.connections import join, reconnect, slow_readers
from canvasbus.load.scenarios.editing import crowd, idle, rooms
from canvasbus.load.scenarios.presence import presence
from canvasbus.load.scenarios.soak import soak
from canvasbus.load.script import Scenario, describe_bug

BUILT_IN = {
    "crowd": crowd,
    "rooms": rooms,
    "agents": agents,
    "presence": presence,
    "join": join,
    "reconnect": reconnect,
    "slow-readers": slow_readers,
    "idle": idle,
    "soak": soak,
}


def find_scenario(name: str) -> Scenario:
    """A built-in name, `file.py`, or `file.py:function` if the file holds several."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    stem, suffix, chosen = name.rpartition(".py")
    path, chosen = Path(stem + suffix), chosen.removeprefix(":")
    if not suffix:
        raise InvalidError(f"there is no scenario {name!r}; give a .py file or one of {', '.join(BUILT_IN)}")
    if not path.is_file():
        raise InvalidError(f"there is no file {path}")
    found = {key: value for key, value in _run_file(path).items() if isinstance(value, Scenario)}
    if chosen in found or (len(found) == 1 and not chosen):
        return found[chosen or next(iter(found))]
    if not found:
        raise InvalidError(f"{path} has no function with the @scenario() decorator")
    raise InvalidError(f"name one scenario of {path}: {', '.join(f'{path}:{key}' for key in found)}")


def _run_file(path: Path) -> dict[str, object]:
    spec = spec_from_file_location("canvasbus_scenario", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.insert(0, str(path.resolve().parent))  # As for any script, its neighbours can be imported.
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InvalidError(describe_bug(error, str(spec.origin))) from None
    return vars(module)
