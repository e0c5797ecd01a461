"""A bot on a chat completions endpoint. It proposes, so a person sees each plan before it commits.

export CANVASBUS_TOKEN=$(canvasbus token --user assistant --role agent --doc demo)
python examples/chat_bot.py http://127.0.0.1:8000 demo http://127.0.0.1:8080/v1 MODEL
"""

import asyncio
import os
import sys

import canvasbus
from canvasbus.agent import Agent, ChatPlanner


async def main(url, doc_id, model_url, model):
    planner = ChatPlanner(model_url, model, key=os.environ.get("CANVASBUS_MODEL_KEY"), options={"temperature": 0})
    async with canvasbus.connect(url, doc_id, token=os.environ["CANVASBUS_TOKEN"]) as doc:
        await Agent(doc, planner, propose=True).serve()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
