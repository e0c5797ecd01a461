"""Filling a witness from an ordinary SDK client."""

import asyncio
from copy import copy
from functools import partial

import anyio

from canvasbus.client.document import LiveDocument
from canvasbus.client.events import HistoryGapError
from canvasbus.core.errors import CanvasbusError
from canvasbus.core.messages import Message
from canvasbus.core.submissions import Commit
from canvasbus.load.history.digests import commit_digest, state_digest
from canvasbus.load.history.witness import Witness

_NODES_PER_TURN = 200  # Other clients in the process are being timed meanwhile.


def _digest(commit: Commit) -> int:
    return commit_digest(commit.revision, commit.time, commit.author, commit.action_id, commit.commands)


class Recorder:
    def __init__(self, doc: LiveDocument) -> None:
        self.doc, self.witness = doc, Witness(doc.id, doc.me["user"], doc.revision)
        doc.on("submit", self._on_submit)
        doc.on("commit", lambda commit: self.witness.see(commit.revision, _digest(commit)))
        doc.on("reload", self._on_reload)

    def _on_submit(self, edit: "tuple[Message, asyncio.Future[Commit]]") -> None:
        message, verdict = edit
        place = self.witness.submit(message["actionId"], message.get("expectedRevision"), message.get("scope"))
        verdict.add_done_callback(partial(self._on_verdict, place, message["actionId"]))

    def _on_verdict(self, place: int, action_id: str, verdict: "asyncio.Future[Commit]") -> None:
        if verdict.cancelled():
            self.witness.reject(action_id, "outcome_unknown")
        elif error := verdict.exception():
            self.witness.reject(action_id, error.code if isinstance(error, CanvasbusError) else "internal")
        else:
            self.witness.acknowledge(place, action_id, verdict.result().revision, _digest(verdict.result()))

    def _on_reload(self, gap: HistoryGapError) -> None:
        self.witness.reload(self.doc.revision, reset=gap.details["reset"])

    async def finish(self, revision: int, timeout: float) -> Witness:
        """Note the replica once it has reached this revision. A client that was closed is taken as it stands."""
        doc = self.doc
        try:
            with anyio.move_on_after(timeout) as waiting:
                if doc.status == "closed":
                    await doc.wait_closed()
                else:
                    await doc.wait_until_live()
                    await doc.wait_for_revision(revision)
            if waiting.cancelled_caught:
                self.witness.failure = f"was {doc.status} at revision {doc.revision}, {timeout:g} s after {revision}"
        except CanvasbusError as error:
            self.witness.failure = f"was closed at revision {doc.revision}: {error}"
        await asyncio.sleep(0)  # Callbacks of the last verdicts are still to run.
        # Closing the document answers its pending edits, and that must not hide them.
        witness, reached, nodes, total = copy(self.witness), doc.revision, list(doc.confirmed.values()), 0
        for at in range(0, len(nodes), _NODES_PER_TURN):
            total += state_digest(nodes[at : at + _NODES_PER_TURN])
            await asyncio.sleep(0)
        witness.replica = reached, total
        return witness
