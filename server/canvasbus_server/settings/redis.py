"""Settings of the Redis store."""

from pydantic import BaseModel, SecretStr


class RedisSettings(BaseModel):
    redis: SecretStr | None = None
