"""The Starlette app: a hub with its routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import BaseRoute, WebSocketRoute

from canvasbus.core.policy import Policy
from canvasbus_server.api import admin, agents, documents, files, history
from canvasbus_server.api.gateway import Provider, gateway_api
from canvasbus_server.api.health import health_routes
from canvasbus_server.api.mcp import mcp_routes
from canvasbus_server.api.openapi import openapi_routes
from canvasbus_server.api.routing import Gatekeeper, answer_unrouted
from canvasbus_server.hooks import AfterCommit, Authenticate, Authorize, Hooks
from canvasbus_server.hub.endpoint import SocketEndpoint
from canvasbus_server.hub.hub import Hub
from canvasbus_server.hub.services import Services
from canvasbus_server.settings import Settings
from canvasbus_server.store.choose import store_for
from canvasbus_server.store.contract import Store
from canvasbus_server.web import web_routes


class CanvasApp(Starlette):
    hub: Hub

    @asynccontextmanager
    async def lifespan(self, host: object = None) -> AsyncIterator[None]:
        """A host that mounts this app passes this as its own lifespan, or enters it there."""
        await self.hub.start()
        try:
            yield
        finally:
            await self.hub.close()


def create_app(
    settings: Settings | None = None,
    *,
    policy: Policy | None = None,
    authenticate: Authenticate | None = None,
    authorize: Authorize | None = None,
    after_commit: AfterCommit | None = None,
    provider: Provider | None = None,
    store: Store | None = None,
) -> CanvasApp:
    """Make the app. docs/embedding.md describes the hooks."""
    settings = settings or Settings()
    hooks = Hooks(settings.hook_timeout, authenticate, authorize, after_commit)
    hub = Hub(Services(settings, policy or settings.policy or Policy(), hooks, store or store_for(settings)))
    gatekeeper = Gatekeeper(hub)
    operations = [*documents.api, *history.api, *files.api, *admin.api, *agents.api, *gateway_api(hub, provider)]
    routes: list[BaseRoute] = [
        WebSocketRoute("/ws/{doc}", SocketEndpoint(hub).serve),
        *gatekeeper.routes(operations),
        *openapi_routes(operations),
        *mcp_routes(hub, gatekeeper),
        *health_routes(hub),
        *web_routes(),
    ]
    cors = Middleware(CORSMiddleware, allow_origins=settings.allowed_origins, allow_methods=["*"], allow_headers=["*"])
    app = CanvasApp(
        routes=routes,
        middleware=[cors] if settings.allowed_origins else [],
        exception_handlers={404: answer_unrouted, 405: answer_unrouted},
        lifespan=CanvasApp.lifespan,
    )
    app.hub = hub
    return app
