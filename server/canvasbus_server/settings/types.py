"""Units and forms that several groups of settings share."""

from typing import Annotated

from pydantic import BeforeValidator
from pydantic_settings import NoDecode

MIB = 1024 * 1024


def _split(value: object) -> object:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]
