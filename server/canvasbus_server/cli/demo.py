"""`canvasbus demo`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from canvasbus_server.cli.agent import Model, ModelUrl
from canvasbus_server.cli.options import Data, Host, Port, Redis, settings_from

app = typer.Typer()


@app.command()
def demo(
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="A JSON Canvas or Excalidraw file. It is only read."),
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Exit after the story: 0 if it went from conflict to commit.")
    ] = False,
    think: Annotated[float, typer.Option(min=0, max=60, help="Seconds that the rule-based agent takes.")] = 2,
    host: Host = None,
    port: Port = None,
    data: Data = None,
    redis: Redis = None,
    model_url: ModelUrl = None,
    model: Model = None,
) -> None:
    """Serve a board with an agent on it, show a conflict and a re-plan, and print a link to open."""
    from canvasbus_server.api.gateway.providers import operator_provider
    from canvasbus_server.cli.process import run_until_stopped
    from canvasbus_server.demo.show import run_demo
    from canvasbus_server.demo.tidy import TidyPlanner

    settings = settings_from(host=host, port=port, data=data, redis=redis, model_url=model_url, model=model)
    planner = operator_provider(settings) or TidyPlanner(think)
    if not run_until_stopped(lambda: run_demo(settings, file, planner, once=once), level=logging.WARNING) and once:
        raise typer.Exit(130)
