"""Lets any planner read a bounded part of a canvas and change it safely. See docs/agents.md."""

from canvasbus.agent.context import AgentContext, CompactNode, build_agent_context, compact_node_for_remote_agent
from canvasbus.agent.feedback import conflict_feedback, reply_feedback
from canvasbus.agent.planner import Plan, PlannerPort
from canvasbus.agent.replies import parse_remote_agent_plan
from canvasbus.agent.spatial import SpatialIndex
from canvasbus.agent.tools import Tools

__all__ = [
    "AgentContext",
    "CompactNode",
    "Plan",
    "PlannerPort",
    "SpatialIndex",
    "Tools",
    "build_agent_context",
    "compact_node_for_remote_agent",
    "conflict_feedback",
    "parse_remote_agent_plan",
    "reply_feedback",
]
