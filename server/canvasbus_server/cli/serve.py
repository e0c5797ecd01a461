"""`canvasbus serve`."""

from typing import Annotated

import typer

from canvasbus_server.cli.options import Data, Host, Port, Redis, settings_from

app = typer.Typer()
Workers = Annotated[int | None, typer.Option(min=1, help="Processes to run. Several need --redis.", show_default="1")]


@app.command()
def serve(
    host: Host = None, port: Port = None, data: Data = None, redis: Redis = None, workers: Workers = None
) -> None:
    """Run the hub."""
    from canvasbus_server.cli.node import run_server
    from canvasbus_server.cli.workers import run_workers

    settings = settings_from(host=host, port=port, data=data, redis=redis, workers=workers)
    (run_server if settings.workers == 1 else run_workers)(settings)
