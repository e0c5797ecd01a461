"""Checksums of commits and nodes that do not depend on the encoding that carried them."""

import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

# A whole number is 3 in a compact move and 3.0 in the log.
_WHOLE = re.compile(rb"\.0(?=[,}\]])")


def digest(value: object) -> int:
    return zlib.crc32(_WHOLE.sub(b"", orjson.dumps(value, option=orjson.OPT_SORT_KEYS)))


def commit_digest(revision: int, time: int, author: str, action_id: str, commands: object) -> int:
    return digest((revision, time, author, action_id, commands))


def logged_digest(commit: Mapping[str, Any]) -> int:
    return commit_digest(commit["revision"], commit["time"], commit["author"], commit["actionId"], commit["commands"])


def state_digest(nodes: Iterable[object]) -> int:
    """A sum, so that order does not count and one node can be swapped for another."""
    return sum(map(digest, nodes))
