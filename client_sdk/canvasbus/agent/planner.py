"""The seam between canvasbus and whatever does the thinking."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import anyio

from canvasbus.agent.context import AgentContext
from canvasbus.agent.tools import Tools
from canvasbus.core.commands import Command
from canvasbus.core.errors import CanvasbusError, ProviderError


@dataclass(frozen=True, slots=True)
class Plan:
    """One transaction. The host adds the action id, the revision and the scope."""

    label: str
    commands: list[Command]

    def to_wire(self) -> dict[str, Any]:
        return {"label": self.label, "commands": self.commands}


#: A plan; a model's text or tool call, which is parsed; or None if there is nothing to do.
Reply: TypeAlias = Plan | str | Mapping[str, Any] | None
PlanFunction: TypeAlias = Callable[[str, AgentContext, Tools], Reply | Awaitable[Reply]]


class PlannerPort(Protocol):
    def plan(self, prompt: str, context: AgentContext, tools: Tools, /) -> Reply | Awaitable[Reply]:
        """May be `async`, and is then cancelled once its plan is doomed. A plain one runs in a thread.

        Raise ProviderError when the model cannot be reached, and InvalidError when its reply is of no use.
        """


async def ask_planner(planner: PlannerPort | PlanFunction, prompt: str, context: AgentContext, tools: Tools) -> Reply:
    """The planner's own exception is only the cause of a ProviderError, since its text may hold a key."""
    plan: Callable[..., Any] = planner.plan if hasattr(planner, "plan") else planner
    reply: Reply | Awaitable[Reply]
    try:
        if inspect.iscoroutinefunction(plan):
            reply = plan(prompt, context, tools)
        else:
            reply = await anyio.to_thread.run_sync(plan, prompt, context, tools, abandon_on_cancel=True)
        return await reply if inspect.isawaitable(reply) else reply
    except CanvasbusError:
        raise
    except Exception as error:
        raise ProviderError(f"the planner raised {type(error).__name__}") from error
