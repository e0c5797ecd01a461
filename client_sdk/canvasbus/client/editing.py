"""The editing methods that a document and a transaction share."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, Generic, Self, TypeVar

from canvasbus.core.commands import Command
from canvasbus.core.nodes import Bounds
from canvasbus.core.submissions import Commit

T = TypeVar("T")


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class Editing(ABC, Generic[T]):
    @abstractmethod
    def _edit(self, command: Any) -> T: ...

    def create(
        self,
        node_id: str | None = None,
        *,
        kind: str,
        bounds: Bounds,
        payload: Mapping[str, Any] | None = None,
        rotation: float | None = None,
        z_index: float | None = None,
        protected: bool | None = None,
    ) -> T:
        """Add a node. Without an id it gets a random one."""
        node_id = secrets.token_urlsafe(9) if node_id is None else node_id
        extras = given(payload=payload, rotation=rotation, zIndex=z_index, protected=protected)
        return self._edit({"type": "create", "node": {"id": node_id, "kind": kind, "bounds": bounds, **extras}})

    def update(
        self,
        node_id: str,
        *,
        bounds: Bounds | None = None,
        payload: Mapping[str, Any] | None = None,
        unset: Iterable[str] = (),
        kind: str | None = None,
        rotation: float | None = None,
        z_index: float | None = None,
        protected: bool | None = None,
    ) -> T:
        """Change the given fields. `payload` merges by key, and `unset` removes keys."""
        patch = given(bounds=bounds, payload=payload, kind=kind, rotation=rotation, zIndex=z_index, protected=protected)
        removed = [unset] if isinstance(unset, str) else list(unset)
        return self._edit({"type": "update", "id": node_id, "patch": patch, **given(unset=removed or None)})

    def delete(self, node_id: str) -> T:
        return self._edit({"type": "delete", "id": node_id})


class Transaction(Editing[None]):
    """Gathers edits and commits them together when its block ends, unless the block raises."""

    def __init__(self, submit: Callable[[list[Command]], Awaitable[Commit]]) -> None:
        self._submit = submit
        self.commands: list[Command] = []
        self.commit: Commit | None = None

    def _edit(self, command: Any) -> None:
        self.commands.append(command)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        if kind is None and self.commands:
            self.commit = await self._submit(self.commands)
