"""The fast path that `canvasbus serve` uses: frames go between picows and the hub with no task switch.

uvicorn and Starlette handle the upgrade request as usual. The endpoint then finds this protocol in the
scope's extensions and takes the connection over.
"""

import asyncio
import logging
from collections.abc import Callable
from functools import lru_cache, partial

from picows import (
    WSAutoPingStrategy,
    WSCloseCode,
    WSFrame,
    WSListener,
    WSMsgType,
    WSTransport,
    WSUpgradeResponse,
    WSUpgradeResponseWithListener,
)
from picows.picows import WSProtocol  # type: ignore[attr-defined]
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Close as CloseFrame
from websockets.frames import Frame, Opcode
from websockets.http11 import Request

from canvasbus.core.messages import Close
from canvasbus.core.wire import Codec
from canvasbus_server.hub.outbox import CLOSE_SECONDS, DIRECT_EXTENSION, Outbox
from canvasbus_server.hub.services import Services

# Given a plain logger, picows makes a child for each connection.
_logger = logging.LoggerAdapter(logging.getLogger("picows"))
_UNAUTHENTICATED_BYTES = 64 * 1024
_READ_BUFFER_BYTES = 2048
# picows copies frames up to this size. For larger ones it hands the transport a view of a header that its
# next send overwrites, which would garble the stream of a client that is behind.
_COPIED_BYTES = 8192
_TEXT, _BINARY = WSMsgType.TEXT, WSMsgType.BINARY


@lru_cache(2)
def _framed(kind: WSMsgType, payload: bytes) -> bytes:
    """A broadcast is framed once, and every socket is given the same bytes."""
    return Frame(Opcode(kind.value), payload).serialize(mask=False)


class DirectProtocol(WebSocketsSansIOProtocol):
    """Pass as uvicorn's `ws=`. Sockets that other endpoints accept behave as they always do."""

    socket: "DirectSocket | None" = None
    raw_request = b""

    def data_received(self, data: bytes) -> None:
        if self.socket is not None:
            self.socket.feed_before_hello(data)
            return
        if not self.handshake_initiated:
            self.raw_request += data
        super().data_received(data)

    def handle_connect(self, event: Request) -> None:
        super().handle_connect(event)
        if not self.handshake_complete:
            self.scope["extensions"][DIRECT_EXTENSION] = {"open": partial(DirectSocket, self)}

    def connection_lost(self, exc: Exception | None) -> None:
        if self.socket is None:
            super().connection_lost(exc)
        elif not self.disconnected:
            self.disconnected = True
            self.connections.discard(self)
            self.socket.on_lost(exc)

    def pause_writing(self) -> None:
        if self.socket is None:
            super().pause_writing()
        else:
            self.socket.on_congested()

    def resume_writing(self) -> None:
        if self.socket is None:
            super().resume_writing()
        else:
            self.socket.on_writable()

    def shutdown(self) -> None:
        if self.socket is None:
            super().shutdown()
        else:
            self.socket.close(Close.RESTARTING)


