"""A little of everything, in documents that come and go."""

import asyncio
from contextlib import suppress

from canvasbus.client.document import LiveDocument
from canvasbus.core.errors import OutcomeUnknownError, UndoConflictError
from canvasbus.core.nodes import Bounds, box
from canvasbus.load.generator.client import Client
from canvasbus.load.script import scenario

_DOCUMENT_SECONDS = 10
_SHARE_SCOPED = 0.7
_WEIGHTS = {"move": 60, "cursor": 20, "create": 6, "delete": 4, "plan": 5, "undo": 4, "drop": 1}


@scenario(clients=40, room_size=4, rate=10, seconds=300)
async def soak(client: Client) -> None:
    lifetime = min(_DOCUMENT_SECONDS, client.shape.seconds / 2)
    offset = lifetime * client.room / client.shape.rooms
    async with asyncio.TaskGroup() as undos:
        visit = _Visit(client, await client.connect(), undos)
        async for second in client.ticks():
            if second + offset >= (client.generation + 1) * lifetime:
                await asyncio.gather(*visit.undoing)
                await client.next_document()
                visit = _Visit(client, await client.connect(), undos)
            elif client.is_writer:
                visit.act()


class _Visit:
    """One client's stay in one document. It deletes only its own nodes, so any refusal but a conflict is a fault."""

    def __init__(self, client: Client, doc: LiveDocument, undos: asyncio.TaskGroup) -> None:
        self._name, self._random, self._doc, self._undos = client.name, client.random, doc, undos
        self._notes: list[str] = []
        self.undoing: set[asyncio.Task[None]] = set()
        doc.create(self._name, kind="card", bounds=self._place())

    def act(self) -> None:
        doc, (choice,) = self._doc, self._random.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
        cards = [node_id for node_id, node in doc.confirmed.items() if node["kind"] == "card"] or [self._name]
        match choice:
            case "cursor":
                doc.set_presence({"cursor": [self._random.randrange(2000), self._random.randrange(2000)]})
            case "create":
                self._notes.append(f"note-{doc.new_action_id()}")
                doc.create(self._notes[-1], kind="note", bounds=self._place(), payload={"label": "A note"})
            case "delete" if self._notes:
                doc.delete(self._notes.pop())
            case "plan":
                doc.submit(
                    [{"type": "update", "id": self._random.choice(cards), "patch": {"bounds": self._place()}}],
                    expected_revision=max(0, doc.revision - self._random.randrange(4)),
                    scope={"regions": [self._place()]} if self._random.random() < _SHARE_SCOPED else None,
                )
            case "undo":
                self.undoing.add(task := self._undos.create_task(self._relabel_and_undo(self._random.choice(cards))))
                task.add_done_callback(self.undoing.discard)
            case "drop":
                doc.drop_connection()
            case _:
                doc.update(self._random.choice(cards), bounds=self._place())

    async def _relabel_and_undo(self, card: str) -> None:
        with suppress(UndoConflictError, OutcomeUnknownError):
            await self._doc.undo(await self._doc.update(card, payload={"label": self._doc.new_action_id()}))

    def _place(self) -> Bounds:
        return box(self._random.randrange(2000), self._random.randrange(2000), 240, 120)
