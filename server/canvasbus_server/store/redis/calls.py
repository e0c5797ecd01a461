"""Commands and Lua scripts, as values that can be routed and sent again."""

from collections.abc import Sequence
from hashlib import sha1
from importlib.resources import files
from typing import NamedTuple

Word = bytes | str | int


class Call(NamedTuple):
    #: Decides which shard of a Cluster gets the call.
    key: bytes
    words: tuple[Word, ...]
    script: "Script | None" = None


def command(name: str, key: bytes, *arguments: Word) -> Call:
    return Call(key, (name, key, *arguments))


class Script:
    """Redis refuses a script up front when memory is full or it has become a replica, so none stops halfway."""

    def __init__(self, name: str, *, runs_when_full: bool = False, takes_deadline: bool = False) -> None:
        shebang = "#!lua flags=allow-oom" if runs_when_full else "#!lua"
        self.source = f"{shebang}\n{files(__package__).joinpath('lua', f'{name}.lua').read_text()}"
        self._digest = sha1(self.source.encode(), usedforsecurity=False).hexdigest()
        #: The shard adds a last argument: the time on Redis's clock at which this node will stop waiting.
        self.takes_deadline = takes_deadline

    def __call__(self, keys: Sequence[bytes], *arguments: Word) -> Call:
        return Call(keys[0], ("EVALSHA", self._digest, len(keys), *keys, *arguments), self)


APPEND = Script("append", takes_deadline=True)
CHECK = Script("append", takes_deadline=True, runs_when_full=True)
CREATE = Script("create")
INSTALL = Script("install", runs_when_full=True)
READ = Script("read", runs_when_full=True)
DRAFT_PARTS = Script("draft_parts", runs_when_full=True)
COMPACT = Script("compact", runs_when_full=True)
PUT_BLOB = Script("put_blob")
LIST_BLOBS = Script("list_blobs", runs_when_full=True)
CLAIM_SLOT = Script("claim_slot", runs_when_full=True)
MARK = Script("mark", runs_when_full=True)
