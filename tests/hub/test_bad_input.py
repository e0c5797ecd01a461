"""Bad input gets a typed error that names its cause. The document is unchanged and the next edit works."""

import json

import msgpack
import pytest

from canvasbus import PolicyError, TooLargeError
from canvasbus.core.wire import JSON, MSGPACK
from tests.support.clients import create, dial, http, join, move, paint, raw, submit, token


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def as_json(value):
    return json.dumps(value).encode()


def as_msgpack(value):
    return msgpack.packb(value, unicode_errors="surrogatepass")


def bounds(**corners):
    return {"type": "update", "id": "a", "patch": {"bounds": {"minX": 0, "minY": 0, "maxX": 1, "maxY": 1, **corners}}}


PAYLOAD = "commands[0].patch.payload"
IN_BOTH = [
    (paint("a", v=float("nan")), f"{PAYLOAD}.v"),
    (paint("a", v=[1, {"w": float("inf")}]), f"{PAYLOAD}.v[1].w"),
    (paint("a", v=2**53), f"{PAYLOAD}.v"),
    (paint("a", v="\ud800"), f"{PAYLOAD}.v"),
    (paint("a", **{"\ud800": 1}), PAYLOAD),
    (paint("a", v={"__proto__": 1}), f"{PAYLOAD}.v.__proto__"),
    (paint("a", v=nested(40)), f"{PAYLOAD}.v[0][0]"),
    (bounds(minX=float("nan")), "commands[0].patch.bounds.minX"),
    (bounds(minX=True), "commands[0].patch.bounds.minX"),
    (bounds(minX="0"), "commands[0].patch.bounds.minX"),
    (bounds(minX=2), "commands[0].patch.bounds"),
    (bounds(colour=1), "commands[0].patch.bounds.colour"),
    ({"type": "update", "id": "a", "patch": {"createdBy": "ben"}}, "commands[0].patch.createdBy"),
    ({"type": "erase", "id": "a"}, "commands[0].type"),
    (create("\udc00"), "commands[0].node.id"),
    (create("a"), "commands[0].node.id"),
    (move("missing", 1), "commands[0].id"),
]
IN_JSON = [*IN_BOTH, (paint("a", v=2**70), f"{PAYLOAD}.v"), (bounds(maxX=10**400), "commands[0].patch.bounds.maxX")]
IN_MSGPACK = [
    *IN_BOTH,
    (paint("a", v=b"bytes"), f"{PAYLOAD}.v"),
    (paint("a", v={b"key": 1}), f"{PAYLOAD}.v"),
    (paint("a", v=msgpack.ExtType(1, b"")), f"{PAYLOAD}.v"),
    (paint("a", v=msgpack.Timestamp(1)), f"{PAYLOAD}.v"),
]


@pytest.mark.parametrize(
    ("codec", "dump", "cases"), [(JSON, as_json, IN_JSON), (MSGPACK, as_msgpack, IN_MSGPACK)], ids=["json", "msgpack"]
)
async def test_a_bad_edit_is_rejected_by_name_before_the_log(server, codec, dump, cases):
    async with raw(server.url, codec=codec) as client:
        await client.ask(submit("start", create("a")))
        for command, path in cases:
            await client.socket.send(dump([submit("bad", command)]), text=not codec.is_binary)
            answer = await client.receive()
            assert (answer["type"], answer["actionId"], answer["error"]["code"]) == ("rejected", "bad", "invalid"), path
            assert answer["error"]["path"].startswith(path)
        assert (await client.ask(submit("good", move("a", 1))))["revision"] == 2


async def test_a_bad_edit_over_http_is_rejected_the_same_way(server):
    async with join(server.url) as doc, http(server.url) as api:
        await doc.submit([create("a")])
        for command, path in IN_JSON:
            reply = await api.post("/api/docs/board/commits", content=as_json(submit("bad", command)))
            assert (reply.status_code, reply.json()["code"]) == (422, "invalid")
            assert reply.json()["path"].startswith(path)
        for body in (b"{", b"[" * 100_000, b"\xff\xfe\xfd", b"7", b""):
            assert (await api.post("/api/docs/board/commits", content=body)).status_code == 422
        assert (await doc.submit([move("a", 1)])).revision == 2


@pytest.mark.parametrize("direct", [True, False], ids=["direct", "stock-asgi"])
@pytest.mark.parametrize(
    ("codec", "frames"),
    [
        (JSON, [b"", b"{", b"7", b"[null]", b"[" * 100_000, b'{"type": "shout"}', b'{"type": ["x"]}', b"{}"]),
        (
            MSGPACK,
            [b"", b"\xc1", b"\x07\x07", b"\x91" * 5000, b"\xdd\xff\xff\xff\xff", b"\x81\x01\x01", b"\x81\x90\x01"],
        ),
    ],
    ids=["json", "msgpack"],
)
async def test_a_malformed_frame_is_refused_and_the_socket_goes_on(start_hub, direct, codec, frames):
    async with raw((await start_hub(direct=direct)).url, codec=codec) as client:
        for frame in frames:
            await client.socket.send(frame, text=not codec.is_binary)
            assert (await client.receive("rejected"))["error"]["code"] == "invalid"
        whole = codec.encode(submit("fragmented", create("a")))
        await client.socket.send([whole[:9], whole[9:]], text=not codec.is_binary)
        assert (await client.receive())["revision"] == 1


@pytest.mark.parametrize("direct", [True, False], ids=["direct", "stock-asgi"])
async def test_an_oversize_edit_is_refused_by_name_and_the_next_succeeds(backend, start_hub, direct):
    server = await start_hub(direct=direct, max_frame_bytes=20_000, max_body_bytes=20_000, **backend)
    large = create("a", payload={"label": "x" * 25_000})
    async with raw(server.url) as client, join(server.url, "ben") as ben, http(server.url) as api:
        await client.send(submit("large", large))
        error = (await client.receive("rejected"))["error"]
        assert (error["code"], error["limit"]) == ("too_large", 20_000)
        with pytest.raises(TooLargeError, match="limit of 20000"):
            await ben.submit([large])
        reply = await api.post("/api/docs/board/commits", json=submit("large", large))
        assert (reply.status_code, reply.json()["limit"]) == (413, 20_000)
        assert (await client.ask(submit("small", create("a"))))["revision"] == 1
        await client.send(submit("huge", large, large))
        assert await client.close_code() == 1009


async def test_default_limits_allow_thousands_of_commands_and_name_the_gate_beyond(server):
    async with join(server.url) as doc:
        await doc.submit([create(f"n{n}", payload={"label": "x" * 200}) for n in range(10_000)])
        with pytest.raises(PolicyError, match="20001 commands are over the limit of 20000"):
            await doc.submit([move("n0", 1)] * 20_001)
        with pytest.raises(PolicyError, match="over the limit of 1048576"):
            await doc.update("n0", payload={"label": "x" * 2**20})
        assert (await doc.update("n0", payload={"label": "y"})).revision == 2


async def test_messages_sent_straight_behind_hello_are_kept_in_order(server):
    async with dial(server.url) as client:
        await client.send({"type": "hello", "token": token(), "create": True}, submit("1", create("a")))
        for n in range(2, 6):
            await client.send(submit(str(n), move("a", n)))
        assert [(await client.receive("commit"))["actionId"] for _ in range(5)] == list("12345")
