"""Limits on imported files and images."""

from pydantic import BaseModel, PositiveInt

from canvasbus_server.settings.types import MIB


class FileSettings(BaseModel):
    max_import_bytes: PositiveInt = 128 * MIB
