"""The store that the settings ask for."""

from canvasbus_server.settings import Settings
from canvasbus_server.store.contract import Store
from canvasbus_server.store.sqlite import SqliteStore


def store_for(settings: Settings) -> Store:
    return SqliteStore(settings.data)
