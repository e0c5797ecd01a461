"""What the terminal shows: each revision, and what the agent makes of it."""

from rich.console import Console
from rich.text import Text

from canvasbus.agent import Progress
from canvasbus.core.errors import RevisionConflictError
from canvasbus.core.messages import Task
from canvasbus.core.submissions import Commit
from canvasbus_server.cli.failures import printable

NAMES = {"demo-ana": "Ana", "demo-ben": "Ben", "demo-agent": "Agent", "demo-you": "You"}


class Narrator:
    def __init__(self) -> None:
        self._console = Console(highlight=False, soft_wrap=True)

    def say(self, text: str = "", style: str = "") -> None:
        self._console.print(Text(printable(text), style))

    def on_commit(self, commit: Commit) -> None:
        count = len(commit.commands)
        what = commit.label or f"{count} change{'s' * (count > 1)}"
        if commit.undoes:
            what = f"Undo revision {commit.undoes}"
        if commit.agent:
            self._line(f"revision {commit.revision}", commit.author, f"commits: {what}", "bold green")
        else:
            self._line(f"revision {commit.revision}", commit.author, what)

    def on_task(self, task: Task) -> None:
        if task["status"] == "queued":
            self._line("", task["requester"], f"asks the agent: {task['prompt']}", "cyan")
        elif task["status"] in ("failed", "cancelled") or (task["status"] == "done" and "revision" not in task):
            self._line("", "Agent", f"{task['status']}. {task.get('detail', '')}", "yellow")

    def on_progress(self, progress: Progress) -> None:
        if isinstance(progress.setback, RevisionConflictError):
            self._line("", "Agent", f"RevisionConflict pushed: {progress.detail}. The plan is dropped.", "bold yellow")
        elif progress.setback:
            self._line("", "Agent", str(progress.detail), "yellow")
        else:
            verb = "is planning" if progress.status == "thinking" else "is re-planning"
            self._line("", "Agent", f"{verb} from revision {progress.revision}...", "cyan")

    def _line(self, when: str, user: str, text: str, style: str = "") -> None:
        who = printable(NAMES.get(user, user))
        self._console.print(Text.assemble((f"  {when:<13}", "dim"), (f"{who:<7}", "bold"), (printable(text), style)))
