"""Holding what clients were told against the log that the server ended with."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import pairwise

from canvasbus.load.history.log import Logged
from canvasbus.load.history.replay import Replay
from canvasbus.load.history.verdict import Kind, Verdict
from canvasbus.load.history.witness import Witness


def judge(doc: str, log: Iterable[Logged], final: tuple[int, int], witnesses: Sequence[Witness]) -> Verdict:
    """`final` is the revision and the state digest of the document as the server gave it at the end."""
    verdict = Verdict()
    verdict.counts["documents"] = 1
    plans = {(witness.user, action): plan for witness in witnesses for action, plan in witness.plans.items()}
    wanted = {final[0], *(witness.replica[0] for witness in witnesses if witness.replica)}
    replay = Replay(doc, log, plans, wanted, verdict)
    if final[0] > replay.revision:
        verdict.fault("broken_log", f"{doc}: the document is at revision {final[0]}, its log at {replay.revision}")
    elif replay.states.get(*final) != final[1]:
        verdict.fault("broken_log", f"{doc}: the log does not add up to the document at revision {final[0]}")
    # An action may be refused, and then be sent again under the same id and commit.
    suspects = {(w.user, action) for w in witnesses for action in w.rejected if replay.revision_of(w.user, action)}
    for witness in witnesses:
        _Hearing(witness, replay, verdict).run()
        if suspects:
            suspects.difference_update((witness.user, action) for _, action, *_ in witness.acks())
    for user, action in sorted(suspects):
        revision = replay.revision_of(user, action)
        verdict.fault("rejected_landed", f"{doc}: {user}'s {action!r} was rejected, yet is revision {revision}")
    verdict.counts = +verdict.counts
    return verdict


class _Hearing:
    """A reset excuses a tail and nothing else: the client must have been told before it saw the new history."""

    def __init__(self, witness: Witness, replay: Replay, verdict: Verdict) -> None:
        self._witness, self._replay, self._verdict = witness, replay, verdict
        #: For each era, the last revision that the client knew and that is still in the log.
        self._survived: dict[int, int] = {}

    def run(self) -> None:
        witness, counts = self._witness, self._verdict.counts
        counts.update(clients=1, rejected=len(witness.rejected), undecided=witness.undecided, resets=witness.era)
        self._check_seen()
        self._check_acks()
        self._check_replica()
        if witness.failure:
            self._fault("behind", witness.failure)
        if waiting := witness.submitted - witness.answered:
            self._fault("unanswered", f"has {waiting:,} edits that never got a verdict", waiting)

    def _fault(self, kind: Kind, what: str, times: int = 1) -> None:
        self._verdict.fault(kind, f"{self._witness.doc}: {self._witness.user} {what}", times)

    def _note_survivor(self, era: int, revision: int) -> None:
        if revision > self._survived.get(era, 0):
            self._survived[era] = revision

    def _was_told(self, era: int, revision: int) -> bool:
        return era < self._witness.era and revision > self._survived.get(era, 0)

    def _check_seen(self) -> None:
        for last, revision in self._witness.jumps:
            self._fault("gap" if revision > last else "repeated", f"was sent revision {revision} after {last}")
        strays = []
        for stretch in self._witness.stretches:
            self._verdict.counts["deliveries"] += len(stretch.digests)
            if stretch.digests and self._replay.holds(stretch.after, stretch.digests):
                self._note_survivor(stretch.era, stretch.last)
                continue
            first_stray = None
            for revision, digest in enumerate(stretch.digests, stretch.after + 1):
                if agrees := self._replay.agrees(revision, digest):
                    self._note_survivor(stretch.era, revision)
                elif agrees is False:
                    first_stray = first_stray or revision
            if first_stray:
                strays.append((stretch.era, first_stray))
        for era, revision in strays:
            if not self._was_told(era, revision):
                self._fault("diverged", f"saw a revision {revision} that is not the log's")

    def _check_acks(self) -> None:
        user, replay = self._witness.user, self._replay
        by_place = array("q", [0]) * (self._witness.submitted + 1)
        gone = []
        for place, action, revision, digest, era in self._witness.acks():
            self._verdict.counts["acknowledged"] += 1
            if agrees := replay.agrees(revision, digest):
                self._note_survivor(era, revision)
                by_place[place] = revision
            elif agrees is False:
                gone.append((action, revision, era))
        for action, revision, era in gone:
            told = f"had {action!r} acknowledged as revision {revision}"
            if self._was_told(era, revision):
                self._fault("lost_reported", f"{told}, and was later told that history was reset")
            elif (found := replay.revision_of(user, action)) is None:
                self._fault("lost", f"{told}, and it is not in the log")
            else:
                self._fault("diverged" if found == revision else "reordered", f"{told}, unlike the log's {found}")
        # An edit that is submitted again is answered with its first revision.
        for earlier, later in pairwise(dict.fromkeys(filter(None, by_place))):
            if later < earlier:
                self._fault("reordered", f"sent the edit at revision {later} after the one at {earlier}")

    def _check_replica(self) -> None:
        if self._witness.replica is None:
            return
        revision, digest = self._witness.replica
        if revision > self._replay.revision:
            self._fault("replica", f"ended at revision {revision}, past the log's {self._replay.revision}")
        elif revision not in self._replay.states:
            self._fault("unchecked", f"ended at revision {revision}, which could not be replayed")
        elif self._replay.states[revision] != digest:
            self._fault("replica", f"ended with other nodes than the log gives at revision {revision}")
        else:
            self._verdict.counts["replicas"] += 1
