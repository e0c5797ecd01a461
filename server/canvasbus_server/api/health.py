"""Probes and metrics. They need no token and name no document or user."""

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from canvasbus.core.errors import StorageError
from canvasbus_server.api.routing import error_response, json_response
from canvasbus_server.hub.hub import Hub


def health_routes(hub: Hub) -> list[Route]:
    async def alive(request: Request) -> Response:
        return json_response({"status": "ok"})

    async def ready(request: Request) -> Response:
        try:
            await hub.start()
        except StorageError as error:
            return error_response(error)
        if not hub.is_ready:
            return error_response(StorageError("shutting down" if hub.is_draining else "the store is out of reach"))
        return json_response({"status": "ready"})

    async def metrics(request: Request) -> Response:
        return Response(generate_latest(hub.services.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return [Route("/healthz", alive), Route("/readyz", ready), Route("/metrics", metrics)]
