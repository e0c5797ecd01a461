"""Large jobs, done so that other documents keep their latency."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import anyio
import orjson
from starlette.responses import Response, StreamingResponse

from canvasbus.core.errors import StorageError
from canvasbus_server.formats.encoding import json_chunks
from canvasbus_server.store.contract import Store

T = TypeVar("T")

#: For weighing a job on nodes against one on bytes.
NODE_BYTES = 512
_QUICK_BYTES = 64 * 1024
_QUICK_DECODE_BYTES = 4 * 1024 * 1024
_LEASE_SECONDS = 30
# One thread: each more would take another share of the interpreter from the event loop.
_thread = ThreadPoolExecutor(1, "canvasbus-bulk")


async def aside(size: int, work: Callable[[], T]) -> T:
    """Run work on about `size` bytes: at once if that is quick, and otherwise off the event loop."""
    if size <= _QUICK_BYTES:
        return work()
    return await asyncio.get_running_loop().run_in_executor(_thread, work)


def decode(data: bytes) -> Any:
    """JSON that may be huge. orjson would hold the interpreter throughout; calling the hook lets go of it."""
    return orjson.loads(data) if len(data) <= _QUICK_DECODE_BYTES else json.loads(data, object_hook=lambda item: item)


def streamed_json(content: Mapping[str, Any]) -> Response:
    return streamed(json_chunks(content), 0)


def streamed(chunks: Iterator[bytes], size: int, headers: Mapping[str, str] | None = None) -> Response:
    """JSON, with a turn for everything else after each chunk. `size` is as for `aside`."""

    async def paced() -> AsyncIterator[bytes]:
        while chunk := await aside(size, lambda: next(chunks, b"")):
            yield chunk
            await asyncio.sleep(0)

    return StreamingResponse(paced(), 200, {"cache-control": "no-store", **(headers or {})}, "application/json")


@asynccontextmanager
async def exclusively(store: Store, name: str) -> AsyncIterator[None]:
    """One caller at a time across all nodes, for a check and the write that rests on it."""
    holder = secrets.token_hex(8)
    while await store.claim_slot(name, holder, 1, _LEASE_SECONDS):
        await asyncio.sleep(0.02)
    try:
        yield
    finally:
        with anyio.CancelScope(shield=True), suppress(StorageError):
            await store.release_slot(name, holder)
