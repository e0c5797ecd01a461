"""The history checker for clients in this process."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

import anyio

from canvasbus.client.connection import TokenSource
from canvasbus.client.document import LiveDocument
from canvasbus.core.errors import CanvasbusError
from canvasbus.load.history.auditor import Auditor
from canvasbus.load.history.recorder import Recorder
from canvasbus.load.history.verdict import Verdict

_FOLLOW_SECONDS = 0.5


class HistoryChecker:
    """Use with `async with`. `watch` each client as soon as it has joined, and ask for the `verdict` at the end.

    `token` must be able to read the documents. Their logs are copied from any of the URLs meanwhile, because
    a server trims them. `patience` is how many seconds a server or a client may take to recover.
    """

    def __init__(self, url: str | Sequence[str], *, token: TokenSource, patience: float = 30) -> None:
        self._auditor = Auditor([url] if isinstance(url, str) else url, token, patience)
        self._patience = patience
        self._recorders: dict[str, list[Recorder]] = {}

    async def __aenter__(self) -> Self:
        await self._auditor.__aenter__()
        self._following = asyncio.create_task(self._follow())
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._following.cancel()
        await asyncio.wait([self._following])
        await self._auditor.__aexit__()

    def watch(self, doc: LiveDocument) -> LiveDocument:
        self._recorders.setdefault(doc.id, []).append(Recorder(doc))
        return doc

    async def verdict(self) -> Verdict:
        """Wait for the clients to settle, judge every watched document, and start afresh. Stop editing first."""
        verdict = Verdict()
        with anyio.move_on_after(self._patience):
            for recorder in [recorder for recorders in self._recorders.values() for recorder in recorders]:
                await recorder.doc.flush()
        watched, self._recorders = self._recorders, {}
        for doc, recorders in watched.items():
            revision = 0
            with suppress(CanvasbusError):  # Judging reports a log that cannot be read.
                revision = await self._auditor.revision(doc)
            witnesses = await asyncio.gather(*(recorder.finish(revision, self._patience) for recorder in recorders))
            verdict.merge(await self._auditor.judge(doc, witnesses))
        if not watched:
            verdict.fault("unchecked", "no client was watched")
        return verdict

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(_FOLLOW_SECONDS)
            for doc in list(self._recorders):
                with suppress(CanvasbusError):  # What is trimmed meanwhile shows as unchecked.
                    await self._auditor.copy_log(doc)
