import json
import random

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from canvasbus import CanvasbusError, CommandBus, InvalidError
from canvasbus.core.log import Batch
from canvasbus.core.wire import JSON, MSGPACK, Malformed
from tests.support.clients import create, delete, move, paint, submit

coordinates = st.floats(-1e12, 1e12) | st.integers(-1000, 1000).map(float)
SAMPLES = [
    submit(
        "a1", create("a", payload={"label": "é", "points": [[1, 2.5]]}), move("a", 3), paint("a", n=None), delete("a")
    ),
    submit("a2", create("b"), expectedRevision=0, label="x", scope={"nodes": ["b"]}),
    {"type": "hello", "token": "t", "position": {"history": "h", "revision": 1, "hash": 2}},
    {"type": "presence", "state": {"cursor": [1, 2]}},
    {"type": "undo", "actionId": "u", "partial": True},
    {"type": "propose", "id": "p", "submission": submit("a3", create("c"))},
]
ODD_VALUES = [None, True, -1, 2**63, 1e308, float("nan"), "", "x" * 300, [], {}, [[]], {"type": []}, {"__proto__": 1}]


@given(st.lists(st.tuples(coordinates, coordinates, coordinates, coordinates), min_size=1, max_size=3))
def test_both_encodings_carry_a_move_exactly(boxes):
    commits = [
        {
            "type": "commit",
            "revision": revision,
            "time": 1,
            "author": "ana",
            "actionId": "a",
            "commands": [
                {
                    "type": "update",
                    "id": "n",
                    "patch": {"bounds": dict(zip(("minX", "minY", "maxX", "maxY"), corners, strict=True))},
                }
            ],
        }
        for revision, corners in enumerate(boxes)
    ]
    batch = Batch.seal([(commit, [None], 0) for commit in commits], 0, 0)
    for codec in (JSON, MSGPACK):
        frame = codec.concatenate([codec.encode_batch(batch), codec.encode([{"type": "pong"}])])
        assert codec.decode(frame) == [*commits[:-1], {**commits[-1], "hash": batch.hash}, {"type": "pong"}]


@pytest.mark.parametrize("codec", [JSON, MSGPACK], ids=["json", "msgpack"])
def test_one_bad_message_does_not_spoil_its_frame(codec):
    good, bad, also_good = codec.parse(codec.encode([SAMPLES[0], submit("x", {"type": "erase"}), SAMPLES[3]]))
    assert (good, also_good) == (SAMPLES[0], SAMPLES[3])
    assert (bad.action_id, bad.error.path) == ("x", "commands[0].type")
    assert codec.parse(codec.encode(SAMPLES[3])) == [SAMPLES[3]]


def mutated(rng, value):
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        copy, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy[key] = mutated(rng, value[key])
        if rng.random() < 0.05:
            del copy[key]
        return copy
    return rng.choice(ODD_VALUES)


@pytest.mark.parametrize(
    ("codec", "dump"), [(JSON, lambda v: json.dumps(v).encode()), (MSGPACK, msgpack.packb)], ids=["json", "msgpack"]
)
def test_fuzzed_frames_give_only_messages_or_typed_errors_and_all_can_be_encoded(codec, dump):
    rng, bus, accepted, refused = random.Random(1), CommandBus(), 0, 0
    for _ in range(20_000):
        frame = bytearray(dump([mutated(rng, rng.choice(SAMPLES)) if rng.random() < 0.5 else rng.choice(SAMPLES)]))
        for _ in range(rng.choice((0, 1, 1, 4))):
            at = rng.randrange(len(frame) + 1)
            frame[at : at + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
        for message in codec.parse(bytes(frame)):
            answer = message
            if isinstance(message, Malformed):
                refused += 1
                assert isinstance(message.error, InvalidError)
                answer = [message.action_id, message.ref, message.error.to_wire()]
            elif "actionId" in message:
                accepted += 1
                try:
                    bus.submit(message)
                except CanvasbusError as error:
                    answer = error.to_wire()
            assert json.loads(JSON.encode(answer)) == msgpack.unpackb(MSGPACK.encode(answer))
    assert accepted > 1000 and refused > 5000
