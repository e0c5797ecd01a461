"""People nudge cards while bots tidy the same board, and plan again when they are in each other's way."""

import asyncio
from time import monotonic

from canvasbus.agent import Agent, AgentContext, Budget, Plan, Progress, Tools, build_agent_context
from canvasbus.core.commands import Command
from canvasbus.core.errors import InvalidError, RateLimitedError, RevisionConflictError
from canvasbus.core.nodes import Bounds, box
from canvasbus.load.board import CARD_HEIGHT, CARD_WIDTH, CELL, home
from canvasbus.load.generator.client import Client
from canvasbus.load.script import scenario

_SECONDS_BETWEEN_REQUESTS = 1
_THINKING_SECONDS = 0.02, 0.3
_SHARE_STRICT, _SHARE_UNWATCHED = 0.15, 0.4
_CARDS_IN_A_PLAN = 8
_BUDGET = Budget(attempts=4, quiet_seconds=0.05)


@scenario(clients=40, room_size=8, writers=5, rate=5, nodes=100, others="agent")
async def agents(client: Client) -> None:
    if not client.shape.nodes:
        raise InvalidError("the agents scenario needs at least one node", path="nodes")
    await (_person if client.is_writer else _bot)(client)


def _pick_card(client: Client) -> tuple[str, Bounds]:
    index = client.random.randrange(client.shape.nodes)
    return f"n{index}", home(index, client.shape.nodes)


async def _person(client: Client) -> None:
    doc, random = await client.connect(), client.random
    async for _ in client.ticks():
        card, place = _pick_card(client)
        x, y = (corner + random.uniform(-CELL, CELL) / 2 for corner in (place["minX"], place["minY"]))
        change = random.choice(
            [
                {"bounds": box(x, y, CARD_WIDTH, CARD_HEIGHT)},
                {"rotation": random.uniform(-1, 1)},
                {"payload": {"label": f"Edited {random.randrange(1000)}"}},
            ]
        )
        doc.update(card, **change)  # type: ignore[arg-type]


async def _bot(client: Client) -> None:
    doc, random = await client.connect(), client.random

    async def tidy(prompt: str, context: AgentContext, tools: Tools | None = None) -> Plan:
        await asyncio.sleep(random.uniform(*_THINKING_SECONDS))
        client.due = None  # Thinking is no part of the server's latency.
        commands: list[Command] = [
            {"type": "update", "id": node["id"], "patch": {"bounds": home(int(node["id"][1:]), client.shape.nodes)}}
            for node in context.nodes[:_CARDS_IN_A_PLAN]
        ]
        return Plan(prompt, commands)

    async def plan_unwatched(region: Bounds, strict: bool) -> None:
        """The loop drops a doomed plan early. This submits it, so that the server's own check is what is tested."""
        context = build_agent_context(doc.confirmed, doc.revision, region=region, area_only=True)
        if commands := (await tidy("Tidy", context)).commands:
            await doc.submit(commands, expected_revision=context.revision, scope=None if strict else context.scope)

    def on_progress(progress: Progress) -> None:
        if progress.setback is not None:
            client.count("replans")

    async def ask(due: float) -> None:
        _, place = _pick_card(client)
        region = box(place["minX"], place["minY"], CELL * 1.5, CELL * 1.5)
        strict, is_unwatched = random.random() < _SHARE_STRICT, random.random() < _SHARE_UNWATCHED
        try:
            await (plan_unwatched(region, strict) if is_unwatched else agent.run("Tidy", region=region, strict=strict))
        except (RevisionConflictError, RateLimitedError):
            client.count("abandoned")
        else:
            client.record("plan", due)

    agent = Agent(doc, tidy, budget=_BUDGET, on_progress=on_progress)
    async with asyncio.TaskGroup() as requests:
        async for _ in client.ticks(1 / _SECONDS_BETWEEN_REQUESTS):
            requests.create_task(ask(client.due or monotonic()))
