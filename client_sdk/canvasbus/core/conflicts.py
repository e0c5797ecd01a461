"""Whether a plan has gone stale, and who made it so."""

from collections.abc import Iterable
from contextlib import suppress

from canvasbus.core.commands import Command, Effects, changed_fields, run_commands, target_of
from canvasbus.core.document import rewind
from canvasbus.core.errors import Change, InvalidError, RevisionConflictError
from canvasbus.core.nodes import Bounds, Node, enclose, footprint, overlaps, touches
from canvasbus.core.staging import Staging
from canvasbus.core.submissions import CommitMessage, Scope, Submission

MAX_CHANGES = 100
_STRICT_LOOK_BACK = 1_000  # A strict plan is stale whatever came between; this many commits say why.


class ChangeList:
    """Changes for an error to carry: one for each author and node, at most MAX_CHANGES."""

    def __init__(self) -> None:
        self._changes: dict[tuple[str, str], Change] = {}

    @property
    def changes(self) -> list[Change]:
        return sorted(self._changes.values(), key=lambda change: change["revision"])

    @property
    def full(self) -> bool:
        return len(self._changes) >= MAX_CHANGES

    def add(self, commit: CommitMessage, before: Node | None, after: Node | None) -> None:
        node = after or before
        fields = changed_fields(before, after) if before and after else []
        if node is None or (before and after and not fields) or self.full:
            return
        kind = "create" if before is None else "delete" if after is None else "update"
        fresh = Change(id=node["id"], author=commit["author"], revision=0, type=kind, fields=[])
        change = self._changes.setdefault((commit["author"], node["id"]), fresh)
        change["fields"] = sorted({*change["fields"], *fields})
        if commit["revision"] > change["revision"]:
            change["revision"], change["type"] = commit["revision"], kind

    def describe(self, when: str) -> str:
        authors = sorted({author for author, _ in self._changes})
        nodes = sorted({node_id for _, node_id in self._changes})
        return f"{_some(authors)} changed {_some(nodes)} {when}" if nodes else f"the document changed {when}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _placed(before: Node | None, after: Node | None) -> Bounds | None:
    """Where a change put a node, if it put it anywhere new."""
    if after is None or (before and footprint(before) == footprint(after)):
        return None
    return footprint(after)


class Claim:
    """What a scoped plan relies on: what its planner saw, what it changes and where it puts things."""

    def __init__(self, scope: Scope, commands: Iterable[Command] = (), effects: Effects | None = None) -> None:
        self._ids = {*scope.get("nodes", ()), *map(target_of, commands)}
        self._regions = scope.get("regions", [])
        self._places = [place for change in (effects or {}).values() if (place := _placed(*change))]
        self._all_places = enclose(self._places) if self._places else None

    def is_disturbed_by(self, node_id: str, before: Node | None, after: Node | None) -> bool:
        if node_id in self._ids:
            return True
        for region in self._regions:
            if (before and touches(footprint(before), region)) or (after and touches(footprint(after), region)):
                return True
        if self._all_places and (place := _placed(before, after)) and touches(place, self._all_places):
            return any(overlaps(place, ours) for ours in self._places)
        return False


def find_conflict(
    later: Iterable[tuple[CommitMessage, Effects]], claim: Claim | None, expected: int, revision: int
) -> RevisionConflictError | None:
    """Judge a plan made at `expected` by the commits since. With no claim it is strict: any commit conflicts."""
    found = ChangeList()
    for commit, effects in later:
        for node_id, (before, after) in effects.items():
            if claim is None or claim.is_disturbed_by(node_id, before, after):
                found.add(commit, before, after)
        if found.full:
            break
    if found.changes or (claim is None and revision != expected):
        message = found.describe(f"after revision {expected}")
        return RevisionConflictError(message, revision=revision, changes=found.changes)
    return None


def conflict_since(expected: int, claim: Claim | None, staging: Staging) -> RevisionConflictError | None:
    """Judge a plan by the log. Raises NeedsRecall."""
    revision, log = staging.revision, staging.document.log
    if expected == revision:
        return None
    after = expected if claim else max(expected, revision - _STRICT_LOOK_BACK, log.floor)
    if expected > revision or not log.reaches(after):
        message = f"the log does not hold revision {expected}; the document is at {revision}"
        return RevisionConflictError(message, revision=revision, changes=[])
    return find_conflict(rewind(staging.newest_first(after), staging.node), claim, expected, revision)


def check_plan_is_fresh(plan: Submission, commands: list[Command], staging: Staging) -> None:
    if plan.get("afterReset"):
        raise history_reset_conflict(staging.revision)
    claim = None
    if "scope" in plan:
        effects = None
        # A plan that no longer fits is stale if someone removed its target, and invalid if nobody did.
        with suppress(InvalidError):
            effects, _ = run_commands(commands, staging.node)
        claim = Claim(plan["scope"], commands, effects)
    if conflict := conflict_since(plan["expectedRevision"], claim, staging):
        raise conflict


def history_reset_conflict(revision: int) -> RevisionConflictError:
    return RevisionConflictError("the document's history was reset meanwhile", revision=revision, changes=[])
