"""One pass over a log: it is judged by itself, and indexed for judging the clients."""

from array import array
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, islice

from canvasbus.load.history.digests import logged_digest
from canvasbus.load.history.log import Logged
from canvasbus.load.history.model import Change, Model
from canvasbus.load.history.staleness import unseen_change
from canvasbus.load.history.verdict import Kind, Verdict
from canvasbus.load.history.witness import Plan

_LONGEST_PLAN = 100_000  # In commits. A server keeps fewer, and refuses older plans.


class Replay:
    """`plans` are by author and action id. `states` gets the document's digest at each of the `wanted` revisions."""

    def __init__(
        self,
        doc: str,
        log: Iterable[Logged],
        plans: Mapping[tuple[str, str], Plan],
        wanted: Collection[int],
        verdict: Verdict,
    ) -> None:
        self._doc, self._plans, self._verdict = doc, plans, verdict
        self._digests = array("I", [0])
        self._revisions: dict[int, int] = {}
        self._missing: list[range] = []
        self._model: Model | None = Model()
        has_scopes = any(plan.scope is not None for plan in plans.values())
        self._recent: deque[list[Change]] = deque(maxlen=_LONGEST_PLAN if has_scopes else 0)
        self.states = {0: 0}
        for commit in log:
            self._take(commit)
            if self._model and self.revision in wanted:
                self.states[self.revision] = self._model.digest()

    @property
    def revision(self) -> int:
        return len(self._digests) - 1

    def revision_of(self, author: str, action_id: str) -> int | None:
        return self._revisions.get(hash((author, action_id)))

    def agrees(self, revision: int, digest: int) -> bool | None:
        """Whether the log has this commit. None if that part of the log could not be read."""
        if revision <= self.revision and self._digests[revision] == digest:
            return True
        return None if any(revision in missing for missing in self._missing) else False

    def holds(self, after: int, digests: "array[int]") -> bool:
        return self._digests[after + 1 : after + 1 + len(digests)] == digests

    def _fault(self, kind: Kind, commit: Logged, what: str) -> None:
        who = f"{commit['author']}'s {commit['actionId']!r}"
        self._verdict.fault(kind, f"{self._doc}: revision {commit['revision']}, {who}, {what}")

    def _take(self, commit: Logged) -> None:
        revision = commit["revision"]
        if revision <= self.revision:
            self._fault("broken_log", commit, f"comes after revision {self.revision} in the log")
            return
        if missing := range(self.revision + 1, revision):
            text = f"{self._doc}: the log did not give revisions {missing[0]} to {missing[-1]}; it may be trimmed"
            self._verdict.fault("unchecked", text, len(missing))
            self._missing.append(missing)
            self._digests.extend(0 for _ in missing)
            self._model = None
        self._verdict.counts["commits"] += 1
        self._digests.append(logged_digest(commit))
        first = self._revisions.setdefault(hash((commit["author"], commit["actionId"])), revision)
        if first != revision:
            self._fault("repeated", commit, f"was already committed at revision {first}")
        try:
            changes = self._model.apply(commit["commands"]) if self._model else []
        except LookupError as error:
            self._fault("broken_log", commit, f"does not fit the document: {error}")
            self._model, changes = None, []
        plan = self._plans.get((commit["author"], commit["actionId"]))
        if plan is not None:
            self._judge_plan(commit, plan, changes)
        elif commit.get("expectedRevision", revision - 1) != revision - 1:
            self._fault("unchecked", commit, "is a plan whose scope no watched client knows")
        self._recent.append(changes)

    def _judge_plan(self, commit: Logged, plan: Plan, changes: list[Change]) -> None:
        self._verdict.counts["plans"] += 1
        passed = commit["revision"] - 1 - plan.expected
        if passed < 0 or (plan.based_on is not None and self.agrees(plan.expected, plan.based_on) is False):
            self._fault("stale_plan", commit, f"was planned at a revision {plan.expected} of another history")
        elif not passed:
            return
        elif plan.scope is None:
            self._fault("stale_plan", commit, f"was a strict plan for revision {plan.expected}")
        elif self._model is None or passed > len(self._recent):
            self._fault("unchecked", commit, "is a scoped plan over commits that could not be replayed")
        elif unseen := unseen_change(plan.scope, changes, chain.from_iterable(islice(reversed(self._recent), passed))):
            self._fault("stale_plan", commit, f"was planned at revision {plan.expected} and missed {unseen}")
