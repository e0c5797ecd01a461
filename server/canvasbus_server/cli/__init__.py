"""The `canvasbus` command. Each module imports what it needs when it runs, so that start-up is quick."""

import sys

import typer

from canvasbus_server.cli import agent, demo, documents, load, mcp, serve, token

app = typer.Typer(
    help="A real-time collaboration server for canvases that people and AI agents edit together.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (serve, demo, token, documents, agent, load, mcp):
    app.add_typer(module.app)


def main() -> None:
    try:
        app()
    except Exception as error:
        from canvasbus_server.cli.failures import explain

        message, status = explain(error)
        print(f"canvasbus: {message}", file=sys.stderr)
        sys.exit(status)
