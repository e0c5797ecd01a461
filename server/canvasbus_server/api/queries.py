"""What query strings share. Their values arrive as text, so they are not validated strictly."""

from typing import Annotated

from pydantic import ConfigDict, Field

from canvasbus.core.values import MAX_SAFE_INTEGER

QUERY = ConfigDict(extra="forbid")
DEFAULT_LIMIT = 100
Limit = Annotated[int, Field(ge=1, le=10_000, description=f"The most to return; {DEFAULT_LIMIT} by default.")]
Revision = Annotated[int, Field(ge=0, le=MAX_SAFE_INTEGER)]
