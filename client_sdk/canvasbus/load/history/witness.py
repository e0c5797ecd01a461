"""What one client sent, was told and saw: about 25 bytes an edit and 4 bytes a commit seen."""

from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgpack

#: Refusals that do not say that the action is absent from the log.
_NO_VERDICT = frozenset({"outcome_unknown", "storage", "disconnected", "action_id_conflict", "internal"})
_pack = msgpack.Packer().pack


@dataclass(slots=True)
class Stretch:
    """The commits that a client saw after one snapshot. `era` counts the resets that it had been told of."""

    era: int
    after: int
    digests: "array[int]" = field(default_factory=lambda: array("I"))

    @property
    def last(self) -> int:
        return self.after + len(self.digests)


class Plan(NamedTuple):
    expected: int
    scope: Mapping[str, Any] | None
    #: The digest of the commit that the planner knew as `expected`, if it saw that commit.
    based_on: int | None


class Witness:
    """Plain data, so that it can be sent to another process."""

    def __init__(self, doc: str, user: str, revision: int) -> None:
        self.doc, self.user = doc, user
        self.stretches = [Stretch(0, revision)]
        self.era = self.submitted = self.answered = self.undecided = 0
        self.rejected: list[str] = []
        self.plans: dict[str, Plan] = {}
        self.jumps: list[tuple[int, int]] = []
        #: The revision and digest of the replica when the client left.
        self.replica: tuple[int, int] | None = None
        #: Why the client could not go on to the end, if it could not.
        self.failure: str | None = None
        self._acks = bytearray()

    def submit(self, action_id: str, expected: int | None = None, scope: Mapping[str, Any] | None = None) -> int:
        """Returns the edit's place in this client's order, for `acknowledge`."""
        if expected is not None:
            self.plans[action_id] = Plan(expected, scope, self._digest_seen_at(expected))
        self.submitted += 1
        return self.submitted

    def acknowledge(self, place: int, action_id: str, revision: int, digest: int) -> None:
        self.answered += 1
        self._acks += _pack((place, action_id, revision, digest, self.era))

    def reject(self, action_id: str, code: str) -> None:
        self.answered += 1
        if code in _NO_VERDICT:
            self.undecided += 1
        else:
            self.rejected.append(action_id)

    def see(self, revision: int, digest: int) -> None:
        self._stretch_before(revision).digests.append(digest)

    def see_run(self, first: int, digests: "array[int]", *, keep: bool) -> int:
        """Consecutive commits; returns the last revision. A client that never keeps them is checked for gaps alone."""
        stretch = self._stretch_before(first)
        if keep:
            stretch.digests += digests
        else:
            stretch.after += len(digests)
        return first + len(digests) - 1

    def reload(self, revision: int, *, reset: bool) -> None:
        self.era += reset
        self.stretches.append(Stretch(self.era, revision))

    def acks(self) -> Iterator[tuple[int, str, int, int, int]]:
        """Place, action id, revision, digest and era, in the order that they were acknowledged."""
        unpacker = msgpack.Unpacker(use_list=False, max_buffer_size=len(self._acks) + 1)
        unpacker.feed(self._acks)
        return iter(unpacker)

    def __copy__(self) -> "Witness":
        """The verdicts so far. Later ones do not reach the copy."""
        frozen = Witness(self.doc, self.user, 0)
        vars(frozen).update(vars(self), _acks=self._acks.copy(), rejected=self.rejected.copy())
        return frozen

    def _stretch_before(self, revision: int) -> Stretch:
        stretch = self.stretches[-1]
        if revision != stretch.after + len(stretch.digests) + 1:
            self.jumps.append((stretch.last, revision))
            self.stretches.append(stretch := Stretch(self.era, revision - 1))
        return stretch

    def _digest_seen_at(self, revision: int) -> int | None:
        for stretch in reversed(self.stretches):
            if stretch.after <= revision <= stretch.last:
                return stretch.digests[revision - stretch.after - 1] if revision > stretch.after else None
        return None
