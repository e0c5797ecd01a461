"""MCP at `/mcp`."""

from starlette.routing import BaseRoute

from canvasbus_server.api.routing import Gatekeeper
from canvasbus_server.hub.hub import Hub


def mcp_routes(hub: Hub, gatekeeper: Gatekeeper) -> list[BaseRoute]:
    return []
