"""A kit for testing bots: a real hub in this process, a scripted planner and injected conflicts."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

import canvasbus
from canvasbus.agent import Agent, AgentContext, PlannerPort, Tools, wait_for_agent
from canvasbus.agent.planner import PlanFunction, Reply, ask_planner
from canvasbus.client.document import LiveDocument
from canvasbus.core.nodes import NewNode, box
from canvasbus.core.policy import Policy
from canvasbus.core.rights import Role
from canvasbus_server.app import create_app
from canvasbus_server.running import serving
from canvasbus_server.settings import Settings
from canvasbus_server.tokens import issue_token


class PlannerCall(NamedTuple):
    prompt: str
    context: AgentContext
    tools: Tools


class ScriptedPlanner:
    """Answers each call with its next step: a reply, an exception to raise, or a function like `plan`.

    The last step repeats. `calls` holds what it was asked.
    """

    def __init__(self, *steps: Reply | Exception | PlanFunction) -> None:
        self._steps = steps
        self.calls: list[PlannerCall] = []

    async def plan(self, prompt: str, context: AgentContext, tools: Tools) -> Reply:
        step = self._steps[min(len(self.calls), len(self._steps) - 1)]
        self.calls.append(PlannerCall(prompt, context, tools))
        if isinstance(step, Exception):
            raise step
        reply = step(prompt, context, tools) if callable(step) else step
        return await reply if inspect.isawaitable(reply) else reply


class Sandbox:
    """One document on a hub of its own. `person` has joined it as an editor, and `bot` as an agent."""

    doc = "board"
    person: LiveDocument
    bot: LiveDocument

    def __init__(self, url: str, settings: Settings, stack: AsyncExitStack) -> None:
        self.url, self._settings, self._stack = url, settings, stack

    def token(self, user: str, role: Role = "editor", **options: Any) -> str:
        """The options are those of `issue_token`, such as `propose_only`."""
        return issue_token(self._settings, user, role, [self.doc], **options)

    async def join(self, user: str, role: Role = "editor", **options: Any) -> LiveDocument:
        """Another client, which stays until the sandbox ends."""
        client = canvasbus.connect(self.url, self.doc, token=self.token(user, role, **options), create=True)
        return await self._stack.enter_async_context(client)

    async def serve(self, agent: Agent) -> None:
        """Have an agent take tasks until the sandbox ends. Returns once `person.desk.assign` can reach it."""
        serving_tasks = asyncio.create_task(agent.serve())
        self._stack.callback(serving_tasks.cancel)
        await wait_for_agent(self.person)

    def disturbing(
        self,
        planner: PlannerPort | PlanFunction,
        *,
        times: int = 1,
        edit: Callable[[AgentContext], Awaitable[object]] | None = None,
    ) -> PlanFunction:
        """A planner whose first `times` plans are stale: `edit` commits between its answer and the submission.

        By default `person` nudges the first node that it was shown, or adds one if it was shown none.
        """
        calls = count()

        async def plan(prompt: str, context: AgentContext, tools: Tools) -> Reply:
            reply = await ask_planner(planner, prompt, context, tools)
            if next(calls) < times:
                await asyncio.shield((edit or self._nudge)(context))
            return reply

        return plan

    async def _nudge(self, context: AgentContext) -> None:
        if context.nodes:
            node = context.nodes[0]
            at = node["bounds"]
            await self.person.update(node["id"], bounds={**at, "minX": at["minX"] + 1, "maxX": at["maxX"] + 1})
        else:
            await self.person.create(kind="note", bounds=context.region or box(0, 0, 10, 10))


class _OwnSettings(Settings):
    """Reads no CANVASBUS_* variable, so a test cannot reach a real store or model."""

    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, **others: object
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


@asynccontextmanager
async def sandbox(nodes: Iterable[NewNode] = (), *, policy: Policy | None = None) -> AsyncIterator[Sandbox]:
    """A hub on a free loopback port and a temporary folder, with these nodes on its board."""
    async with AsyncExitStack() as stack:
        settings = _OwnSettings(port=0, data=Path(stack.enter_context(TemporaryDirectory())))
        hub = Sandbox(await stack.enter_async_context(serving(create_app(settings, policy=policy))), settings, stack)
        hub.person = await hub.join("person")
        if nodes := list(nodes):
            await hub.person.submit({"type": "create", "node": node} for node in nodes)
        hub.bot = await hub.join("bot", "agent")
        yield hub
