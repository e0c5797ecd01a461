"""The model gateway."""

from typing import Protocol

from canvasbus_server.api.routing import Api
from canvasbus_server.hub.hub import Hub


class Provider(Protocol): ...


def gateway_api(hub: Hub, provider: Provider | None) -> Api:
    return Api()
