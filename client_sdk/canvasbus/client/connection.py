"""A socket that comes back: hello, backoff, token refresh and paced sending."""

import asyncio
import inspect
import logging
import random
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Protocol
from urllib.parse import quote, urlsplit

import anyio
from picows import WSError, WSHandshakeError
from websockets.exceptions import InvalidURI
from websockets.proxy import get_proxy
from websockets.uri import parse_uri

from canvasbus.client.socket import Socket
from canvasbus.core.errors import CanvasbusError, DisconnectedError, InvalidError, error_from_wire
from canvasbus.core.messages import Close, Message
from canvasbus.core.rate import RateLimit
from canvasbus.core.wire import Codec

logger = logging.getLogger("canvasbus.client")
#: A token, or a function that fetches a fresh one whenever it is needed.
TokenSource = str | Callable[[], str | Awaitable[str]]

_FIRST_DELAY, _LONGEST_DELAY = 0.1, 5.0
_FRAME_BYTES = 64 * 1024
_SHARE_OF_RATE = 0.8  # Messages can bunch up on their way.
_SHARE_OF_LIFETIME = 0.7


def is_loopback(url: str) -> bool:
    """Libraries send even these through a proxy from the environment unless they are told not to."""
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1") or host.startswith("127.")


def socket_url(url: str, doc: str) -> str:
    scheme, _, rest = url.partition("://")
    if scheme not in ("http", "https", "ws", "wss"):
        raise InvalidError("must start with http://, https://, ws:// or wss://", path="url")
    return f"{scheme.replace('http', 'ws')}://{rest.rstrip('/')}/ws/{quote(doc, safe='')}"


async def fetch_token(source: TokenSource) -> str:
    token = source if isinstance(source, str) else source()
    return (await token if inspect.isawaitable(token) else token).strip()


class Backoff:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._ceiling = _FIRST_DELAY

    def next_delay(self) -> float:
        ceiling, self._ceiling = self._ceiling, min(_LONGEST_DELAY, self._ceiling * 2)
        return random.uniform(ceiling / 4, ceiling)


class Listener(Protocol):
    def hello(self) -> Message: ...

    def on_message(self, message: Message) -> None: ...

    def on_disconnect(self) -> None: ...


class Connection:
    def __init__(self, url: str, token: TokenSource, codec: Codec, listener: Listener) -> None:
        self._url, self._token, self.codec, self._listener = url, token, codec, listener
        self.last_error: CanvasbusError | None = None
        #: The payloads of all frames so far, over every reconnect.
        self.bytes_sent = self.bytes_received = 0
        self._loop = asyncio.get_running_loop()
        self._backoff = Backoff()
        self._has_reached_server = False
        #: This socket was welcomed, and not turned away for a store that cannot write.
        self._was_of_use = False
        self._socket: Socket | None = None
        self._outgoing: deque[bytes] = deque()
        self._writing: asyncio.Handle | None = None
        self._refreshing: asyncio.Task[None] | None = None
        #: Set by the welcome. Nothing but the hello is sent before it.
        self._rate: RateLimit | None = None
        self._frame_bytes = _FRAME_BYTES

    def send(self, message: bytes) -> None:
        """Queue an encoded message. It is lost if the connection drops first."""
        self._outgoing.append(message)
        if self._writing is None:
            self._writing = self._loop.call_soon(self._write)

    def drop(self) -> None:
        """Cut the connection as a network fault would. It comes back by itself."""
        if self._socket is not None:
            self._socket.abort()

    def set_reading(self, reading: bool) -> None:
        """Stop or start reading the present socket, as a stalled client would."""
        if self._socket is not None:
            self._socket.set_reading(reading)

    async def run(self) -> None:
        """Stay connected until cancelled. Raises a CanvasbusError when coming back would not help."""
        while True:
            try:
                await self._converse()
            finally:
                if self._socket is not None:
                    self._socket.close()
                if self._refreshing is not None:
                    self._refreshing.cancel()
                self._socket = self._rate = None
                self._listener.on_disconnect()
            if self._was_of_use:
                self._was_of_use = False
                self._backoff.reset()
            await asyncio.sleep(self._backoff.next_delay())

    async def _converse(self) -> None:
        try:
            token = await fetch_token(self._token)
        except Exception as error:
            if not self._has_reached_server:
                raise
            logger.warning("no token could be fetched: %r", error)
            return
        self._socket = socket = Socket(self.codec, self._receive)
        try:
            await socket.open(self._url, None if is_loopback(self._url) else get_proxy(parse_uri(self._url)))
        except (OSError, WSError, InvalidURI) as error:
            self._judge(error)
            return
        self._has_reached_server, self.last_error = True, None
        self._outgoing.clear()
        socket.send(self.codec.encode([{**self._listener.hello(), "token": token}]))
        if (code := await socket.ended) is not None and Close.is_final(code):
            raise self.last_error or DisconnectedError(f"the server closed the connection with code {code}")

    def _judge(self, error: Exception) -> None:
        self.last_error = DisconnectedError(f"cannot connect to {self._url}: {str(error) or type(error).__name__}")
        response = error.response if isinstance(error, WSHandshakeError) else None
        is_busy = response is not None and response.status in (429, 502, 503, 504)
        # A wrong address should fail at once; a server that was there a moment ago is worth waiting for.
        if not self._has_reached_server and not is_busy:
            raise self.last_error from None

    def _receive(self, frame: bytes) -> None:
        self.bytes_received += len(frame)
        for message in self.codec.decode(frame):
            if message["type"] != "commit":
                self._notice(message)
            self._listener.on_message(message)

    def _notice(self, message: Message) -> None:
        if message["type"] == "welcome":
            self._was_of_use = True
            self._rate = RateLimit(message["limits"]["messagesPerSecond"] * _SHARE_OF_RATE)
            self._frame_bytes = min(_FRAME_BYTES, message["limits"]["frameBytes"] // 2)
        elif message["type"] == "rejected" and message["error"]["code"] == "storage":
            self._was_of_use = False
        elif message["type"] == "error" and "ref" not in message:
            self.last_error = error_from_wire(message["error"])
        if message.get("expiresIn") is not None and callable(self._token):
            self._refreshing = asyncio.create_task(self._refresh(message["expiresIn"]))

    async def _refresh(self, seconds_left: float) -> None:
        await anyio.sleep(max(0.2, seconds_left * _SHARE_OF_LIFETIME))
        try:
            self.send(self.codec.encode({"type": "refresh", "token": await fetch_token(self._token)}))
        except Exception as error:
            logger.warning("no fresh token could be fetched: %r", error)

    def _write(self) -> None:
        """Send what one turn of the loop has queued, in as few frames as the limits allow."""
        self._writing = None
        socket, rate, outgoing = self._socket, self._rate, self._outgoing
        while outgoing and socket and rate and not self._writing:
            messages: list[bytes] = []
            size = 0
            while outgoing and (not messages or size + len(outgoing[0]) <= self._frame_bytes):
                if wait := rate.take():
                    self._writing = self._loop.call_later(wait, self._write)
                    break
                messages.append(outgoing.popleft())
                size += len(messages[-1])
            if messages:
                self.bytes_sent += size
                socket.send(self.codec.join(messages))
