"""`canvasbus agent`."""

import sys
from functools import partial
from typing import Annotated, Any

import typer

from canvasbus_server.cli.options import Data, Token, Url, local_token, server_url, settings_from

app = typer.Typer()
ModelUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="An OpenAI-compatible endpoint. Its key comes from CANVASBUS_MODEL_KEY."),
]
Model = Annotated[str | None, typer.Option(help="The model's name at that endpoint.")]


@app.command()
def agent(
    doc: Annotated[str, typer.Argument(help="The document to join.")],
    planner: Annotated[
        str | None,
        typer.Option(metavar="MODULE:NAME", help="Your planner: a function, an object with `plan`, or its class."),
    ] = None,
    model_url: ModelUrl = None,
    model: Model = None,
    prompt: Annotated[str | None, typer.Option(help="Do this one thing and exit, in place of taking tasks.")] = None,
    select: Annotated[list[str] | None, typer.Option(help="A node that --prompt is about. Repeatable.")] = None,
    propose: Annotated[bool, typer.Option("--propose", help="Wait for a person to accept each plan.")] = False,
    attempts: Annotated[int, typer.Option(min=1, help="Plans for one task before a conflict fails it.")] = 5,
    seconds: Annotated[float, typer.Option(min=1, help="Time for one task.")] = 120,
    user: Annotated[str, typer.Option(help="Who the bot is, if it has no --token.")] = "agent",
    url: Url = None,
    token: Token = None,
    data: Data = None,
) -> None:
    """Join a document as a bot, with your own planner or a model, and take people's tasks."""
    import canvasbus
    from canvasbus.agent import Agent, Budget
    from canvasbus_server.api.gateway.providers import operator_provider
    from canvasbus_server.cli.failures import printable
    from canvasbus_server.cli.process import run_until_stopped

    if planner and model_url:
        raise typer.BadParameter("give --planner or --model-url, not both")
    if select and prompt is None:
        raise typer.BadParameter("needs --prompt", param_hint="--select")
    settings = settings_from(data=data, model_url=model_url, model=model)
    chosen = _load_planner(planner) if planner else operator_provider(settings)
    if chosen is None:
        raise typer.BadParameter("give --planner MODULE:NAME or --model-url URL")
    # A function, so that a bot that runs for days renews its token.
    source = token or partial(local_token, settings, user, "agent", [doc])

    def say(text: str) -> None:
        print(printable(text), flush=True)

    def on_task(task: Any, me: str) -> None:
        if task["agent"] == me:
            say(f"task {task['id']} from {task['requester']}: {task['status']}. {task.get('detail', '')}".rstrip())

    async def work() -> None:
        async with canvasbus.connect(server_url(url, settings), doc, token=source) as live:
            bot = Agent(live, chosen, propose=propose, budget=Budget(attempts, seconds))
            if prompt is None:
                live.on("task", partial(on_task, me=live.me["id"]))
                say(f"{live.me['user']} joined {doc} at revision {live.revision} and takes tasks; Ctrl+C stops it")
                await bot.serve()
            elif missing := [node_id for node_id in select or () if node_id not in live.nodes]:
                raise canvasbus.NotFoundError(f"{doc} has no node {missing[0]!r}")
            else:
                commit = await bot.run(prompt, selected=select or ())
                say(f"revision {commit.revision}: {commit.label}" if commit else "nothing to change")

    if not run_until_stopped(work) and prompt is not None:
        raise typer.Exit(130)


def _load_planner(name: str) -> Any:
    from uvicorn.importer import ImportFromStringError, import_from_string

    sys.path.insert(0, "")
    try:
        found = import_from_string(name)
    except ImportFromStringError as error:
        raise typer.BadParameter(str(error), param_hint="--planner") from None
    planner = found() if isinstance(found, type) else found
    if not callable(getattr(planner, "plan", planner)):
        raise typer.BadParameter(f"{name} is not a function and has no `plan` method", param_hint="--planner")
    return planner
