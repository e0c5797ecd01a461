"""Lets any planner read a bounded part of a canvas and change it safely. See docs/agents.md."""

from typing import TYPE_CHECKING

from canvasbus.agent.context import AgentContext, CompactNode, build_agent_context, compact_node_for_remote_agent
from canvasbus.agent.feedback import conflict_feedback, reply_feedback
from canvasbus.agent.loop import Agent, wait_for_agent
from canvasbus.agent.planner import Plan, PlannerPort
from canvasbus.agent.replies import parse_remote_agent_plan
from canvasbus.agent.request import AgentCancelledError, Budget, Progress
from canvasbus.agent.spatial import SpatialIndex
from canvasbus.agent.tools import Tools

if TYPE_CHECKING:
    from canvasbus.agent.chat import ChatPlanner

__all__ = [
    "Agent",
    "AgentCancelledError",
    "AgentContext",
    "Budget",
    "ChatPlanner",
    "CompactNode",
    "Plan",
    "PlannerPort",
    "Progress",
    "SpatialIndex",
    "Tools",
    "build_agent_context",
    "compact_node_for_remote_agent",
    "conflict_feedback",
    "parse_remote_agent_plan",
    "reply_feedback",
    "wait_for_agent",
]


def __getattr__(name: str) -> object:
    """The HTTP client is slow to import, and most programs never need it."""
    if name != "ChatPlanner":
        raise AttributeError(name)
    from canvasbus.agent.chat import ChatPlanner

    return ChatPlanner
