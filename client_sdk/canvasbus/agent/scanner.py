"""Finds the JSON objects in a model's text, past prose, fences and reasoning, in one pass."""

import json
import re
from typing import Any, NamedTuple

from canvasbus.core.errors import InvalidError
from canvasbus.core.values import MAX_DEPTH

_REASONING = "think|thinking|thought|reasoning|reflection|scratchpad|analysis"
_CLOSING = re.compile(rf"</(?:{_REASONING})>|\[/THINK\]", re.IGNORECASE)
_LANDMARK = re.compile(
    rf'(?P<object>\{{\s*+(?:"|\Z))|(?P<opening><(?:{_REASONING})>|\[THINK\])|{_CLOSING.pattern}', re.IGNORECASE
)
_STRING = r'"(?:[^"\\\n]++|\\.)*+'
# NaN and Infinity are let through, so that validation can name their field.
_TOKEN = re.compile(rf'\s*+({_STRING}"|[{{}}\[\]:,]|-?Infinity|NaN|true|false|null|-?[0-9][0-9.eE+-]*+)')
_LAST_GASP = re.compile(rf"\s*+(?:{_STRING}\\?|-|[a-z]{{1,4}}+)?[\s`~]*+\Z")
_REAL_COMMANDS = re.compile(r'"commands"\s*+:\s*+\[\s*+\{\s*+"')
_PLACEHOLDER = re.compile(r"\s*+(?:\.\.\.|…)")
_MAX_NESTING = 2 * MAX_DEPTH


class _Broken(NamedTuple):
    """Something that began as an object. Prose and drafts hold such things, so not all are fatal."""

    cause: str
    message: str
    is_fatal: bool

    def error(self) -> InvalidError:
        return InvalidError(self.message, path="content", cause=self.cause)


CUT_SHORT = _Broken("cut_short", "the reply was cut short, and half a plan is never applied", is_fatal=True)


def find_objects(text: str) -> tuple[list[dict[str, Any]], InvalidError | None]:
    """The outermost objects after any reasoning, and the first fault, for when none of them is a plan.

    Raises InvalidError if the text ends too soon, or if what is broken was meant as a plan.
    """
    objects: list[dict[str, Any]] = []
    faults: list[_Broken] = []
    at = 0
    while landmark := _LANDMARK.search(text, at):
        start, at = landmark.span()
        if landmark["opening"]:
            if not (closing := _CLOSING.search(text, at)):
                raise CUT_SHORT.error()
            at = closing.end()
        elif not landmark["object"]:
            objects, faults = [], []  # A closing tag alone: all before it was reasoning.
        else:
            found, at = _read_object(text, start)
            if isinstance(found, dict):
                objects.append(found)
            elif (closing := _last_closing(text, start, at)) and _LANDMARK.search(text, closing.end()):
                # A draft that was abandoned inside a string has swallowed the closing tag.
                objects, faults, at = [], [found._replace(is_fatal=False)], closing.end()
            else:
                faults.append(found)
    for fault in faults:
        if fault.is_fatal:
            raise fault.error()
    return objects, faults[0].error() if faults else None


def _last_closing(text: str, start: int, end: int) -> re.Match[str] | None:
    return max(_CLOSING.finditer(text, start, end), key=re.Match.end, default=None)


def _read_object(text: str, start: int) -> tuple[dict[str, Any] | _Broken, int]:
    """Read as far as the tokens are JSON's, dropping trailing commas. Returns where it stopped."""
    tokens: list[str] = []
    at, depth = start, 0
    while match := _TOKEN.match(text, at):
        token, at = match[1], match.end()
        if token in ("}", "]"):
            depth -= 1
            if tokens[-1] == "," and tokens[-2] not in ("{", "["):
                tokens.pop()
        elif token in ("{", "["):
            depth += 1
        tokens.append(token)
        if depth > _MAX_NESTING:
            return _Broken("syntax", f"the reply is nested deeper than the limit of {MAX_DEPTH} levels", True), at
        if depth == 0:
            try:
                return json.loads(" ".join(tokens), object_pairs_hook=_without_repeats, parse_int=_integer), at
            except ValueError as error:
                reason = error.msg if isinstance(error, json.JSONDecodeError) else str(error)
                return _syntax_fault(f"{reason}, in the object at character {start}", text, start, at), at
    if _LAST_GASP.match(text, at):
        return CUT_SHORT, len(text)
    return _syntax_fault(f"unexpected text at character {at}", text, start, at), at


def _syntax_fault(reason: str, text: str, start: int, end: int) -> _Broken:
    was_a_plan = bool(_REAL_COMMANDS.search(text, start, end)) and not _PLACEHOLDER.match(text, end)
    return _Broken("syntax", f"the reply is not valid JSON: {reason}", was_a_plan)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return fields


def _integer(digits: str) -> float:
    """Reading a long integer takes quadratic time, and none that long is allowed."""
    return int(digits) if len(digits) < 100 else float("inf")
