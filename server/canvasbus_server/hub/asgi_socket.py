"""A socket on any ASGI server, through Starlette's WebSocket."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import anyio
from starlette.websockets import WebSocket, WebSocketDisconnect

from canvasbus.core.wire import Codec
from canvasbus_server.hub.outbox import CLOSE_SECONDS, Outbox
from canvasbus_server.hub.services import Services

_GONE = (WebSocketDisconnect, RuntimeError, OSError)


class AsgiSocket(Outbox):
    def __init__(self, websocket: WebSocket, codec: Codec, subprotocol: str | None, services: Services) -> None:
        super().__init__(services)
        self._websocket, self._codec, self._subprotocol = websocket, codec, subprotocol
        self._may_read = asyncio.Event()
        self._may_read.set()
        self._reading = anyio.CancelScope()

    async def accept(self, receive: Callable[[bytes], None]) -> None:
        self._receive = receive
        await self._websocket.accept(self._subprotocol)

    async def run(self) -> None:
        with self._reading, suppress(*_GONE):
            while (event := await self._websocket.receive())["type"] == "websocket.receive":
                self._receive(event.get("bytes") or (event.get("text") or "").encode())
                await self._may_read.wait()

    def set_reading(self, reading: bool) -> None:
        if reading:
            self._may_read.set()
        else:
            self._may_read.clear()

    async def _transmit(self, frame: bytes) -> None:
        try:
            if self._codec.is_binary:
                await self._websocket.send_bytes(frame)
            else:
                await self._websocket.send_text(frame.decode())
        except _GONE:
            self._reading.cancel()

    async def _send_close(self, code: int, reason: str) -> None:
        with suppress(*_GONE):
            await self._websocket.close(code, reason)
        self._reading.cancel()

    def _abort_soon(self) -> None:
        self._reading.deadline = anyio.current_time() + CLOSE_SECONDS
