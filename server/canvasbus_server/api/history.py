"""To be filled in."""

from canvasbus_server.api.routing import Api

api = Api()
