"""`canvasbus token`."""

from typing import Annotated, Literal

import typer

from canvasbus_server.cli.options import Data, settings_from

app = typer.Typer()


@app.command()
def token(
    user: Annotated[str, typer.Option(help="Who the token is for.")],
    doc: Annotated[list[str], typer.Option(help="A document id or a glob such as 'team-*'. Repeatable.")],
    role: Literal["viewer", "editor", "agent", "admin"] = "editor",
    name: Annotated[str | None, typer.Option(help="The name that others see.")] = None,
    hours: Annotated[float, typer.Option(min=0, help="How long it lasts.")] = 12,
    own_nodes_only: Annotated[bool, typer.Option("--own-nodes-only", help="May change only what it made.")] = False,
    propose_only: Annotated[bool, typer.Option("--propose-only", help="An agent that needs approval.")] = False,
    data: Data = None,
) -> None:
    """Print a token signed with the server's secret."""
    from canvasbus_server.tokens import issue_token

    limits = {"own_nodes_only": own_nodes_only, "propose_only": propose_only}
    print(issue_token(settings_from(data=data), user, role, doc, name=name, seconds=hours * 3600, **limits))
