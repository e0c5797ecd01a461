"""Settings of the model gateway."""

from pydantic import BaseModel


class GatewaySettings(BaseModel):
    model_url: str | None = None
