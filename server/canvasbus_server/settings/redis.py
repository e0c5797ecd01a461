"""Settings of the Redis store, and of the processes that share it."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr


class RedisSettings(BaseModel):
    redis: SecretStr | None = None
    # Braces would be taken for a hash tag.
    redis_prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]{1,64}$")] = "canvasbus"
    redis_durability: Literal["strict", "relaxed"] = "strict"
    redis_replicas: NonNegativeInt = 0
    redis_timeout: PositiveFloat = 5

    workers: PositiveInt = 1
    drain_seconds: Annotated[float, Field(ge=0)] = 0
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
