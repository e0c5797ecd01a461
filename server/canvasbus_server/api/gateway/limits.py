"""What one user may spend on the model, counted in the store so that it holds across nodes."""

import secrets
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import anyio
from starlette.requests import ClientDisconnect, Request

from canvasbus.core.errors import CanvasbusError, RateLimitedError, StorageError
from canvasbus_server.hub.services import Services

T = TypeVar("T")
_SPARE_SECONDS = 30  # How long past the deadline a dead node's slot stays taken.


@asynccontextmanager
async def turn_of(user: str, services: Services) -> AsyncIterator[None]:
    """Raises RateLimitedError if the user has too many requests under way, or has made too many this minute."""
    store, settings, holder = services.store, services.settings, secrets.token_hex(8)
    running, at_once = f"gateway-running:{user}", settings.gateway_concurrency
    recent, per_minute = f"gateway-recent:{user}", settings.gateway_requests_per_minute
    if await store.claim_slot(running, holder, at_once, settings.model_timeout + _SPARE_SECONDS):
        raise RateLimitedError(f"over the limit of {at_once} model requests at once", retryAfter=1)
    try:
        if wait := await store.claim_slot(recent, holder, per_minute, 60):
            raise RateLimitedError(f"over the limit of {per_minute} model requests a minute", retryAfter=wait)
        yield
    finally:
        with anyio.CancelScope(shield=True), suppress(StorageError):
            await store.release_slot(running, holder)


async def while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Nobody pays for an answer that nobody waits for. The request's body must have been read."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        group.cancel_scope.cancel()

    failure: Exception = ClientDisconnect()
    async with anyio.create_task_group() as group:
        group.start_soon(watch)
        try:
            return await work
        except CanvasbusError as error:
            failure = error  # Raised outside, so that the task group does not wrap it.
        finally:
            group.cancel_scope.cancel()
    raise failure
