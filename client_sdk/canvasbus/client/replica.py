"""A client's copy of a document: what the server confirmed, with this client's pending edits laid over it."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping

from canvasbus.core.commands import Command, replay_commands, run_commands, target_of
from canvasbus.core.errors import InvalidError
from canvasbus.core.nodes import Node


class Replica(Mapping[str, Node]):
    """As a mapping it is the optimistic view. That is worked out when it is read, so writing costs nothing."""

    def __init__(self) -> None:
        self.confirmed: dict[str, Node] = {}
        self._pending: OrderedDict[str, list[Command]] = OrderedDict()
        self._overlay: dict[str, Node | None] | None = {}
        self._has_misfit = False

    def load(self, nodes: Iterable[Node]) -> None:
        self.confirmed.clear()
        self.confirmed.update((node["id"], node) for node in nodes)
        self._overlay = None

    def confirm(self, commands: list[Command], action_id: str = "") -> None:
        """The view is kept if the commit is the oldest pending edit, or concerns none of them."""
        replay_commands(commands, self.confirmed)
        if self._overlay is None or self._has_misfit or not self._pending:
            self._overlay = None
        elif next(iter(self._pending.items())) == (action_id, commands):
            del self._pending[action_id]
        elif not self._overlay.keys().isdisjoint(map(target_of, commands)):
            self._overlay = None

    def predict(self, action_id: str, commands: list[Command]) -> None:
        self._pending[action_id] = commands
        if self._overlay is not None:
            self._lay_over(self._overlay, commands)

    def forget(self, action_id: str) -> None:
        """The edit was committed or refused. A refused one rolls back simply by being left out."""
        if self._pending.pop(action_id, None) or not self._pending:
            self._overlay = None

    def _lay_over(self, overlay: dict[str, Node | None], commands: list[Command]) -> None:
        try:
            effects, _ = run_commands(commands, lambda key: overlay.get(key, self.confirmed.get(key)))
        except InvalidError:
            self._has_misfit = True  # It is not shown, but the server still has the last word on it.
        else:
            overlay.update((node_id, after) for node_id, (_, after) in effects.items())

    def _current_overlay(self) -> dict[str, Node | None]:
        if self._overlay is None:
            self._overlay, self._has_misfit = {}, False
            for commands in self._pending.values():
                self._lay_over(self._overlay, commands)
        return self._overlay

    def __getitem__(self, node_id: str) -> Node:
        if (node := self._current_overlay().get(node_id, self.confirmed.get(node_id))) is None:
            raise KeyError(node_id)
        return node

    def __iter__(self) -> Iterator[str]:
        return (node_id for node_id, node in (self.confirmed | self._current_overlay()).items() if node)

    def __len__(self) -> int:
        changes = self._current_overlay().items()
        return len(self.confirmed) + sum((node is not None) - (key in self.confirmed) for key, node in changes)
