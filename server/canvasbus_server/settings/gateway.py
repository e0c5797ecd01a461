"""Settings of the model gateway. docs/gateway.md describes them."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, PositiveFloat, PositiveInt, SecretStr

from canvasbus_server.settings.types import CommaList

_DOMAIN = re.compile(r"(\*\.)?([a-z0-9_-]+\.)+[a-z][a-z0-9-]*(:[0-9]{1,5})?", re.IGNORECASE | re.ASCII)


def _check_domains(domains: tuple[str, ...]) -> tuple[str, ...]:
    if not all(map(_DOMAIN.fullmatch, domains)):
        raise ValueError("each must be like api.example.com, *.example.com or api.example.com:8443")
    return domains


class GatewaySettings(BaseModel):
    model_url: str | None = None
    model: str | None = None
    model_key: SecretStr | None = None
    model_timeout: PositiveFloat = 20
    model_reply_format: Literal["auto", "schema", "json", "tools", "text"] = "auto"
    model_options: dict[str, Any] = Field(default_factory=dict)

    visitor_domains: Annotated[CommaList, AfterValidator(_check_domains)] = ()

    gateway_max_body_bytes: PositiveInt = 256 * 1024
    gateway_requests_per_minute: PositiveInt = 30
    gateway_concurrency: PositiveInt = 2
