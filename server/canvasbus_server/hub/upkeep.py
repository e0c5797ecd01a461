"""Work that a node does off the commit path: snapshots, unloading, announcements and gauges."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from canvasbus.core.errors import StorageError
from canvasbus_server.hub.relay import ANNOUNCE_SECONDS
from canvasbus_server.hub.room import Room

if TYPE_CHECKING:
    from canvasbus_server.hub.hub import Hub

logger = logging.getLogger("canvasbus.hub")
_TICK_SECONDS = 0.5
# Rooms share this much memory for their newest commits. Older ones are read from the store when they are needed.
_RECENT_BYTES, _FEWEST_SHARES, _LEAST_RECENT_BYTES = 8 * 1024 * 1024, 32, 8 * 1024
_WORTH_A_SNAPSHOT = 100  # Commits. Fewer replay faster than a snapshot is written.


class Upkeep:
    def __init__(self, hub: "Hub") -> None:
        self._hub, self._services = hub, hub.services
        metrics = self._services.metrics
        metrics.connections.set_function(lambda: len(hub.sessions))
        metrics.documents.set_function(lambda: len(hub.rooms))
        metrics.queue_bytes.set_function(lambda: sum(session.outbox.backlog for session in hub.sessions))
        metrics.tasks.set_function(lambda: len(asyncio.all_tasks()))

    def start(self) -> None:
        self._services.spawn(self._every(_TICK_SECONDS, self._trim_logs))
        self._services.spawn(self._every(_TICK_SECONDS, self._tend_rooms))
        if self._hub.store.is_shared:
            self._services.spawn(self._every(ANNOUNCE_SECONDS, self._announce))
            self._services.spawn(self._every(ANNOUNCE_SECONDS, self._hub.apply_revocations))

    async def _every(self, seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
        while True:
            due = time.monotonic() + seconds
            await asyncio.sleep(seconds)
            self._services.metrics.loop_lag_seconds.observe(max(0, time.monotonic() - due))
            try:
                await chore()
            except Exception as error:
                logger.warning("upkeep failed: %s", error, exc_info=not isinstance(error, StorageError))

    async def _trim_logs(self) -> None:
        rooms = self._hub.rooms.values()
        share = max(_LEAST_RECENT_BYTES, _RECENT_BYTES // max(_FEWEST_SHARES, len(rooms)))
        for room in rooms:
            room.archive.trim_memory(share)

    async def _announce(self) -> None:
        for room in list(self._hub.rooms.values()):
            room.announce()

    async def _tend_rooms(self) -> None:
        for room in list(self._hub.rooms.values()):
            if self._is_idle(room):
                await self.save_on_leaving(room)
            elif room.archive.needs_snapshot and room.archive.is_rested and not room.closed_by:
                await room.archive.save_snapshot()
            if self._is_idle(room) or room.closed_by:
                await self._hub.unload(room)

    def _is_idle(self, room: Room) -> bool:
        return not room.is_in_use and time.monotonic() - room.last_used > self._services.settings.idle_seconds

    async def save_on_leaving(self, room: Room) -> None:
        """A snapshot now makes the next load quick. The log is enough if it fails."""
        if room.archive.unsaved_commits >= _WORTH_A_SNAPSHOT or room.archive.needs_snapshot:
            try:
                await room.archive.save_snapshot()
            except StorageError as error:
                logger.warning("no snapshot of %r was saved: %s", room.doc, error)
