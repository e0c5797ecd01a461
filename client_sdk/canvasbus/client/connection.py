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
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.typing import Subprotocol

from canvasbus.core.errors import CanvasbusError, DisconnectedError, InvalidError, error_from_wire
from canvasbus.core.messages import Close, Message
from canvasbus.core.rate import RateLimit
from canvasbus.core.wire import Codec

logger = logging.getLogger("canvasbus.client")
#: A token, or a function that fetches a fresh one whenever it is needed.
TokenSource = str | Callable[[], str | Awaitable[str]]

_FIRST_DELAY, _LONGEST_DELAY = 0.1, 10.0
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
        self._backoff = Backoff()
        self._has_reached_server = False
        self._socket: ClientConnection | None = None
        self._outgoing: deque[bytes] = deque()
        self._has_outgoing = asyncio.Event()
        self._helpers: dict[str, asyncio.Task[None]] = {}

    def send(self, message: bytes) -> None:
        """Queue an encoded message. It is lost if the connection drops first."""
        self._outgoing.append(message)
        self._has_outgoing.set()

    def drop(self) -> None:
        """Cut the connection as a network fault would. It comes back by itself."""
        if self._socket is not None:
            self._socket.transport.abort()

    async def run(self) -> None:
        """Stay connected until cancelled. Raises a CanvasbusError when coming back would not help."""
        while True:
            try:
                await self._converse()
            except (OSError, WebSocketException) as error:
                self._judge(error)
            finally:
                self._socket = None
                for helper in self._helpers.values():
                    helper.cancel()
                self._listener.on_disconnect()
            await asyncio.sleep(self._backoff.next_delay())

    def _judge(self, error: Exception) -> None:
        if isinstance(error, ConnectionClosed):
            if error.rcvd is not None and Close.is_final(error.rcvd.code):
                raise self.last_error or DisconnectedError(f"the server closed the connection: {error.rcvd}")
            return
        self.last_error = DisconnectedError(f"cannot connect to {self._url}: {error or type(error).__name__}")
        is_busy = isinstance(error, InvalidStatus) and error.response.status_code in (429, 502, 503, 504)
        # A wrong address should fail at once; a server that was there a moment ago is worth waiting for.
        if not self._has_reached_server and not is_busy:
            raise self.last_error from None

    async def _converse(self) -> None:
        try:
            token = await fetch_token(self._token)
        except Exception as error:
            if not self._has_reached_server:
                raise
            logger.warning("no token could be fetched: %r", error)
            return
        async with connect(
            self._url,
            subprotocols=[Subprotocol(self.codec.subprotocol)],
            compression=None,
            max_size=None,
            close_timeout=2,
            proxy=None if is_loopback(self._url) else True,
        ) as socket:
            self._socket, self._has_reached_server, self.last_error = socket, True, None
            self._outgoing.clear()
            hello = self.codec.encode([{**self._listener.hello(), "token": token}])
            await socket.send(hello, text=not self.codec.is_binary)
            while True:
                for message in self.codec.decode(await socket.recv(decode=False)):
                    if message["type"] != "commit":
                        self._notice(socket, message)
                    self._listener.on_message(message)

    def _notice(self, socket: ClientConnection, message: Message) -> None:
        if message["type"] == "welcome":
            self._backoff.reset()
            self._helpers["write"] = asyncio.create_task(self._write(socket, message["limits"]))
        elif message["type"] == "error" and "ref" not in message:
            self.last_error = error_from_wire(message["error"])
        if message.get("expiresIn") is not None and callable(self._token):
            self._helpers["refresh"] = asyncio.create_task(self._refresh(message["expiresIn"]))

    async def _refresh(self, seconds_left: float) -> None:
        await anyio.sleep(max(0.2, seconds_left * _SHARE_OF_LIFETIME))
        try:
            self.send(self.codec.encode({"type": "refresh", "token": await fetch_token(self._token)}))
        except Exception as error:
            logger.warning("no fresh token could be fetched: %r", error)

    async def _write(self, socket: ClientConnection, limits: Message) -> None:
        rate = RateLimit(limits["messagesPerSecond"] * _SHARE_OF_RATE)
        outgoing, frame_bytes = self._outgoing, min(_FRAME_BYTES, limits["frameBytes"] // 2)
        while await self._has_outgoing.wait():
            messages: list[bytes] = []
            size, wait = 0, 0.0
            while outgoing and (not messages or size + len(outgoing[0]) <= frame_bytes) and not (wait := rate.take()):
                messages.append(outgoing.popleft())
                size += len(messages[-1])
            if not outgoing:
                self._has_outgoing.clear()
            try:
                if messages:
                    await socket.send(self.codec.join(messages), text=not self.codec.is_binary)
            except ConnectionClosed:
                return
            if wait:
                await anyio.sleep(wait)
