"""Every setting. Each is also a CANVASBUS_* variable; docs/configuration.md lists them."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, ImportString, InstanceOf, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from canvasbus.core.policy import Policy
from canvasbus.core.receipts import DEFAULT_CAPACITY
from canvasbus_server.settings.files import FileSettings
from canvasbus_server.settings.gateway import GatewaySettings
from canvasbus_server.settings.redis import RedisSettings
from canvasbus_server.settings.types import MIB, CommaList


class Settings(BaseSettings, RedisSettings, GatewaySettings, FileSettings):
    model_config = SettingsConfigDict(env_prefix="CANVASBUS_", env_ignore_empty=True, hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    data: Path = Path("canvasbus-data")
    policy: ImportString[InstanceOf[Policy]] | None = None

    secret: Annotated[SecretStr, Field(min_length=32)] | None = None
    jwks_url: str | None = None
    jwt_issuer: str | None = None
    jwt_audience: str | None = None
    allowed_origins: CommaList = ()
    hook_timeout: PositiveFloat = 2
    audit_log: Path | None = None

    max_frame_bytes: PositiveInt = 8 * MIB
    max_body_bytes: PositiveInt = 8 * MIB
    max_presence_bytes: PositiveInt = 16 * 1024
    max_queue_bytes: PositiveInt = 4 * MIB
    messages_per_second: Annotated[float, Field(ge=1)] = 5_000
    requests_per_second: Annotated[float, Field(ge=1)] = 2_000
    max_connections: PositiveInt = 50_000
    max_joining: PositiveInt = 10_000
    max_joining_per_address: PositiveInt = 2_000
    hello_timeout: PositiveFloat = 10
    heartbeat_seconds: PositiveFloat = 20

    retained_commits: PositiveInt = 50_000
    remembered_actions: PositiveInt = DEFAULT_CAPACITY
    snapshot_commits: PositiveInt = 10_000
    idle_seconds: PositiveFloat = 60

    @property
    def hard_frame_bytes(self) -> int:
        """Up to this size a frame over the limit is refused by name. Beyond it the socket is closed."""
        return 2 * self.max_frame_bytes
