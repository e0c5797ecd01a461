"""The store that the settings ask for."""

from canvasbus_server.settings import Settings
from canvasbus_server.store.contract import Store
from canvasbus_server.store.sqlite import SqliteStore


def store_for(settings: Settings) -> Store:
    if settings.redis is None:
        return SqliteStore(settings.data)
    from canvasbus_server.store.redis.store import RedisStore  # The client library is slow to import.

    return RedisStore(settings.redis.get_secret_value(), settings)
