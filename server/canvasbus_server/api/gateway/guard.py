"""A visitor names an endpoint and the server connects to it, so it must lead to nothing private."""

import re
import socket
from collections.abc import Awaitable, Callable, Collection, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import anyio
import httpx2

from canvasbus.core.errors import ForbiddenError, ProviderError

#: A host name's addresses.
Resolver = Callable[[str], Awaitable[Sequence[str]]]

_HOST_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{0,62}")
# IPv6 outside this block is not public, or wraps an IPv4 address that may not be: mapped, compatible, NAT64.
_GLOBAL_UNICAST = ip_network("2000::/3")
# What `is_global` lets through, in some or all versions of Python.
_NOT_PUBLIC = [
    ip_network(network)
    for network in (
        "168.63.129.16/32",  # Azure's host services
        "192.0.0.0/24",  # Protocol assignments
        "192.88.99.0/24",  # 6to4 relays
        "224.0.0.0/4",  # Multicast
        "2001::/23",  # Protocol assignments, Teredo among them
        "2002::/16",  # 6to4
        "3fff::/20",  # Documentation
    )
]
_CONNECT_SECONDS = 4


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not any(address in network for network in _NOT_PUBLIC)


async def resolve(host: str) -> list[str]:
    return [address[0] for *_, address in await anyio.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class EndpointGuard:
    """Each of `domains` is a host, or `*.` and a domain, with a port if that is not 443."""

    def __init__(self, domains: Collection[str], resolver: Resolver = resolve) -> None:
        self._domains = [domain.lower().removesuffix(":443") for domain in domains]
        self._resolve = resolver

    def check(self, url: httpx2.URL) -> None:
        if url.scheme != "https":
            raise ForbiddenError("must start with https://", path="endpoint.url")
        place = url.netloc.decode()
        is_listed = any(place.endswith(rule[1:]) if rule.startswith("*.") else place == rule for rule in self._domains)
        if not is_listed or not _HOST_NAME.fullmatch(url.raw_host.decode()):
            raise ForbiddenError(f"must be on one of {', '.join(self._domains)}", path="endpoint.url")

    async def addresses(self, url: httpx2.URL) -> Sequence[str]:
        """Where an allowed URL leads. One address that is not public spoils them all."""
        self.check(url)
        try:
            found = await self._resolve(url.raw_host.decode())
        except (OSError, UnicodeError):
            found = []
        if not found:
            raise ProviderError("the endpoint's name does not resolve")
        if not all(is_public(ip_address(address)) for address in found):
            raise ForbiddenError("resolves to an address that is not public", path="endpoint.url")
        return found


class PinnedTransport(httpx2.AsyncBaseTransport):
    """Connects to the addresses that were checked, so that a second look-up cannot lead elsewhere.

    The Host header and the check of the certificate still use the name.
    """

    def __init__(
        self, addresses: Callable[[httpx2.URL], Awaitable[Sequence[str]]], inner: httpx2.AsyncBaseTransport
    ) -> None:
        self._addresses, self._inner = addresses, inner

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        *first, last = await self._addresses(request.url)
        for address in first:
            try:
                return await self._send(request, address, timeout={"connect": _CONNECT_SECONDS})
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
        return await self._send(request, last)

    async def _send(self, request: httpx2.Request, address: str, **extensions: object) -> httpx2.Response:
        pinned = httpx2.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={"sni_hostname": request.url.raw_host.decode(), **extensions},
        )
        return await self._inner.handle_async_request(pinned)

    async def aclose(self) -> None:
        await self._inner.aclose()
