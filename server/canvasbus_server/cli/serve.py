"""`canvasbus serve`."""

import typer

from canvasbus_server.cli.options import Data, Host, Port, Redis, settings_from

app = typer.Typer()


@app.command()
def serve(host: Host = None, port: Port = None, data: Data = None, redis: Redis = None) -> None:
    """Run the hub."""
    from canvasbus_server.cli.process import run_server

    run_server(settings_from(host=host, port=port, data=data, redis=redis))
