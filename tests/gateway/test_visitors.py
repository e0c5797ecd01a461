"""A visitor's endpoint, end to end. A fake resolver leads to a loopback mock with a certificate of its own."""

import ssl
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from canvasbus_server.api.gateway import guard, providers
from tests.gateway.board import ask, refusal, with_board
from tests.gateway.model import mock_model, plan, response
from tests.support.clients import delete

HOST = "api.models.example"


def self_signed(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string(f"CN={HOST}"), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(HOST)]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path


@pytest.fixture
async def visited(tmp_path, monkeypatch, start_hub, model):
    """The visitor's model. `model` is the operator's, and stands in for a proxy as well."""

    async def resolve(host):
        return ["127.0.0.1"]

    server_side, client_side = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    server_side.load_cert_chain(certificate := self_signed(tmp_path / "mock.pem"))
    client_side.load_verify_locations(certificate)
    monkeypatch.setattr(providers, "tls_context", lambda: client_side)
    monkeypatch.setattr(providers, "EndpointGuard", partial(guard.EndpointGuard, resolver=resolve))
    for name in ("https_proxy", "all_proxy"):
        monkeypatch.setenv(name, model.url)
    async with mock_model(server_side) as mock:
        operator = {"model_url": model.url, "model_key": "operator-key", "model_options": {"user": "operator"}}
        mock.gateway = await with_board(await start_hub(visitor_domains=f"*.models.example:{mock.port}", **operator))
        mock.answers = [plan(delete("a"))]
        mock.endpoint = {"url": f"https://{HOST}:{mock.port}", "model": "theirs"}
        yield mock
    assert model.requests == []


@pytest.fixture
def loopback_is_public(monkeypatch):
    monkeypatch.setattr(guard, "is_public", lambda address: address.is_loopback)


async def test_a_name_that_leads_to_loopback_is_never_called(visited):
    assert refusal(await ask(visited.gateway, endpoint=visited.endpoint)) == (403, "forbidden")
    assert visited.requests == []


@pytest.mark.usefixtures("loopback_is_public")
async def test_the_endpoint_gets_the_visitors_key_once_and_nothing_of_the_servers(visited):
    assert (await ask(visited.gateway, endpoint={**visited.endpoint, "key": "visitor-key"})).is_success
    visited.answers.insert(0, response({}, 400, set_cookie="id=1"))
    assert (await ask(visited.gateway, endpoint=visited.endpoint)).is_success
    first, _, second = visited.requests
    assert (first.headers["authorization"], first.headers["host"]) == ("Bearer visitor-key", f"{HOST}:{visited.port}")
    plain = {"host", "accept", "accept-encoding", "connection", "user-agent", "content-type", "content-length"}
    assert second.headers.keys() == plain
    assert first.body["model"] == "theirs" and "operator" not in first.text


@pytest.mark.usefixtures("loopback_is_public")
async def test_the_certificate_must_be_for_the_name_and_redirects_are_not_followed(visited, model):
    other = {**visited.endpoint, "url": f"https://other.models.example:{visited.port}"}
    assert refusal(await ask(visited.gateway, endpoint=other)) == (502, "provider")
    assert visited.requests == []
    visited.answers = [response({}, 307, location=model.url)]
    assert "redirects" in (await ask(visited.gateway, endpoint=visited.endpoint)).json()["message"]


@pytest.mark.usefixtures("loopback_is_public")
async def test_a_bad_endpoint_is_named_and_its_key_is_not_quoted(visited, model):
    for change, path in [
        ({"url": model.url}, "endpoint.url"),
        ({"url": f"https://me:s3cret@{HOST}:{visited.port}"}, "endpoint.url"),
        ({"key": "s3cret\r\nx-extra: 1"}, "endpoint.key"),
        ({"key": ["s3cret"]}, "endpoint.key"),
        ({"headers": {"x": "s3cret"}}, "endpoint.headers"),
    ]:
        refused = await ask(visited.gateway, endpoint=visited.endpoint | change)
        assert refused.json()["path"] == path and "s3cret" not in refused.text
    assert visited.requests == []
