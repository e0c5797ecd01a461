"""The scripted story: Ana asks for a tidy and gets in the agent's way, while Ben works elsewhere and does not."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from canvasbus.agent import (
    AgentContext,
    PlannerPort,
    Progress,
    Tools,
    build_agent_context,
    compact_node_for_remote_agent,
    wait_for_agent,
)
from canvasbus.agent.planner import Reply, ask_planner
from canvasbus.client.document import LiveDocument
from canvasbus.core.commands import Command, update_to
from canvasbus.core.errors import CanvasbusError, RevisionConflictError
from canvasbus.core.messages import Task
from canvasbus.core.nodes import Node, enclose, footprint, stamp
from canvasbus_server.demo.grid import moved_to
from canvasbus_server.demo.sample import ASIDE, CORNER, corner
from canvasbus_server.demo.tidy import Board

_BEAT_SECONDS = 0.4  # So that the terminal can be read as it goes.
_LARGEST_BOARD_TO_SEARCH = 1_000
_PILE_SIZE = 12


class StoryError(CanvasbusError):
    """The story did not go from conflict to commit."""

    code = "demo"


class Story:
    """It is also the agent's planner: it lets the people edit while the real one thinks, however quick that is."""

    def __init__(self, planner: PlannerPort) -> None:
        self._planner = planner
        self._cues: list[tuple[asyncio.Event, asyncio.Event]] = []
        self._conflicts = 0

    async def plan(self, prompt: str, context: AgentContext, tools: Tools) -> Reply:
        if not self._cues:
            return await ask_planner(self._planner, prompt, context, tools)
        is_thinking, have_edited = self._cues.pop(0)
        is_thinking.set()
        reply = await ask_planner(self._planner, prompt, context, tools)
        await have_edited.wait()
        return reply

    def on_progress(self, progress: Progress) -> None:
        self._conflicts += isinstance(progress.setback, RevisionConflictError)

    async def play(self, ana: LiveDocument, ben: LiveDocument, agent: str) -> None:
        """Only the first telling touches the board itself. Later ones keep to Ben's corner."""
        cards = [] if CORNER in ana.nodes else _untidy_cards(ana.nodes)
        is_in_corner, ideas = not cards, await _scatter_ideas(ben)
        await ana.wait_for_revision(ben.revision)
        cards = cards or ideas
        for person in (ana, ben):
            person.set_presence({})
        await wait_for_agent(ana, agent)

        self._cues = [(asyncio.Event(), asyncio.Event()) for _ in range(2)]
        people = asyncio.create_task(_get_in_the_way(ana, ben, cards[-1], *self._cues))
        try:
            asked = await ana.desk.assign(f"Tidy these {len(cards)} cards into a grid", selected=cards, agent=agent)
            task: Task = await ana.desk.outcome(asked["id"])
        finally:
            self._cues = []
            people.cancel()
            with suppress(asyncio.CancelledError):
                await people
        if "revision" not in task:
            raise StoryError(f"the agent committed nothing: {task.get('detail', task['status'])}")
        if not self._conflicts:
            raise StoryError("the agent was never told of Ana's edit")
        if is_in_corner:
            await ben.wait_for_revision(task["revision"])
            await _scatter_ideas(ben)


async def _get_in_the_way(
    ana: LiveDocument,
    ben: LiveDocument,
    card: str,
    first: tuple[asyncio.Event, asyncio.Event],
    second: tuple[asyncio.Event, asyncio.Event],
) -> None:
    try:
        await first[0].wait()
        await _write_aside(ben, "Ben is writing here")
        await asyncio.sleep(_BEAT_SECONDS)
        at = ana.nodes[card]["bounds"]
        async with ana.transaction("Move a card that the agent is working on") as edit:
            edit.update(card, bounds=moved_to(at, at["minX"] - 13, at["minY"] - 11))
        first[1].set()
        await second[0].wait()
        await _write_aside(ben, "Ben wrote this while the agent was thinking")
    finally:
        first[1].set()
        second[1].set()


async def _write_aside(ben: LiveDocument, text: str) -> None:
    await asyncio.sleep(_BEAT_SECONDS)
    async with ben.transaction("Write a note elsewhere, which disturbs nobody") as edit:
        edit.update(ASIDE, payload={"label": text})


async def _scatter_ideas(ben: LiveDocument) -> list[str]:
    """Put Ben's notes in a mess, so that there is something to tidy. Returns their ids."""
    if CORNER in ben.nodes:
        x, y = ben.nodes[CORNER]["bounds"]["minX"], ben.nodes[CORNER]["bounds"]["minY"]
    else:
        x, y = _beside(ben.nodes)
    wanted = corner(x, y)
    commands: list[Command] = []
    for new in wanted:
        old = ben.nodes.get(new["id"])
        if old is None:
            commands.append({"type": "create", "node": new})
        elif new["kind"] == "note" and old["bounds"] != new["bounds"]:
            commands.append(update_to(stamp(new, old["createdBy"]), ("bounds", "rotation")))
    if commands:
        await ben.submit(commands, label="Scatter some notes in the Ideas frame")
    return [new["id"] for new in wanted if new["kind"] == "note"]


def _beside(nodes: Mapping[str, Node]) -> tuple[float, float]:
    """To the right of everything, level with the highest frame if there is one."""
    if not nodes:
        return 0, 0
    extent = enclose(map(footprint, nodes.values()))
    tops = (node["bounds"]["minY"] for node in nodes.values() if node["kind"] == "frame")
    return round(extent["maxX"]) + 60, round(min(tops, default=extent["minY"]))


def _untidy_cards(nodes: Mapping[str, Node]) -> list[str]:
    """The pile that tidying changes most, of those that an agent can see whole. Empty if there is none."""
    if len(nodes) > _LARGEST_BOARD_TO_SEARCH:
        return []
    board = Board([compact_node_for_remote_agent(node) for node in nodes.values()])
    best: tuple[int, list[str]] = 2, []
    for pile in board.piles(_PILE_SIZE):
        ids = [card["id"] for card in pile.cards]
        shown = build_agent_context(nodes, 0, selected_ids=ids, area_only=True)
        if not shown.truncated:
            best = max(best, (len(board.tidy(pile)), ids))
    return best[1]
