import asyncio
import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.responses import JSONResponse
from starlette.routing import Route

from canvasbus import CanvasbusError, ForbiddenError, HttpClient, Principal, UnauthenticatedError
from tests.support.api import client, fill
from tests.support.clients import create, delete, join, move, paint, raw, token, until


async def test_viewers_owners_and_protected_nodes(server):
    own_only = token("ben", own_nodes_only=True)
    async with (
        join(server.url) as ana,
        join(server.url, token=own_only) as ben,
        join(server.url, "vi", "viewer") as viewer,
        join(server.url, "bot", "agent") as bot,
    ):
        await ana.submit([create("a", protected=True), create("open")])
        await ben.submit([create("b")])
        await ben.submit([move("b", 5)])
        plan = await bot.submit([move("open", 7)], expected_revision=3)
        refused = [
            viewer.submit([move("b", 1)]),
            viewer.undo(plan),
            ben.submit([move("b", 1), paint("a", fill="red")]),
            ben.submit([delete("a"), create("a")]),
            ben.undo(plan),
            bot.submit([move("a", 1)], expected_revision=4),
            bot.submit([delete("a")], expected_revision=4),
        ]
        results = await asyncio.gather(*refused, return_exceptions=True)
        assert [type(result) for result in results] == [ForbiddenError] * len(refused)
        assert (await ana.submit([move("a", 1)])).revision == 5


async def test_the_hook_sees_every_way_of_changing_a_node(backend, start_hub):
    seen = []

    async def authorize(principal, doc, changes):
        seen.append((principal.user, doc, [(c.id, bool(c.before), bool(c.after)) for c in changes]))
        return principal.user != "ben"

    server = await start_hub(**backend, authorize=authorize)
    async with client(server.url) as ana, client(server.url, "ben") as ben:
        await fill(ana, 2)
        await ana.undo("board")
        await ana.restore("board", revision=0)
        with pytest.raises(ForbiddenError):
            await ben.restore("board", revision=1)
        assert await ana.read("board") == {"revision": 4, "nodes": []}
    states = [(False, True), (True, True), (True, True), (True, False), (False, True)]
    assert seen == [(user, "board", [("a", *state)]) for user, state in zip(["ana"] * 4 + ["ben"], states, strict=True)]


@pytest.mark.parametrize("fault", ["raises", "hangs"])
async def test_a_hook_that_raises_or_hangs_fails_only_its_request(backend, start_hub, fault):
    delivered = []

    async def misbehave_for(user):
        if user == "bad" and fault == "raises":
            raise RuntimeError("the host's secret")
        if user == "bad":
            await asyncio.Event().wait()

    async def authenticate(connection, bearer):
        await misbehave_for(bearer)

    async def authorize(principal, doc, changes):
        await misbehave_for(principal.user)
        return True

    async def after_commit(doc, commit):
        await misbehave_for(commit.label)
        delivered.append(commit.revision)

    hooks = {"authenticate": authenticate, "authorize": authorize, "after_commit": after_commit}
    server = await start_hub(**backend, **hooks, hook_timeout=0.3)
    async with join(server.url) as ana, join(server.url, "bad") as bad, HttpClient(server.url, token="bad") as stranger:
        for attempt in (bad.submit([create("x")]), stranger.read("board")):
            with pytest.raises(CanvasbusError, match="hook") as caught:
                await attempt
            assert "secret" not in str(caught.value)
        await ana.submit([create("a")], label="bad")
        await ana.submit([create("b")])
        await bad.wait_for_revision(2)
        await until(lambda: delivered == [2])
        assert set(bad.nodes) == {"a", "b"}


async def test_an_expiring_token_is_replaced_on_the_open_socket(server):
    fetched = []

    def fetch():
        fetched.append(token(seconds=3600 if fetched else 2))
        return fetched[-1]

    async with (
        join(server.url, token=fetch) as doc,
        raw(server.url, hello={"token": token(seconds=2)}, max_queue=None) as fixed,
    ):
        edits = []
        while fixed.socket.close_code is None:
            edits.append(doc.submit([create(f"n{len(edits)}")]))
            await asyncio.sleep(0.05)
        assert await fixed.close_code() == 4001
        edits.append(doc.submit([create("last")]))
        assert [commit.revision for commit in await asyncio.gather(*edits)] == list(range(1, len(edits) + 1))
        assert len(fetched) > 1


async def test_a_revoked_user_is_cut_off_on_every_node_and_after_a_restart(backend, start_hub):
    first = await start_hub(**backend)
    second = await start_hub(**backend) if backend else first
    old = token("ben")
    async with client(first.url) as admin, raw(first.url, "ben") as here, join(second.url, token=old) as there:
        await admin.revoke("ben")
        assert await here.close_code() == 4401
        with pytest.raises(UnauthenticatedError, match="revoked"):
            await there.wait_closed()
    await first.stop()
    again = await start_hub(**backend)
    async with HttpClient(again.url, token=old) as ben, client(again.url, "ben") as let_back_in:
        with pytest.raises(UnauthenticatedError, match="revoked"):
            await ben.read("board")
        assert (await let_back_in.read("board"))["revision"] == 0


async def test_a_hosts_public_keys_sign_users_in(start_hub, tmp_path):
    key, other = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    public = {**jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True), "kid": "one"}
    host = await start_hub(data=tmp_path / "host")
    host.app.router.routes.insert(0, Route("/keys", JSONResponse({"keys": [public]})))
    server = await start_hub(jwks_url=f"{host.url}/keys", jwt_audience="canvas")

    def signed(signer=key, kid="one", **changes):
        claims = {"sub": "ana", "role": "editor", "docs": ["*"], "exp": time.time() + 600, "aud": "canvas", **changes}
        return jwt.encode(claims, signer, "ES256", {"kid": kid})

    async with join(server.url, token=signed()) as doc:
        assert (await doc.submit([create("a")])).author == "ana"
    for bad in (signed(other), signed(kid="two"), signed(aud="mail"), signed(exp=1), signed(role="root")):
        async with HttpClient(server.url, token=bad) as api:
            with pytest.raises(UnauthenticatedError):
                await api.read("board")


async def test_the_audit_log_has_commits_and_refusals_but_no_content(backend, start_hub, tmp_path):
    server = await start_hub(**backend, audit_log=tmp_path / "audit")
    await server.hub.create("board")
    edit = {"actionId": "x", "commands": [create("a", payload={"label": "confidential"})]}
    with pytest.raises(ForbiddenError):
        await server.hub.submit("board", edit, Principal("vi", "viewer", ("*",)))
    await server.hub.submit("board", edit, Principal("ana", "editor", ("*",)))
    async with client(server.url, "root") as admin:
        await admin.revoke("ana")
    text = (tmp_path / "audit").read_text()
    events = [(record["event"], record["user"]) for record in map(json.loads, text.splitlines())]
    assert events == [("create", "local"), ("refusal", "vi"), ("commit", "ana"), ("revoke", "root")]
    assert "confidential" not in text
