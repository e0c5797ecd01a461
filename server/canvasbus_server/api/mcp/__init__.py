"""MCP at `/mcp`. The SDK is an optional extra and slow to import, so it is loaded by the first request."""

import asyncio
from importlib.util import find_spec
from typing import TYPE_CHECKING

import anyio.to_thread
from starlette.requests import Request
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from canvasbus.core.errors import CanvasbusError, NotFoundError
from canvasbus_server.api.routing import Gatekeeper, error_response
from canvasbus_server.hub.hub import Hub

if TYPE_CHECKING:
    from canvasbus_server.api.mcp.server import HubTools


def require_sdk() -> None:
    if find_spec("mcp") is None:
        raise NotFoundError("MCP needs an extra that is not installed: pip install mcp")


class _Endpoint:
    def __init__(self, hub: Hub, gatekeeper: Gatekeeper) -> None:
        self._hub, self._gatekeeper = hub, gatekeeper
        self._tools: HubTools | None = None
        self._loading = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            call = await self._gatekeeper.admit(Request(scope, receive))
            async with self._loading:
                tools = self._tools = self._tools or await anyio.to_thread.run_sync(self._load)
        except CanvasbusError as error:
            await error_response(error)(scope, receive, send)
        else:
            await tools.serve(call, scope, receive, send)

    def _load(self) -> "HubTools":
        require_sdk()
        from canvasbus_server.api.mcp.server import HubTools

        return HubTools(self._hub.services)


def mcp_routes(hub: Hub, gatekeeper: Gatekeeper) -> list[BaseRoute]:
    return [Route("/mcp", _Endpoint(hub, gatekeeper), methods=["POST"])]
