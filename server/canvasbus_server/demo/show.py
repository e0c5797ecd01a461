"""The demo from start to end: serve, open a board, tell the story, and hand over a link."""

import asyncio
import hashlib
import re
from contextlib import AbstractAsyncContextManager
from functools import partial
from itertools import count
from pathlib import Path

import canvasbus
from canvasbus.agent import Agent, PlannerPort, Progress
from canvasbus.client.document import LiveDocument
from canvasbus.client.http import HttpClient, doc_path
from canvasbus.core.errors import CanvasbusError, InvalidError, NotFoundError
from canvasbus.core.rights import Role
from canvasbus_server.app import create_app
from canvasbus_server.demo.narrator import NAMES, Narrator
from canvasbus_server.demo.sample import sample_board
from canvasbus_server.demo.story import Story
from canvasbus_server.demo.tidy import TIDY_BUDGET, TidyPlanner
from canvasbus_server.running import listen, serving
from canvasbus_server.settings import Settings
from canvasbus_server.tokens import issue_token


async def run_demo(settings: Settings, file: Path | None, planner: PlannerPort, *, once: bool) -> None:
    """With `once`, raises if the story fails. Without it, serves until cancelled."""
    narrator, story = Narrator(), Story(planner)
    settings = with_a_free_port(settings)

    def token(user: str, role: Role, doc: str) -> str:
        return issue_token(settings, user, role, [doc], name=NAMES[user])

    def join(user: str, role: Role = "editor") -> AbstractAsyncContextManager[LiveDocument]:
        return canvasbus.connect(url, doc, token=partial(token, user, role, doc))

    def on_progress(progress: Progress) -> None:
        story.on_progress(progress)
        narrator.on_progress(progress)

    async with serving(create_app(settings)) as url:
        async with HttpClient(url, token=token("demo-ana", "editor", "demo*")) as http:
            doc, is_new = await _open_board(http, file)
        async with join("demo-agent", "agent") as bot:
            store = "Redis" if settings.redis else f"SQLite in {settings.data}"
            state = "is new" if is_new else "is as it was left"
            narrator.say(f"canvasbus is serving at {url}, on {store}.", "bold")
            narrator.say(f"The board {doc} {state}: {len(bot.nodes)} nodes at revision {bot.revision}.")
            narrator.say("An agent and two scripted people, Ana and Ben, join it as real clients.")
            narrator.say()
            bot.on("commit", narrator.on_commit)
            bot.on("task", narrator.on_task)
            budget = TIDY_BUDGET if isinstance(planner, TidyPlanner) else None
            agent = Agent(bot, story, budget=budget, on_progress=on_progress)
            taking_tasks = asyncio.create_task(agent.serve())
            try:
                try:
                    async with join("demo-ana") as ana, join("demo-ben") as ben:
                        await story.play(ana, ben, bot.me["user"])
                        await bot.wait_for_revision(ben.revision)
                    narrator.say()
                    narrator.say("The stale plan changed nothing, the new one landed, and Ben never had to wait.")
                except CanvasbusError as error:
                    if once:
                        raise
                    narrator.say(f"The story stopped early: {error}", "yellow")
                if not once:
                    _invite(narrator, f"{url}/d/{doc}#token={token('demo-you', 'editor', doc)}")
                    await taking_tasks
            finally:
                taking_tasks.cancel()


def _invite(narrator: Narrator, link: str) -> None:
    narrator.say()
    narrator.say("Your turn. Open this link in two tabs and drag cards about. Ask the agent to tidy, move a card")
    narrator.say("while it thinks, and undo its work in one step. Ctrl+C stops the server; the board is kept.")
    narrator.say()
    narrator.say(link, "bold underline")
    narrator.say()


def with_a_free_port(settings: Settings) -> Settings:
    """A port that the user chose is kept, so that its being taken is an error."""
    if "port" not in settings.model_fields_set:
        try:
            listen(settings).close()
        except InvalidError:
            return settings.model_copy(update={"port": 0})
    return settings


async def _open_board(http: HttpClient, file: Path | None) -> tuple[str, bool]:
    """The document for this file, and whether it is new. One that the demo did not make is never touched."""
    content = file.read_bytes() if file else b""
    name = "demo"
    if file:
        stem = re.sub(r"[^a-z0-9]+", "-", file.stem.lower())[:40].strip("-") or "board"
        name = f"demo-{stem}-{hashlib.sha256(content).hexdigest()[:6]}"
    for number in count(1):
        doc = name if number == 1 else f"{name}-{number}"
        try:
            nodes = (await http.call("GET", doc_path(doc)))["nodes"]
        except NotFoundError:
            break
        if any(node["createdBy"] in NAMES for node in nodes):
            return doc, False
    if file:
        await http.send("POST", doc_path(doc, "/import"), content=content)
    else:
        await http.call("PUT", doc_path(doc))
        commands = [{"type": "create", "node": node} for node in sample_board()]
        await http.call("POST", doc_path(doc, "/commits"), {"actionId": "board", "commands": commands})
    return doc, True
