"""The OpenAPI document."""

from collections.abc import Sequence

from starlette.routing import BaseRoute

from canvasbus_server.api.routing import Operation


def openapi_routes(operations: Sequence[Operation]) -> list[BaseRoute]:
    return []
