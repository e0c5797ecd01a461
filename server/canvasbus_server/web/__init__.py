"""The canvas page."""

from starlette.routing import BaseRoute


def web_routes() -> list[BaseRoute]:
    return []
