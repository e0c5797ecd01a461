"""A planner with no model: whatever it is asked, it lines cards up in a grid."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from canvasbus.agent import AgentContext, Budget, CompactNode, Plan, Tools
from canvasbus.core.commands import Command
from canvasbus.core.nodes import Bounds, overlaps
from canvasbus_server.demo.grid import area_of, arrange, contains, moved_to, surroundings

_STROKES = ("connector", "line", "freehand")
_NO_FRAME = ""


class Pile(NamedTuple):
    """Cards that belong in one grid: those of one frame, or a cluster of those in none."""

    cards: list[CompactNode]
    frame: CompactNode | None


#: Rules pay nothing for a large context, and what they are not shown they may cover up.
TIDY_BUDGET = Budget(maximum_nodes=600, maximum_bytes=2 * 1024 * 1024)


class TidyPlanner:
    """Frames stay put and keep their cards. What lies on a card moves with it, and connectors follow by themselves."""

    def __init__(self, think_seconds: float = 2.0) -> None:
        self._think_seconds = think_seconds

    async def plan(self, prompt: str, context: AgentContext, tools: Tools) -> Plan | None:
        await asyncio.sleep(self._think_seconds)  # Long enough for a person to get in the way.
        return await asyncio.to_thread(plan_tidy, context, tools.policy.agent.max_commands)


def plan_tidy(context: AgentContext, room: int) -> Plan | None:
    """As many piles as `room` commands can move. Asking again goes on with the others."""
    board = Board(context.nodes, context.selected_ids, context.region)
    commands: list[Command] = []
    count = 0
    for pile in board.piles(room):
        if len(commands) + len(pile.cards) <= room and 0 < len(moves := board.tidy(pile)) <= room - len(commands):
            board.places |= moves
            commands += (board.command_for(node_id, pile) for node_id in moves)
            count += len(pile.cards)
    return Plan(f"Tidy {count} cards into a grid", commands) if commands else None


class Board:
    """The nodes in view, and which lies on which."""

    def __init__(
        self, nodes: Sequence[CompactNode], selected: Collection[str] = (), in_view: Bounds | None = None
    ) -> None:
        self._nodes, self._in_view = {node["id"]: node for node in nodes}, in_view
        self.places = {node["id"]: node["bounds"] for node in nodes}
        self._solids = sorted((n for n in nodes if n["kind"] not in _STROKES), key=lambda n: area_of(n["bounds"]))
        self._holders = {node["id"]: self._find_holder(node) for node in nodes if node["kind"] != "connector"}
        self._held: defaultdict[str, list[CompactNode]] = defaultdict(list)
        for node_id, holder in self._holders.items():
            self._held[holder["id"] if holder else _NO_FRAME].append(self._nodes[node_id])
        self._are_picked = any(self._is_card(self._nodes[node_id]) for node_id in selected)
        # Selecting only a frame means its cards, and selecting nothing means all.
        implied = (node["id"] for node_id in selected or [_NO_FRAME] for node in self._all_on(node_id))
        self._chosen = set(selected if self._are_picked else implied)

    def piles(self, room: int) -> Iterator[Pile]:
        """Each has two cards or more, and takes at most `room` commands to move."""
        for holder_id, held in sorted(self._held.items()):
            frame = self._nodes.get(holder_id)
            if frame and not self._is_frame(frame) and holder_id in self._chosen:
                continue
            cards = [node for node in held if node["id"] in self._chosen and self._is_card(node)]
            is_one_pile = frame or self._are_picked or len(cards) <= room
            for group in [cards] if is_one_pile else _clusters(cards):
                yield from (Pile(batch, frame) for batch in self._batches(group, room) if len(batch) > 1)

    def _batches(self, cards: list[CompactNode], room: int) -> Iterator[list[CompactNode]]:
        batch: list[CompactNode] = []
        used = 0
        for card in sorted(cards, key=lambda node: (node["bounds"]["minY"], node["bounds"]["minX"], node["id"])):
            cost = 1 + len(self._all_on(card["id"]))
            if used + cost > room:
                yield batch
                batch, used = [], 0
            batch.append(card)
            used += cost
        yield batch

    def tidy(self, pile: Pile) -> dict[str, Bounds]:
        """The new bounds of each node that has to move or be straightened."""
        cards = {card["id"]: self.places[card["id"]] for card in pile.cards}
        neighbours = self._held[pile.frame["id"] if pile.frame else _NO_FRAME]
        obstacles = [self.places[n["id"]] for n in neighbours if n["id"] not in cards and n["kind"] not in _STROKES]
        grid = arrange(cards, obstacles, pile.frame["bounds"] if pile.frame else None, self._in_view)
        moves = {}
        for card_id, place in grid.items():
            right, down = place["minX"] - cards[card_id]["minX"], place["minY"] - cards[card_id]["minY"]
            if right or down:
                for node in self._all_on(card_id):
                    at = self.places[node["id"]]
                    moves[node["id"]] = moved_to(at, at["minX"] + right, at["minY"] + down)
            if right or down or self._is_askew(card_id):
                moves[card_id] = place
        return moves

    def command_for(self, node_id: str, pile: Pile) -> Command:
        if self._is_askew(node_id) and self._nodes[node_id] in pile.cards:
            return {"type": "update", "id": node_id, "patch": {"bounds": self.places[node_id], "rotation": 0}}
        return {"type": "update", "id": node_id, "patch": {"bounds": self.places[node_id]}}

    def _is_askew(self, card_id: str) -> bool:
        """A slight tilt is mess; a quarter turn was meant."""
        return 0 < abs(self._nodes[card_id]["rotation"]) < 0.5 and not self._all_on(card_id)

    def _find_holder(self, node: CompactNode) -> CompactNode | None:
        """The smallest node that it lies on. A card that pokes out of a frame still belongs to it."""
        at = node["bounds"]
        x, y = (at["minX"] + at["maxX"]) / 2, (at["minY"] + at["maxY"]) / 2
        centre: Bounds = {"minX": x, "minY": y, "maxX": x, "maxY": y}
        for other in self._solids:
            if other["kind"] in ("note", "card", "text") and node["kind"] in ("note", "card"):
                continue  # A card on a card is a heap, and no composition.
            inner = centre if other["kind"] == "frame" else at
            if area_of(other["bounds"]) > area_of(at) and contains(other["bounds"], inner):
                return other
        return None

    def _all_on(self, node_id: str) -> list[CompactNode]:
        return [each for node in self._held.get(node_id, ()) for each in (node, *self._all_on(node["id"]))]

    def _is_frame(self, node: CompactNode) -> bool:
        """A shape that is drawn around others serves as one."""
        held = self._held.get(node["id"], ())
        return node["kind"] == "frame" or sum(other["kind"] not in (*_STROKES, "text") for other in held) > 1

    def _is_card(self, node: CompactNode) -> bool:
        is_locked = any("protected" in each for each in (node, *self._all_on(node["id"])))
        return node["kind"] not in (*_STROKES, "text") and not self._is_frame(node) and not is_locked


def _clusters(cards: list[CompactNode]) -> Iterator[list[CompactNode]]:
    """Cards that lie near one another. Those far apart were probably meant to be."""
    apart = {card["id"]: (card, surroundings(card["bounds"])) for card in cards}
    while apart:
        cluster = [apart.pop(min(apart))]
        for _, around in cluster:  # It grows as it is walked.
            cluster += [apart.pop(key) for key, (_, other) in list(apart.items()) if overlaps(around, other)]
        yield [card for card, _ in cluster]
