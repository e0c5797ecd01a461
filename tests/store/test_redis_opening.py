"""Addresses, credentials, TLS and the start-up check."""

import shlex
import subprocess

import pytest

from canvasbus.core.errors import InvalidError, StorageError
from canvasbus_server.store.redis.address import parse_address
from tests.cluster.redis_setups import Sentinels, tell
from tests.store.logs import grow, opened, start
from tests.support.processes import RedisProcess, free_port, need

OPT_OUT = "CANVASBUS_REDIS_DURABILITY=relaxed"


async def works(url, **settings):
    async with opened(redis=url, **settings) as store:
        await grow(store, await start(store))
        return await store.delete("board")


async def refusal(url, **settings):
    with pytest.raises(StorageError) as raised:
        await works(url, **settings)
    return str(raised.value)


@pytest.mark.parametrize(
    ("option", "weak", "fix"),
    [
        ("appendonly", "no", "`appendonly yes`"),
        ("appendfsync", "everysec", "`appendfsync always`"),
        ("no-appendfsync-on-rewrite", "yes", "`no-appendfsync-on-rewrite no`"),
        ("maxmemory-policy", "volatile-lru", "`maxmemory-policy noeviction`"),
    ],
)
async def test_a_forgetful_redis_is_refused_with_the_fix_and_the_opt_out(redis, option, weak, fix):
    tell(redis, "CONFIG", "SET", option, weak)
    assert fix in (message := await refusal(redis.url))
    assert OPT_OUT in message
    assert await works(redis.url, redis_durability="relaxed")


async def test_evicting_documents_has_no_opt_out(redis):
    tell(redis, "CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    assert "noeviction" in await refusal(redis.url, redis_durability="relaxed")


@pytest.mark.parametrize("ban", ["--rename-command CONFIG ''", "--user default on nopass ~* &* +@all -@dangerous"])
async def test_a_service_that_forbids_config_needs_the_operators_word(tmp_path, ban):
    with RedisProcess(tmp_path, *shlex.split(ban)) as redis:
        assert "forbids CONFIG" in (message := await refusal(redis.url))
        assert OPT_OUT in message
        assert await works(redis.url, redis_durability="relaxed")


async def test_a_user_needs_only_the_prefixed_keys_and_channels(redis):
    rights = ("~canvasbus:*", "+@all", "-@dangerous", "+info", "+config|get")
    tell(redis, "ACL", "SETUSER", "hub", "on", ">p@ss/w#rd", "resetchannels", *rights)
    url = f"redis://hub:p%40ss%2Fw%23rd@127.0.0.1:{redis.port}"
    assert "pub/sub" in await refusal(url, redis_timeout=2)
    tell(redis, "ACL", "SETUSER", "hub", "&canvasbus:*")
    assert await works(url)


async def test_a_wrong_or_missing_password_is_named_and_not_repeated(tmp_path):
    with RedisProcess(tmp_path, "--requirepass", "open-sesame") as redis:
        assert await works(f"redis://:open-sesame@127.0.0.1:{redis.port}")
        assert "password" in (message := await refusal(f"redis://:open-barley@127.0.0.1:{redis.port}"))
        assert "barley" not in message
        assert "uthentication" in await refusal(redis.url)


async def test_tls_checks_the_certificate(tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = shlex.split("req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1")
    subprocess.run([need("openssl"), *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    files = ("--tls-key-file", key, "--tls-cert-file", certificate, "--tls-ca-cert-file", certificate)
    with RedisProcess(tmp_path, "--tls-port", str(port), *files):
        url = f"rediss://127.0.0.1:{port}?ssl_keyfile={key}&ssl_certfile={certificate}"
        assert "certificate verify failed" in await refusal(url)
        assert await works(f"{url}&ssl_ca_certs={certificate}")


async def test_a_unix_socket_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    with RedisProcess(tmp_path, "--unixsocket", "redis.sock"):
        assert await works("unix://redis.sock?db=2")


async def test_the_wrong_kind_of_server_is_named(tmp_path):
    with Sentinels(tmp_path) as setup:
        primary, replica = setup.servers
        assert "redis+sentinel://" in await refusal(f"redis://127.0.0.1:{setup.sentinel.port}")
        assert "is a replica" in await refusal(replica.url)
        assert "'other'" in await refusal(setup.url.replace("main", "other"))
        assert "not in a Cluster" in await refusal(f"{primary.url},127.0.0.1:{replica.port}")
        assert "fewer than the 2" in await refusal(setup.url, redis_replicas=2)
        assert await works(setup.url.replace("://", f"://127.0.0.1:{free_port()},") + "/3")


async def test_a_newer_format_and_an_absent_server_are_refused(redis):
    tell(redis, "SET", "canvasbus:format", 99)
    assert "format 99" in await refusal(redis.url)
    redis.kill()
    assert f"127.0.0.1:{redis.port}" in await refusal(redis.url)


@pytest.mark.parametrize(
    "url",
    [
        "localhost:6379",
        "http://:hunter22@localhost",
        "redis://:hunter/22@localhost",
        "redis://:22/hunter@localhost",
        "redis://:hunter#22@localhost",
        "redis://:hunter22@localhost:port",
        "redis://:hunter22@localhost/first",
        "redis://:hunter22@localhost?decode_responses=1",
        "redis://:hunter22@localhost?ssl_ca_certs=ca.pem",
        "redis+sentinel://:hunter22@localhost",
    ],
)
def test_a_malformed_url_is_refused_without_being_repeated(url):
    with pytest.raises(InvalidError, match="Redis URL") as raised:
        parse_address(url)
    assert "hunter" not in str(raised.value)
