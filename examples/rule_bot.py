"""A bot with no model: asked anything, it lines the selected nodes up on their left edges.

export CANVASBUS_TOKEN=$(canvasbus token --user aligner --role agent --doc demo)
python examples/rule_bot.py http://127.0.0.1:8000 demo
"""

import asyncio
import os
import sys

import canvasbus
from canvasbus.agent import Agent, Plan


def align_left(prompt, context, tools):
    nodes = [node for node in context.nodes if node["id"] in context.selected_ids and "protected" not in node]
    left = min((node["bounds"]["minX"] for node in nodes), default=0)
    commands = []
    for node in nodes:
        at = node["bounds"]
        if at["minX"] != left:
            bounds = {**at, "minX": left, "maxX": left + at["maxX"] - at["minX"]}
            commands.append({"type": "update", "id": node["id"], "patch": {"bounds": bounds}})
    return Plan("Align left", commands[: tools.policy.agent.max_commands])


async def main(url, doc_id):
    async with canvasbus.connect(url, doc_id, token=os.environ["CANVASBUS_TOKEN"]) as doc:
        await Agent(doc, align_left).serve()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
