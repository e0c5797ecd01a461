"""The canvasbus server. `create_app` makes the ASGI app; docs/embedding.md shows it inside a host."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from canvasbus_server.app import create_app
    from canvasbus_server.hooks import NodeChange
    from canvasbus_server.settings import Settings
    from canvasbus_server.tokens import issue_token

__all__ = ["NodeChange", "Settings", "create_app", "issue_token"]
_HOMES = {"NodeChange": "hooks", "Settings": "settings", "create_app": "app", "issue_token": "tokens"}


def __getattr__(name: str) -> object:
    """Import on first use, so that `canvasbus --help` does not wait for the whole server."""
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
