"""Where the gateway's replies come from, and the one way that they are called."""

import logging
from collections.abc import Mapping
from typing import Annotated, Any, NotRequired, Protocol

import anyio
import httpx2
from pydantic import Field, with_config
from typing_extensions import TypedDict

from canvasbus.agent.chat import DEFAULT_TIMEOUT, ChatPlanner
from canvasbus.agent.chat_client import ProviderTimeoutError, completions_url, tls_context
from canvasbus.agent.context import AgentContext
from canvasbus.agent.tools import Tools
from canvasbus.core.errors import CanvasbusError, ForbiddenError, InvalidError, ProviderError
from canvasbus.core.values import STRICT, Name
from canvasbus_server.api.gateway.guard import EndpointGuard, PinnedTransport
from canvasbus_server.settings.gateway import GatewaySettings

logger = logging.getLogger("canvasbus.gateway")


class Provider(Protocol):
    async def plan(self, prompt: str, context: AgentContext, tools: Tools, /) -> str | Mapping[str, Any] | None:
        """A model's text or tool call. It is cancelled at the deadline, and when the caller goes away.

        The message of a CanvasbusError reaches the caller. Any other exception is reported by its type alone.
        """


@with_config(STRICT)
class VisitorEndpoint(TypedDict):
    url: Annotated[str, Field(max_length=2_048)]
    model: Name
    key: NotRequired[Annotated[str, Field(max_length=8_192)]]


def operator_provider(settings: GatewaySettings) -> ChatPlanner | None:
    """The model in the settings, for the gateway and for bots."""
    if settings.model_url is None:
        return None
    # The default suits a waiting request, and `ask` holds the gateway to it. A bot can give a local model longer.
    timeout = settings.model_timeout if "model_timeout" in settings.model_fields_set else DEFAULT_TIMEOUT
    try:
        return ChatPlanner(
            settings.model_url,
            settings.model,
            key=settings.model_key.get_secret_value() if settings.model_key else None,
            timeout=timeout,
            reply_format=settings.model_reply_format,
            options=settings.model_options,
        )
    except InvalidError as error:
        raise InvalidError(error.message, path=f"CANVASBUS_MODEL_{error.path}".upper()) from None


def visitor_provider(endpoint: VisitorEndpoint, settings: GatewaySettings) -> Provider:
    """Made for one request, from that request alone: the operator's key and options have no way in."""
    if not settings.visitor_domains:
        raise ForbiddenError("this server does not call visitors' endpoints", path="endpoint")
    guard = EndpointGuard(settings.visitor_domains)
    try:
        guard.check(completions_url(endpoint["url"]))
        return ChatPlanner(
            endpoint["url"],
            endpoint["model"],
            key=endpoint.get("key"),
            timeout=settings.model_timeout,
            transport=PinnedTransport(guard.addresses, httpx2.AsyncHTTPTransport(verify=tls_context())),
        )
    except InvalidError as error:
        raise InvalidError(error.message, path=f"endpoint.{error.path}") from None


async def ask(
    provider: Provider, prompt: str, context: AgentContext, tools: Tools, seconds: float
) -> str | Mapping[str, Any] | None:
    with anyio.move_on_after(seconds):
        try:
            return await provider.plan(prompt, context, tools)
        except CanvasbusError:
            raise
        except Exception as error:
            # Model SDKs put keys and request bodies in their exceptions' messages.
            logger.error("the provider raised %s", type(error).__name__)
            raise ProviderError(f"the provider failed ({type(error).__name__})") from None
    raise ProviderTimeoutError(seconds)
