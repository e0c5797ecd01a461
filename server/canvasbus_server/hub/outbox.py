"""What one socket has yet to be sent, bounded in bytes."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator

from canvasbus.core.messages import Close
from canvasbus_server.hub.services import Services

CLOSE_SECONDS = 5
DIRECT_EXTENSION = "canvasbus.direct"


class Outbox(ABC):
    """Queued frames are the very bytes that other sockets were sent, so slow readers share one copy.

    A subclass that can write without waiting points `send` straight at its socket while nothing is queued.
    `send` never calls back into the hub, so it is safe to call while going through a room.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self.send: Callable[[bytes], None] = self._enqueue
        self.backlog = 0
        self._queue: deque[bytes | Iterator[bytes]] | None = None
        self._pump: asyncio.Task[None] | None = None
        self._closing: tuple[int, str] | None = None

    def stream(self, frames: Iterator[bytes]) -> None:
        """Send frames as fast as the client reads them, making each only when it is wanted."""
        self._push(frames)

    def close(self, code: int, reason: str = "") -> None:
        """Close once what is queued has gone, or after a few seconds if it does not."""
        if self._closing is None:
            self._closing, self.send = (code, reason), self._enqueue
            self._abort_soon()
            if self._pump is None:
                self._pump = self._services.spawn(self._run_pump())

    def discard(self) -> None:
        """The socket is gone."""
        self._closing, self.send = self._closing or (Close.TRY_LATER, ""), self._enqueue
        self._queue, self.backlog = None, 0
        if self._pump is not None:
            self._pump.cancel()

    def _enqueue(self, frame: bytes) -> None:
        if self._closing is not None:
            return
        # One frame may be larger than the limit, or a large import would drop every reader.
        if self.backlog > self._services.settings.max_queue_bytes:
            self._services.metrics.drops.labels("slow_reader").inc()
            self._queue, self.backlog = None, 0
            self.close(Close.TRY_LATER, "reading too slowly")
            return
        self.backlog += len(frame)
        self._push(frame)

    def _push(self, item: bytes | Iterator[bytes]) -> None:
        if self._queue is None:
            self._queue = deque()
        self._queue.append(item)
        self.send = self._enqueue
        if self._pump is None:
            self._pump = self._services.spawn(self._run_pump())

    async def _run_pump(self) -> None:
        while self._queue:
            item = self._queue[0]
            if isinstance(item, bytes):
                self._queue.popleft()
                self.backlog -= len(item)
                await self._transmit(item)
                continue
            async with self._services.bulk_turn:
                frame = next(item, None)
                await asyncio.sleep(0)
            if frame is not None:
                await self._transmit(frame)
            elif self._queue:
                self._queue.popleft()
        if self._closing is not None:
            await self._send_close(*self._closing)
        else:
            self._queue = self._pump = None
            self._on_empty()

    def _on_empty(self) -> None:  # noqa: B027 - only a socket that can write at once has anything to do
        """Nothing is queued any more."""

    @abstractmethod
    async def _transmit(self, frame: bytes) -> None:
        """Write a frame once the socket has room for it."""

    @abstractmethod
    async def _send_close(self, code: int, reason: str) -> None: ...

    @abstractmethod
    def _abort_soon(self) -> None: ...

    @abstractmethod
    async def accept(self, receive: Callable[[bytes], None]) -> None:
        """Complete the handshake. Each frame from the client will be passed to `receive`."""

    @abstractmethod
    async def run(self) -> None:
        """Returns when the connection has ended."""

    @abstractmethod
    def set_reading(self, reading: bool) -> None:
        """Stop or start taking frames from the client, which then feels it as back-pressure."""
