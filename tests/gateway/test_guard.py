"""The guard on visitors' endpoints. Names resolve through a fake, and the only connections are to loopback."""

import socket
from ipaddress import IPv4Address, IPv6Address

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from canvasbus import ForbiddenError, ProviderError
from canvasbus_server.api.gateway.guard import EndpointGuard, PinnedTransport, is_public

PUBLIC, PUBLIC_V6 = "93.184.215.14", "2606:2800:21f:cb07::1"
DOMAINS = ["api.models.example", "*.tenants.example", "Odd.Example:8443"]
URL = httpx2.URL("https://api.models.example/v1/chat/completions")


class FakeResolver:
    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    async def __call__(self, host):
        self.asked.append(host)
        if isinstance(answer := self.answers.pop(0), Exception):
            raise answer
        return answer


@pytest.mark.parametrize(
    "url",
    [
        "https://api.models.example",
        "https://API.Models.Example:443/v1",
        "https://a.tenants.example",
        "https://a.b.tenants.example",
        "https://odd.example:8443",
    ],
)
async def test_a_listed_host_is_allowed(url):
    guard = EndpointGuard(DOMAINS, FakeResolver([PUBLIC, PUBLIC_V6]))
    assert await guard.addresses(httpx2.URL(url)) == [PUBLIC, PUBLIC_V6]


@pytest.mark.parametrize(
    "url",
    [
        "http://api.models.example",
        "https://models.example",
        "https://sub.api.models.example",
        "https://api.models.example.other.example",
        "https://otherapi.models.example",
        "https://api.models.example:8443",
        "https://api.models.example@other.example",
        "https://other.example/api.models.example",
        "https://other.example#.tenants.example",
        "https://tenants.example",
        "https://.tenants.example",
        "https://othertenants.example",
        "https://other.example%00.tenants.example",
        "https://a.tenants.example:22",
        "https://odd.example",
        f"https://{PUBLIC}",
        "https://[::1]",
    ],
)
async def test_any_other_url_is_refused_before_a_look_up(url):
    resolver = FakeResolver()
    with pytest.raises(ForbiddenError, match=r"endpoint\.url"):
        await EndpointGuard([*DOMAINS, PUBLIC], resolver).addresses(httpx2.URL(url))
    assert resolver.asked == []


@pytest.mark.parametrize(
    "address",
    """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 168.63.129.16 169.254.1.1 172.16.0.1 192.0.0.192 192.168.1.1
    198.18.0.1 224.0.1.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fec0::1 fd00::1 ff0e::1 2001:db8::1
    2001:0:4136:e378:8000:63bf:80ff:fffe""".split(),  # noqa: SIM905
)
async def test_one_address_that_is_not_public_spoils_the_name(address):
    with pytest.raises(ForbiddenError, match="not public"):
        await EndpointGuard(DOMAINS, FakeResolver([PUBLIC, address])).addresses(URL)


@given(st.ip_addresses(v=4))
def test_no_ipv6_wrapping_of_an_ipv4_address_is_public(inner: IPv4Address):
    for prefix in ("::", "::ffff:0:0", "::ffff:0:0:0", "64:ff9b::", "64:ff9b:1::"):
        assert not is_public(IPv6Address(prefix) + int(inner))
    assert not is_public(IPv6Address("2002::") + (int(inner) << 80))


@pytest.mark.parametrize("answer", [[], socket.gaierror()])
async def test_a_name_that_does_not_resolve_is_the_providers_failure(answer):
    with pytest.raises(ProviderError, match="does not resolve"):
        await EndpointGuard(DOMAINS, FakeResolver(answer)).addresses(URL)


async def test_the_request_goes_to_the_checked_address_under_the_name():
    resolver, seen = FakeResolver([PUBLIC_V6, PUBLIC], ["127.0.0.1"]), []

    def answer(request):
        seen.append((request.url.host, request.headers["host"], request.extensions["sni_hostname"], request.content))
        if request.url.host == PUBLIC_V6:
            raise httpx2.ConnectError("no route")
        return httpx2.Response(200)

    transport = PinnedTransport(EndpointGuard(DOMAINS, resolver).addresses, httpx2.MockTransport(answer))
    async with httpx2.AsyncClient(transport=transport) as client:
        assert (await client.post(URL, content=b"body")).is_success
        assert seen == [(address, URL.host, URL.host, b"body") for address in (PUBLIC_V6, PUBLIC)]
        assert resolver.asked == [URL.host]

        with pytest.raises(ForbiddenError):
            await client.post(URL)
        assert len(seen) == 2
