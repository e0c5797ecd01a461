"""One WebSocket. Frames reach a callback with no task switch, which is most of what a small frame would cost."""

import asyncio
import logging
from collections.abc import Callable

from picows import WSCloseCode, WSFrame, WSListener, WSMsgType, WSTransport, ws_connect

from canvasbus.core.wire import Codec

# Given a plain logger, picows makes a child for each connection.
_logger = logging.LoggerAdapter(logging.getLogger("picows"))
_HANDSHAKE_SECONDS, _HEARTBEAT_SECONDS = 10, 20
_READ_BUFFER_BYTES, _MAX_FRAME_BYTES = 2048, 2**31 - 1
_TEXT, _BINARY = WSMsgType.TEXT, WSMsgType.BINARY


class Socket(WSListener):
    def __init__(self, codec: Codec, receive: Callable[[bytes], None]) -> None:
        self._subprotocol, self._kind = codec.subprotocol, _BINARY if codec.is_binary else _TEXT
        self._receive = receive
        self._transport: WSTransport | None = None
        self._fragments = bytearray()
        #: The server's close code, or None if it sent none; or the exception that `receive` raised.
        self.ended: asyncio.Future[int | None] = asyncio.get_running_loop().create_future()

    async def open(self, url: str, proxy: str | None) -> None:
        await ws_connect(
            lambda: self,
            url,
            extra_headers={"Sec-WebSocket-Protocol": self._subprotocol},
            proxy=proxy,
            websocket_handshake_timeout=_HANDSHAKE_SECONDS,
            enable_auto_ping=True,
            auto_ping_idle_timeout=_HEARTBEAT_SECONDS,
            auto_ping_reply_timeout=_HEARTBEAT_SECONDS,
            max_frame_size=_MAX_FRAME_BYTES,
            read_buffer_init_size=_READ_BUFFER_BYTES,
            logger_name=_logger,
        )
        if self._transport is None:
            raise ConnectionResetError("the connection ended during the handshake")

    def send(self, frame: bytes) -> None:
        if self._transport is not None:
            self._transport.send(self._kind, frame)

    def set_reading(self, reading: bool) -> None:
        if self._transport is not None and not (stream := self._transport.underlying_transport).is_closing():
            (stream.resume_reading if reading else stream.pause_reading)()

    def abort(self) -> None:
        if self._transport is not None:
            self._transport.disconnect(graceful=False)

    def close(self) -> None:
        self.ended.cancel()
        if self._transport is not None:
            self._transport.send_close(WSCloseCode.OK)
            # A server that is not reading would hold up a graceful close for ever.
            self._transport.disconnect(graceful=not self._transport.underlying_transport.get_write_buffer_size())

    def on_ws_connected(self, transport: WSTransport) -> None:
        self._transport = transport
        if self.ended.done():
            self.close()

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        if self.ended.done():
            return
        kind = frame.msg_type
        try:
            if (kind is _BINARY or kind is _TEXT) and frame.fin:
                self._receive(frame.get_payload_as_bytes())
            elif kind is WSMsgType.CLOSE:
                self.ended.set_result(int.from_bytes(frame.get_payload_as_bytes()[:2]))
            elif kind is not WSMsgType.PING and kind is not WSMsgType.PONG:
                self._fragments += frame.get_payload_as_memoryview()
                if frame.fin:
                    whole, self._fragments = bytes(self._fragments), bytearray()
                    self._receive(whole)
        except Exception as error:
            if not self.ended.done():
                self.ended.set_exception(error)

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        self._transport = None
        if not self.ended.done():
            self.ended.set_result(None)

    def pause_writing(self) -> None:
        """What is unsent is bounded by the edits in flight, so it is left in the transport's buffer."""

    def resume_writing(self) -> None:
        pass
