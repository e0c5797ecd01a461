"""`canvasbus mcp`."""

from functools import partial
from typing import Annotated

import typer

from canvasbus_server.cli.options import Data, Token, Url, local_token, server_url, settings_from

app = typer.Typer()


@app.command()
def mcp(
    url: Url = None,
    token: Token = None,
    data: Data = None,
    user: Annotated[str, typer.Option(help="Without --token: the author of the model's commits.")] = "mcp",
    doc: Annotated[
        list[str] | None,
        typer.Option(help="Without --token: a document id or glob that it may open. Repeatable.", show_default="all"),
    ] = None,
) -> None:
    """Give an MCP client the tools of a running server, over stdio."""
    import anyio

    from canvasbus.client.http import HttpClient
    from canvasbus_server.api.mcp import require_sdk

    if token and doc:
        raise typer.BadParameter("a token names its own documents, so --doc cannot narrow it", param_hint="--doc")
    require_sdk()
    from canvasbus_server.api.mcp.stdio import serve_stdio

    settings = settings_from(data=data)
    tokens = token or partial(local_token, settings, user, "agent", doc or ["*"])

    async def run() -> None:
        async with HttpClient(server_url(url, settings), token=tokens) as hub:
            await serve_stdio(hub)

    anyio.run(run)
