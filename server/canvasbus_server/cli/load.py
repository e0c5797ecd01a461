"""`canvasbus load`."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from canvasbus_server.cli.options import Json, Token

app = typer.Typer()
_SCENARIOS = "crowd, rooms, agents, presence, join, reconnect, slow-readers, idle or soak"
_MOST_CLIENTS = 1_000_000


def _finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("must be a finite number")
    return value


def _option(panel: str, text: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **details)


def _number(panel: str, text: str, least: float, most: float | None = None, **details: Any) -> Any:
    return _option(panel, text, min=least, max=most, callback=_finite, **{"metavar": "N", **details})


_LOAD, _SERVER, _PASS = "Load (each scenario has its own defaults)", "Server", "Passing"


@app.command()
def load(
    scenario: Annotated[str, typer.Argument(help=f"One of {_SCENARIOS}; or a Python file of your own.")],
    clients: Annotated[int | None, _number(_LOAD, "Connections in all.", 1, _MOST_CLIENTS)] = None,
    seconds: Annotated[float | None, _number(_LOAD, "How long to measure.", 0.1)] = None,
    rate: Annotated[float | None, _number(_LOAD, "Edits a second by each writer.", 0.001, 1_000)] = None,
    room_size: Annotated[int | None, _number(_LOAD, "Clients to a document.", 1)] = None,
    writers: Annotated[int | None, _number(_LOAD, "Clients in each room that write.", 0)] = None,
    nodes: Annotated[int | None, _number(_LOAD, "Nodes that each document starts with.", 0, 1_000_000)] = None,
    seed: Annotated[int, _option(_LOAD, "Fixes the schedule and the scripts' choices.", metavar="N")] = 0,
    warmup: Annotated[float, _number(_LOAD, "Seconds of load before measuring.", 0)] = 1,
    processes: Annotated[int | None, _number(_LOAD, "Generator processes.", 1, 256, show_default="by load")] = None,
    sdk_only: Annotated[bool, _option(_LOAD, "Give every client a full replica.", "--sdk-only")] = False,
    url: Annotated[
        list[str] | None, _option(_SERVER, "A server to test. Repeatable.", show_default="one of its own")
    ] = None,
    redis: Annotated[str | None, _option(_SERVER, "The store for a server of its own.", metavar="URL")] = None,
    data: Annotated[Path | None, _option(_SERVER, "With --url: the folder that holds its secret.")] = None,
    patience: Annotated[float, _number(_SERVER, "Seconds to wait for a server that is away or behind.", 0.1)] = 30,
    max_p99: Annotated[
        float | None, _number(_PASS, "Of the ack, of delivery and of presence.", 0, metavar="MS")
    ] = None,
    min_rate: Annotated[float | None, _number(_PASS, "Acknowledged edits a second.", 0)] = None,
    max_errors: Annotated[int, _number(_PASS, "Refusals other than conflicts, and failed scripts.", 0)] = 0,
    ramp: Annotated[bool, _option(_PASS, "Find the most clients within --max-p99, by default 100.", "--ramp")] = False,
    max_clients: Annotated[int, _number(_PASS, "Where a ramp stops.", 2, _MOST_CLIENTS)] = 10_000,
    token: Token = None,
    as_json: Json = False,
    html: Annotated[Path | None, typer.Option(dir_okay=False, help="Write a report with charts to this file.")] = None,
) -> None:
    """Measure a server with scripted clients, and check that it was right."""
    if url and redis:
        raise typer.BadParameter("is for a server of its own, so it cannot go with --url", param_hint="--redis")
    if data and not url:
        raise typer.BadParameter("needs --url; a server of its own has a temporary folder", param_hint="--data")
    if ramp and min_rate is not None:
        raise typer.BadParameter("cannot go with --ramp, whose steps have different rates", param_hint="--min-rate")

    from canvasbus.load.plan import RunPlan
    from canvasbus.load.scenarios import find_scenario
    from canvasbus.load.thresholds import Thresholds
    from canvasbus_server.cli.load_session import Session, Target

    sizes = {"clients": clients, "room_size": room_size, "writers": writers, "nodes": nodes}
    shape = find_scenario(scenario).shape.overridden(seconds=seconds, rate=rate, **sizes)
    plan = RunPlan(scenario, shape, tuple(url or ()), seed, warmup=warmup, patience=patience, sdk_only=sdk_only)
    thresholds = Thresholds(100 if ramp and max_p99 is None else max_p99, min_rate, max_errors)
    session = Session(plan, Target(token, data, redis), thresholds, processes, max_clients if ramp else None)
    raise typer.Exit(session.run(as_json=as_json, html=html))
