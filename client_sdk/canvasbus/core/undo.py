"""Undo as a new commit: the commands that reverse an earlier one without touching anyone's later work."""

from collections.abc import Iterable, Iterator

from canvasbus.core.commands import Command, Effects, changed_fields, commands_to, is_same_node, target_of, update_to
from canvasbus.core.conflicts import ChangeList
from canvasbus.core.document import rewind
from canvasbus.core.errors import ForbiddenError, InvalidError, NotFoundError, UndoConflictError
from canvasbus.core.log import Entry
from canvasbus.core.nodes import Node
from canvasbus.core.rights import Principal
from canvasbus.core.staging import Staging
from canvasbus.core.submissions import CommitMessage, Reversal

_EXISTENCE = ""  # The field that a create or a delete changes.
#: For each node and field, the commits that wrote it, with the node before and after.
_Writes = dict[str, dict[str, list[tuple[CommitMessage, Node | None, Node | None]]]]


def plan_reversal(request: Reversal, principal: Principal, staging: Staging) -> tuple[int, list[Command]]:
    """The revision that this request reverses, and the commands that do it.

    Raises UndoConflictError if a field has since changed. With `partial`, such fields are left alone.
    """
    revision = request["revision"] if "revision" in request else _next_step(request, principal.user, staging)
    entry = staging.entry(revision) if 0 < revision <= staging.revision else None
    if entry is None:
        raise NotFoundError(f"the log does not hold revision {revision}", path="revision")
    target = entry[0]
    if target["author"] != principal.user and ("agent" not in target or principal.role == "agent"):
        raise ForbiddenError(f"revision {revision} is {target['author']}'s to undo", path="revision")

    node_ids = {target_of(command) for command in target["commands"]}
    *later, (_, effects) = rewind(_touching(node_ids, revision, staging), staging.node)
    writes = _standing_writes(reversed(later))
    commands: list[Command] = []
    obstacles, is_blocked = ChangeList(), False
    for node_id, (before, after) in effects.items():
        own, written = _fields(before, after), writes.get(node_id, {})
        # A field that someone else wrote is theirs, even if they set it back to the same value.
        taken = {f for f, stack in written.items() if any(c["author"] != principal.user for c, _, _ in stack)}
        taken.update(_fields(after, staging.node(node_id)))
        whole_node = _EXISTENCE in own or _EXISTENCE in taken
        blocked = taken if whole_node and own else taken.intersection(own)
        is_blocked = is_blocked or bool(blocked)
        for field in blocked:
            for write in written.get(field, ()):
                obstacles.add(*write)
        if whole_node:
            commands += [] if blocked else commands_to(before, after)
        elif before and (free := [field for field in own if field not in blocked]):
            commands.append(update_to(before, free))
    if is_blocked and not request.get("partial"):
        message = obstacles.describe(f"after revision {revision}")
        raise UndoConflictError(message, revision=staging.revision, changes=obstacles.changes)
    return revision, commands


def _next_step(request: Reversal, user: str, staging: Staging) -> int:
    stacks = staging.document.stacks.of(user)
    stacks.record(staging.steps)
    steps = stacks.undo.get(user) if request["type"] == "undo" else stacks.redo.get(user)
    if not steps:
        raise InvalidError(f"there is nothing to {request['type']}")
    return steps[-1]


def _touching(node_ids: set[str], revision: int, staging: Staging) -> Iterator[Entry]:
    """The entries from the newest back to `revision`, cut down to the commands on these nodes."""
    for commit, replaced, mark in staging.newest_first(revision - 1):
        kept = [at for at, command in enumerate(commit["commands"]) if target_of(command) in node_ids]
        if kept or commit["revision"] == revision:
            commands = [commit["commands"][at] for at in kept]
            yield {**commit, "commands": commands}, [replaced[at] for at in kept], mark


def _fields(before: Node | None, after: Node | None) -> list[str]:
    if before and after and is_same_node(before, after):
        return changed_fields(before, after)
    return [] if before is after else [_EXISTENCE]


def _standing_writes(later: Iterable[tuple[CommitMessage, Effects]]) -> _Writes:
    """The writes of these commits, oldest first, less those that were themselves undone."""
    writes: _Writes = {}
    for commit, effects in later:
        for node_id, (before, after) in effects.items():
            for field in _fields(before, after):
                stack = writes.setdefault(node_id, {}).setdefault(field, [])
                if stack and stack[-1][0]["revision"] == commit.get("undoes"):
                    stack.pop()
                else:
                    stack.append((commit, before, after))
    return writes
