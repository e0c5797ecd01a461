"""A generator process. The runner talks to it on standard input and output."""

import asyncio
import os
import pickle
import sys
from threading import Thread

import uvloop

from canvasbus.load.generator.worker import Worker
from canvasbus.load.messages import LENGTH_BYTES, framed


async def main() -> None:
    loop, inbox = asyncio.get_running_loop(), asyncio.Queue[object]()
    outbox = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A script may print.

    def listen() -> None:
        while length := sys.stdin.buffer.read(LENGTH_BYTES):
            loop.call_soon_threadsafe(inbox.put_nowait, pickle.loads(sys.stdin.buffer.read(int.from_bytes(length))))
        sys.stdout.flush()
        os._exit(0)  # The runner has finished with this process, or has died.

    def send(message: object) -> None:
        outbox.write(framed(message))
        outbox.flush()

    listener = Thread(target=listen, daemon=True)
    listener.start()
    await Worker(await inbox.get(), inbox, send).run()
    await asyncio.to_thread(listener.join)


if __name__ == "__main__":
    uvloop.run(main())
