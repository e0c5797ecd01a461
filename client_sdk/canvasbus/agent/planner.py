"""The seam between canvasbus and whatever does the thinking."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from canvasbus.agent.context import AgentContext
from canvasbus.agent.tools import Tools
from canvasbus.core.commands import Command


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
