"""MCP over stdio. Each request is passed to a hub's `/mcp`, which holds the tools and checks the token."""

from typing import Any

from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from canvasbus.client.http import HttpClient
from canvasbus.core.errors import CanvasbusError
from canvasbus_server.api.mcp.server import Context, error_result, new_server

# At this version a stateless server takes a bare request, with no handshake before it.
_HEADERS = {"accept": "application/json", "mcp-protocol-version": "2025-11-25"}


async def serve_stdio(hub: HttpClient) -> None:
    """Raises at once if the hub is out of reach or refuses the token. Later, that fails only the one call."""

    async def forward(method: str, **params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = (await hub.send("POST", "/mcp", json=request, headers=_HEADERS)).json()
        if "error" in reply:
            raise MCPError(reply["error"]["code"], reply["error"]["message"])
        return reply["result"]

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        try:
            return types.ListToolsResult.model_validate(await forward("tools/list"))
        except CanvasbusError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await forward("tools/call", name=params.name, arguments=params.arguments or {})
        except CanvasbusError as error:
            return error_result(error)
        return types.CallToolResult.model_validate(result)

    await forward("ping")
    server = new_server(on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
