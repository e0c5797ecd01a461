"""The model gateway: a page sends a prompt and gets a checked plan, and the operator's key stays on the server."""

import time

import orjson
from typing_extensions import TypedDict

from canvasbus.core.errors import CanvasbusError, NotFoundError
from canvasbus_server.api.gateway.limits import turn_of
from canvasbus_server.api.gateway.planning import Basis, PlanRequest, make_plan
from canvasbus_server.api.gateway.providers import Provider, operator_provider, visitor_provider
from canvasbus_server.api.routing import Api, Call
from canvasbus_server.hub.hub import Hub

__all__ = ["Provider", "gateway_api"]


class GatewayStatus(TypedDict):
    enabled: bool
    visitorEndpoints: bool
    visitorDomains: list[str]


class PlanReply(Basis):
    content: str


def gateway_api(hub: Hub, provider: Provider | None) -> Api:
    """The host's `provider` comes before the one in the settings."""
    api, services, settings = Api(), hub.services, hub.services.settings
    provider = provider or operator_provider(settings)

    @api.route("GET", "/api/canvas-agent")
    async def describe_gateway(call: Call) -> GatewayStatus:
        """Whether the server has a model, and where visitors' own endpoints may be."""
        domains = list(settings.visitor_domains)
        return {"enabled": provider is not None, "visitorEndpoints": bool(domains), "visitorDomains": domains}

    @api.route("POST", "/api/canvas-agent/plan", max_body_bytes=settings.gateway_max_body_bytes)
    async def request_plan(call: Call, body: PlanRequest) -> PlanReply:
        """Ask the model for a plan. Nothing is committed: send the reply, with an action id, to `replies`."""
        chosen = visitor_provider(body["endpoint"], settings) if "endpoint" in body else provider
        if chosen is None:
            raise NotFoundError("this server has no model; its operator can set CANVASBUS_MODEL_URL")
        hub.check_access(body["documentId"], call.principal)
        call.principal.require("editor", "agent", "admin", to="ask for a plan")
        async with turn_of(call.principal.user, services):
            return await _audited_plan(call, body, chosen)

    return api


async def _audited_plan(call: Call, request: PlanRequest, provider: Provider) -> PlanReply:
    started, outcome, commands = time.monotonic(), "abandoned", 0
    try:
        plan, basis = await make_plan(call, request, provider)
        outcome, commands = "planned", len(plan.commands)
        return {"content": orjson.dumps(plan.to_wire()).decode(), **basis}
    except CanvasbusError as error:
        outcome = error.code
        raise
    finally:
        call.hub.services.audit.record(
            "plan",
            request["documentId"],
            call.principal.user,
            expectedRevision=request["expectedRevision"],
            endpoint="visitor" if "endpoint" in request else "operator",
            outcome=outcome,
            commands=commands,
            seconds=round(time.monotonic() - started, 3),
        )