class DirectSocket(Outbox):
    def __init__(self, upgrade: DirectProtocol, codec: Codec, subprotocol: str | None, services: Services) -> None:
        super().__init__(services)
        self._upgrade, self._transport, self._subprotocol = upgrade, upgrade.transport, subprotocol
        self._kind = _BINARY if codec.is_binary else _TEXT
        self._lost = upgrade.loop.create_future()
        self._writable: asyncio.Future[None] | None = None
        self._abort_timer: asyncio.TimerHandle | None = None
        self._fed = 0
        self.has_sent_close = False

    async def accept(self, receive: Callable[[bytes], None]) -> None:
        upgrade, settings = self._upgrade, self._services.settings
        if upgrade.disconnected or self._transport.is_closing():
            self.discard()
            self._lost.set_result(None)
            return
        listener = _Listener(self, receive, settings.hard_frame_bytes)
        headers = {"Sec-WebSocket-Protocol": self._subprotocol} if self._subprotocol else None
        self._frames = WSProtocol(
            host_port=None,
            ws_path=None,
            is_client_side=False,
            ws_listener_factory=lambda _: WSUpgradeResponseWithListener(
                WSUpgradeResponse.create_101_response(headers), listener
            ),
            logger=_logger,
            disconnect_on_exception=True,
            websocket_handshake_timeout=settings.hello_timeout,
            enable_auto_ping=True,
            auto_ping_idle_timeout=settings.heartbeat_seconds,
            auto_ping_reply_timeout=settings.heartbeat_seconds,
            auto_ping_strategy=WSAutoPingStrategy.PING_WHEN_IDLE,
            enable_auto_pong=True,
            max_frame_size=settings.hard_frame_bytes,
            extra_headers=None,
            read_buffer_init_size=_READ_BUFFER_BYTES,
        )
        upgrade.socket, upgrade.handshake_complete, upgrade.close_sent = self, True, True
        self._frames.connection_made(self._transport)
        self._ws: WSTransport = self._frames.transport
        self._feed(upgrade.raw_request)
        # uvicorn's own parser and queue are done with, and ten thousand of them add up.
        del upgrade.conn, upgrade.request, upgrade.response, upgrade.raw_request, upgrade.queue, upgrade.writable
        self._on_empty()

    async def run(self) -> None:
        await self._lost

    def feed_before_hello(self, data: bytes) -> None:
        """Until a client has said who it is, it cannot make the server hold a large frame."""
        self._fed += len(data)
        if self._fed > _UNAUTHENTICATED_BYTES:
            self._transport.pause_reading()
        self._feed(data)

    def _feed(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest and not self._transport.is_closing():
            buffer = memoryview(self._frames.get_buffer(len(rest)))
            size = min(len(buffer), len(rest))
            buffer[:size], rest = rest[:size], rest[size:]
            self._frames.buffer_updated(size)

    def set_reading(self, reading: bool) -> None:
        if self._transport.is_closing():
            return
        if not reading:
            self._transport.pause_reading()
            return
        if self._closing is None and self._transport.get_protocol() is not self._frames:
            self._transport.set_protocol(self._frames)
        self._transport.resume_reading()

    def on_lost(self, error: Exception | None) -> None:
        if self._abort_timer is not None:
            self._abort_timer.cancel()
        if not self._lost.done():
            self._lost.set_result(None)
        self.discard()
        if self._transport.get_protocol() is not self._frames and not self._ws.is_disconnected:
            self._frames.connection_lost(error)

    def on_disconnected(self) -> None:
        self._upgrade.connection_lost(None)

    def on_congested(self) -> None:
        self._writable, self.send = self._upgrade.loop.create_future(), self._enqueue

    def on_writable(self) -> None:
        writable, self._writable = self._writable, None
        if writable is not None and not writable.done():
            writable.set_result(None)
        if self._pump is None:
            self._on_empty()

    def _on_empty(self) -> None:
        if self._writable is None and self._closing is None:
            self.send = self._write

    def _write(self, frame: bytes) -> None:
        if len(frame) <= _COPIED_BYTES:
            self._ws.send(self._kind, frame)
        else:
            self._transport.write(_framed(self._kind, frame))

    async def _transmit(self, frame: bytes) -> None:
        if self._writable is not None:
            await self._writable
        self._write(frame)

    async def _send_close(self, code: int, reason: str) -> None:
        # picows's own send_close knows only the standard codes.
        self._ws.send(WSMsgType.CLOSE, CloseFrame(code, reason).serialize())
        self.has_sent_close = True

    def _abort_soon(self) -> None:
        self._abort_timer = self._upgrade.loop.call_later(CLOSE_SECONDS, self._transport.abort)


class _Listener(WSListener):
    def __init__(self, socket: DirectSocket, receive: Callable[[bytes], None], max_bytes: int) -> None:
        self._socket, self._receive, self._max_bytes = socket, receive, max_bytes
        self._fragments: bytearray | None = None

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        kind = frame.msg_type
        if (kind is _TEXT or kind is _BINARY) and frame.fin:
            self._receive(frame.get_payload_as_bytes())
        elif kind is WSMsgType.CLOSE:
            # A browser takes a second close frame for an error, and hides the code of the first.
            if not self._socket.has_sent_close:
                transport.send_close(WSCloseCode.OK)
            transport.disconnect()
            self._socket.close(WSCloseCode.OK.value)
        elif kind is not WSMsgType.PING and kind is not WSMsgType.PONG:
            self._add_fragment(frame)

    def _add_fragment(self, frame: WSFrame) -> None:
        self._fragments = self._fragments or bytearray()
        self._fragments += frame.get_payload_as_memoryview()
        if len(self._fragments) > self._max_bytes:
            self._fragments = None
            self._socket.close(WSCloseCode.MESSAGE_TOO_BIG.value)
        elif frame.fin:
            whole, self._fragments = bytes(self._fragments), None
            self._receive(whole)

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        self._socket.on_disconnected()

    def pause_writing(self) -> None:
        self._socket.on_congested()

    def resume_writing(self) -> None:
        self._socket.on_writable()
