"""Which commit each user's next undo and redo would reverse. It follows from the log alone."""

from collections import defaultdict, deque
from collections.abc import Iterable

from canvasbus.core.submissions import CommitMessage

DEPTH = 200
#: Whose stack a commit goes on, its revision, and the revision that it undoes.
Step = tuple[str, int, int | None]


def step_of(commit: CommitMessage) -> Step:
    return commit.get("requestedBy") or commit["author"], commit["revision"], commit.get("undoes")


class UndoStacks:
    """The revisions that each user can undo and redo. An agent's work for someone is on that person's stack."""

    def __init__(self) -> None:
        self.undo: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=DEPTH))
        self.redo: dict[str, list[int]] = {}

    def record(self, steps: Iterable[Step]) -> None:
        for user, revision, undone in steps:
            if undone is None:
                self.undo[user].append(revision)
                self.redo.pop(user, None)
            elif undone in self.redo.get(user, ()):
                self.redo[user].remove(undone)
                self.undo[user].append(revision)
            else:
                # Anyone may revert an agent's plan, so the step can be on someone else's stack.
                for stack in self.undo.values():
                    if stack and stack[0] <= undone <= stack[-1] and undone in stack:
                        stack.remove(undone)
                self.redo[user] = [*self.redo.get(user, ()), revision][-DEPTH:]

    def of(self, user: str) -> "UndoStacks":
        """A copy that holds one user's steps."""
        copy = UndoStacks()
        copy.load({user: (list(self.undo.get(user, ())), self.redo.get(user, []))})
        return copy

    def dump(self, floor: int) -> dict[str, tuple[list[int], list[int]]]:
        """The steps after revision `floor`. Older ones have left the log, and are dropped here too."""
        steps = {
            user: (
                [step for step in self.undo.get(user, ()) if step > floor],
                [step for step in self.redo.get(user, ()) if step > floor],
            )
            for user in self.undo.keys() | self.redo.keys()
        }
        self.load(steps := {user: both for user, both in steps.items() if any(both)})
        return steps

    def load(self, steps: dict[str, tuple[list[int], list[int]]]) -> None:
        self.undo.clear()
        self.undo.update({user: deque(undo, DEPTH) for user, (undo, _) in steps.items()})
        self.redo = {user: list(redo) for user, (_, redo) in steps.items()}
