"""Limits on imported files, images, named versions and backups."""

from pydantic import BaseModel, PositiveInt

from canvasbus_server.settings.types import MIB


class FileSettings(BaseModel):
    max_import_bytes: PositiveInt = 256 * MIB
    max_asset_bytes: PositiveInt = 16 * MIB
    max_document_asset_bytes: PositiveInt = 512 * MIB
    max_restore_bytes: PositiveInt = 16 * 1024 * MIB
    max_versions: PositiveInt = 200
