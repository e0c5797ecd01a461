"""Reading a Redis URL. No message repeats it, since it may hold a password."""

from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from redis.asyncio.connection import AbstractConnection, Connection, parse_url
from redis.exceptions import RedisError

from canvasbus.core.errors import InvalidError

#: A host and a port, or the path of a Unix socket and 0.
Endpoint = tuple[str, int]

_FORMS = "redis://HOST:PORT/DB, redis+sentinel://HOST:PORT,HOST:PORT/NAME/DB or unix://PATH, with rediss for TLS"
_SCHEMES = ("redis", "rediss", "redis+sentinel", "rediss+sentinel", "unix")
_OPTIONS = ("db", "username", "password", "client_name", "sentinel_username", "sentinel_password")


class Dialer:
    """Makes connections that share credentials and TLS options."""

    def __init__(self, options: dict[str, Any]) -> None:
        # No retries and no time limits of the library's own: a shard decides both.
        fixed = {"protocol": 2, "socket_timeout": None, "socket_connect_timeout": None, "driver_info": None}
        self._options = {"client_name": "canvasbus", **options, **fixed}
        self._kind: type[AbstractConnection] = self._options.pop("connection_class", Connection)
        self.db: int = options.get("db", 0)

    def __call__(self, endpoint: Endpoint) -> AbstractConnection:
        host, port = endpoint
        place: dict[str, Any] = {"host": host, "port": port} if port else {"path": host}
        return self._kind(**place, **self._options)


class Address(NamedTuple):
    seeds: list[Endpoint]
    dialer: Dialer
    #: The name under which the seeds, which are then Sentinels, know the primary.
    service: str | None
    sentinel_dialer: Dialer


def parse_address(url: str) -> Address:
    try:
        return _parse(url.strip())
    except (ValueError, TypeError, RedisError):
        hint = "percent-encode any of / ? # @ in a password"
        raise InvalidError(f"the Redis URL must look like {_FORMS}; {hint}") from None


def _parse(url: str) -> Address:
    scheme, _, rest = url.partition("://")
    authority = rest.partition("/")[0].partition("?")[0]
    credentials, at, hosts = authority.rpartition("@")
    parts = urlsplit(rest.removeprefix(authority))
    scheme, path, service = scheme.lower(), parts.path, None
    if scheme not in _SCHEMES or "#" in url:
        raise ValueError
    if is_sentinel := scheme.endswith("+sentinel"):
        name, _, db = path.strip("/").partition("/")
        service, path = unquote(name), f"/{db}"
    if scheme == "unix":
        seeds = [(unquote(hosts + path), 0)]
    else:
        int(path.strip("/") or 0)  # The library would take a mistyped database for number 0.
        seeds = [_endpoint(host, 26379 if is_sentinel else 6379) for host in hosts.split(",")]
    if service == "":
        raise ValueError
    options: dict[str, Any] = {**parse_url(f"{scheme.partition('+')[0]}://{credentials}{at}{path}?{parts.query}")}
    options.pop("path", None)
    tls = {name: value for name, value in options.items() if name.startswith("ssl_") or name == "connection_class"}
    if options.keys() - tls.keys() - {*_OPTIONS}:
        raise InvalidError(f"the Redis URL has an unknown option; it takes {', '.join(_OPTIONS)} and ssl_*")
    sentinel = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    address = Address(seeds, Dialer(options), service, Dialer({**tls, **sentinel}))
    address.dialer(seeds[0])  # Raises if an ssl_* option is unknown, or is given without TLS.
    return address


def _endpoint(text: str, default_port: int) -> Endpoint:
    parts = urlsplit(f"//{text}")
    return parts.hostname or "localhost", parts.port or default_port


def describe(endpoint: Endpoint) -> str:
    host, port = endpoint
    return f"{host}:{port}" if port else host
