"""The `/ws/{doc}` route: admission, the choice of encoding and socket, and a session's life."""

import asyncio
from collections import Counter

from starlette.websockets import WebSocket

from canvasbus.core.errors import CanvasbusError, InvalidError, RateLimitedError, StorageError
from canvasbus.core.wire import CODECS, JSON
from canvasbus_server.hub.asgi_socket import AsgiSocket
from canvasbus_server.hub.hub import SESSION_WEIGHT, Hub
from canvasbus_server.hub.outbox import DIRECT_EXTENSION, Outbox
from canvasbus_server.hub.session import Session


class SocketEndpoint:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._services = hub, hub.services
        self._joining: Counter[str] = Counter()
        self._joining_total = 0

    async def serve(self, websocket: WebSocket) -> None:
        try:
            self._services.auth.check_origin(websocket)
        except CanvasbusError as error:
            self._services.record_refusal(None, None, error)
            await websocket.close()
            return
        offered = websocket.scope.get("subprotocols", ())
        subprotocol = next((name for name in offered if name in CODECS), None)
        codec = CODECS[subprotocol] if subprotocol else JSON
        direct = websocket.scope.get("extensions", {}).get(DIRECT_EXTENSION)
        outbox: Outbox = (
            direct["open"](codec, subprotocol, self._services)
            if direct
            else AsgiSocket(websocket, codec, subprotocol, self._services)
        )
        session = Session(self._hub, websocket, codec, outbox)
        await outbox.accept(session.receive)
        address = websocket.client.host if websocket.client else ""
        joining: asyncio.Task[None] | None = None
        try:
            if offered and subprotocol is None:
                raise InvalidError(f"the subprotocol must be one of {', '.join(CODECS)}")
            self._admit(address)
            joining = self._services.spawn(session.join())
            joining.add_done_callback(lambda _: self._release(address))
        except CanvasbusError as error:
            session.refuse(error)
        self._hub.sessions.add(session)
        try:
            await outbox.run()
        finally:
            self._hub.sessions.discard(session)
            self._hub.discarded += SESSION_WEIGHT
            if joining is not None:
                joining.cancel()
            session.leave()
            outbox.discard()

    def _admit(self, address: str) -> None:
        settings = self._services.settings
        if self._hub.is_draining:
            raise StorageError("the server is shutting down")
        if (
            len(self._hub.sessions) >= settings.max_connections
            or self._joining_total >= settings.max_joining
            or self._joining[address] >= settings.max_joining_per_address
        ):
            self._services.metrics.drops.labels("admission").inc()
            raise RateLimitedError("too many clients are connected or joining", retryAfter=1)
        self._joining[address] += 1
        self._joining_total += 1

    def _release(self, address: str) -> None:
        self._joining_total -= 1
        self._joining[address] -= 1
        if not self._joining[address]:
            del self._joining[address]
