"""Identity and rights come from the server, and strangers cannot use it up."""

import stat
import time

import jwt
import pytest
from websockets.exceptions import InvalidStatus

import canvasbus
from canvasbus_server import Settings, issue_token
from tests.support.clients import create, dial, http, join, move, raw, submit, token, until
from tests.support.processes import SECRET

CLAIMS = {"sub": "ana", "role": "editor", "docs": ["*"], "exp": time.time() + 86_400}


def without(claim):
    return jwt.encode({key: value for key, value in CLAIMS.items() if key != claim}, SECRET)


async def test_a_bad_token_is_refused_on_both_paths_and_never_echoed(server):
    bad_tokens = [
        "garbage",
        jwt.encode(CLAIMS, "another-secret-0123456789abcdef01234"),
        jwt.encode(CLAIMS, None, "none"),
        jwt.encode({**CLAIMS, "role": "owner"}, SECRET),
        jwt.encode({**CLAIMS, "docs": "*"}, SECRET),
        jwt.encode({**CLAIMS, "sub": "\ud800"}, SECRET),
        token(seconds=-1),
        *map(without, CLAIMS),
    ]
    async with http(server.url) as api:
        await api.put("/api/docs/board")
        for bad in bad_tokens:
            reply = await api.get("/api/docs/board", headers={"authorization": f"Bearer {bad}"})
            assert (reply.status_code, bad in reply.text) == (401, False)
            with pytest.raises(canvasbus.UnauthenticatedError):
                async with join(server.url, token=bad):
                    pass
        del api.headers["authorization"]
        assert (await api.get("/api/docs/board", params={"token": token()})).status_code == 401


async def test_a_token_reaches_only_its_documents_and_its_role(server):
    async with http(server.url, role="editor", docs=["team-*"]) as api:
        assert (await api.put("/api/docs/team-a")).status_code == 201
        assert (await api.put("/api/docs/other")).status_code == 403
        assert (await api.get("/api/docs/team-b")).status_code == 404
        assert (await api.put("/api/docs/team-{a}")).status_code == 422
        assert (await api.delete("/api/docs/team-a")).status_code == 403
    with pytest.raises(canvasbus.ForbiddenError):
        async with join(server.url, doc="team-a", token=token(docs=["team-b"])):
            pass
    async with join(server.url, "vic", "viewer", doc="team-a") as viewer:
        with pytest.raises(canvasbus.ForbiddenError):
            await viewer.submit([create("a")])
        assert dict(viewer.nodes) == {}


async def test_a_client_cannot_claim_an_author_or_a_revision(server):
    async with raw(server.url) as client:
        for claim in ({"author": "ben"}, {"revision": 9}, {"requestedBy": "ben"}, {"agent": False}):
            assert (await client.ask(submit("1", create("a"), **claim)))["error"]["path"] == next(iter(claim))
        commit = await client.ask(submit("1", create("a", createdBy="ben")))
        assert (commit["author"], commit["commands"][0]["node"]["createdBy"]) == ("ana", "ana")


async def test_rights_are_those_at_commit_time(server):
    async with raw(server.url) as client:
        await client.ask(submit("1", create("a")))
        await client.send({"type": "refresh", "token": token("ben")})
        assert (await client.receive("error"))["error"]["code"] == "unauthenticated"
        await client.send({"type": "refresh", "token": token("ana", "viewer")})
        assert (await client.receive("refreshed"))["role"] == "viewer"
        assert (await client.ask(submit("2", move("a", 1))))["error"]["code"] == "forbidden"


async def test_only_trusted_pages_may_call(start_hub):
    server = await start_hub(allowed_origins="https://app.example")
    for origin in (server.url, "https://app.example"):
        async with raw(server.url, origin=origin) as client:
            assert client.welcome["revision"] == 0
    async with http(server.url) as api:
        for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
            with pytest.raises(InvalidStatus, match="403"):
                async with dial(server.url, origin=origin):
                    pass
            assert (await api.put("/api/docs/x", headers={"origin": origin})).status_code == 403


@pytest.mark.parametrize("direct", [True, False], ids=["direct", "stock-asgi"])
async def test_silent_sockets_are_few_and_short_lived(start_hub, direct):
    server = await start_hub(direct=direct, max_joining_per_address=2, hello_timeout=2)
    async with dial(server.url) as first, dial(server.url) as second, dial(server.url) as third:
        assert (await third.receive())["error"]["code"] == "rate_limited"
        await second.send(submit("1", create("a")))
        assert [await client.close_code() for client in (third, second, first)] == [1013, 4401, 1013]
    async with raw(server.url):
        await until(lambda: len(server.hub.sessions) == 1)


async def test_a_flood_is_refused_with_a_time_to_retry_and_the_sdk_paces_itself(start_hub):
    server = await start_hub(messages_per_second=20, requests_per_second=1)
    async with raw(server.url) as client:
        await client.send(*(submit(f"a{n}", create(f"n{n}")) for n in range(200)))
        error = (await client.receive("rejected"))["error"]
        assert error["code"] == "rate_limited" and error["retryAfter"] > 0
    async with join(server.url, doc="paced") as doc:
        verdicts = [doc.submit([create(f"n{n}")]) for n in range(90)]
        assert [(await verdict).revision for verdict in verdicts] == list(range(1, 91))
    async with http(server.url) as api:
        replies = [await api.get("/api/docs/board") for _ in range(30)]
        assert {reply.headers.get("retry-after") for reply in replies if reply.status_code == 429} == {"1"}


def test_the_secret_is_made_once_and_kept_private(tmp_path):
    settings = Settings(data=tmp_path / "data", secret=None)
    tokens = [issue_token(settings, "ana", docs="board") for _ in range(2)]
    secret = settings.data / "secret"
    assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    assert [jwt.decode(one, secret.read_text(), ["HS256"])["docs"] for one in tokens] == [["board"]] * 2
