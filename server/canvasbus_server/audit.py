"""Who did what and who was refused: ids and error codes, never content."""

import logging
import time
from pathlib import Path

import orjson

from canvasbus.core.submissions import CommitMessage

logger = logging.getLogger("canvasbus.audit")
_COMMIT_FIELDS = ("revision", "actionId", "requestedBy", "undoes")


class Audit:
    """Writes JSON lines to a file. Without one, commits are left to the history and the rest is logged."""

    def __init__(self, path: Path | None) -> None:
        self._file = path.open("ab", buffering=0) if path else None
        self.records_commits = path is not None

    def record(self, event: str, doc: str | None, user: str | None, **facts: object) -> None:
        line = orjson.dumps({"time": time.time(), "event": event, "doc": doc, "user": user, **facts})
        if self._file is None:
            logger.info("%s", line.decode())
            return
        try:
            self._file.write(line + b"\n")
        except OSError as error:
            logger.error("the audit log failed (%s): %s", error, line.decode())

    def committed(self, doc: str, commit: CommitMessage) -> None:
        facts = {field: commit.get(field) for field in _COMMIT_FIELDS if field in commit}
        self.record("commit", doc, commit["author"], commands=len(commit["commands"]), **facts)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
