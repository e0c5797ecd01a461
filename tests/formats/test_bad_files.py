import json
import os
import random

import pytest

from canvasbus import CanvasbusError, InvalidError, box
from canvasbus_server.formats import read_board
from canvasbus_server.formats.images import media_type
from tests.formats.boards import PNG, Workbench, canvas, drawing, encoded
from tests.support.clients import create

FORMATS = ("json", "excalidraw", "jsoncanvas")
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 300))
ODD_VALUES = [
    *(None, True, False, 0, -1, 0.5, 1e-300, 9e14, -9e14, 1e300, 2**70, float("nan")),
    *("", "7", "a", "oval", "text", "arrow", "frame", "group", "left", "\ud800", "x" * 300, "data:image/png;base64,="),
    *([], [[]], [1], [0, 0], [[0, 0]], [["a", 1]], [{}], [None], {}, {"id": []}, {"text": {}}, {"__proto__": 1}),
]


def own_file():
    return Workbench(drawing(), canvas()).export("json")


SAMPLES = pytest.mark.parametrize("sample", [drawing, canvas, own_file])


def with_numbers_as_text(value, key=None):
    if isinstance(value, dict):
        return {
            k: item if k in ("own", "files", "source") else with_numbers_as_text(item, k) for k, item in value.items()
        }
    if isinstance(value, list):
        return [with_numbers_as_text(item, key) for item in value]
    return str(value) if type(value) in (int, float) else value


def test_our_own_file_comes_back_whole():
    again = Workbench(own_file())
    assert again.export("json") == own_file()
    assert again.export("excalidraw")["files"] == drawing()["files"]


@SAMPLES
def test_a_file_as_other_programs_save_it_gives_the_same_board(sample):
    text, clean = json.dumps(sample(), indent=1, ensure_ascii=False), read_board(encoded(sample()))
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"):
        assert read_board(text.replace("\n", "\r\n").encode(encoding)) == clean
    assert read_board(encoded(with_numbers_as_text(sample())))[1].nodes == clean[1].nodes
    assert read_board(encoded(json.loads(text, parse_int=float))) == clean


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (b"version https://git-lfs.example/spec/v1\noid sha256:00\n", "Git LFS pointer"),
        (PNG, "PNG"),
        (b"<svg/>", "SVG"),
        (b"a,b\n1,2\n", "not JSON"),
        (b"[]", "not an object"),
        (b'{"name": "package"}', "neither"),
        (b'{"type": "excalidrawlib"}', "library"),
        (b'{"nodes": [1,]}', "line 1, column 1"),
        (b'{"nodes": [], "x": "caf\xe9 "}', "UTF-8"),
        (b"[" * 100_000, "nested"),
        (b'{"nodes": [{"id": "a", "x": "1,5", "y": 0}]}', r"nodes\[0\].x: must be a number"),
        (b'{"elements": [{"type": "line", "points": [[0, NaN]]}]}', r"elements\[0\].points\[0\]\[1\]"),
        (b'{"type": "canvasbus", "version": 2}', "newer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(InvalidError, match=cause):
        read_board(data)


def test_a_file_cut_anywhere_is_said_to_be_cut_short():
    data = encoded(canvas() | {"flags": [True, None, -1.5e-7, "\0"]})
    for length in range(1, len(data)):
        with pytest.raises(InvalidError, match="cut short"):
            read_board(data[:length])


def slots(value):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from slots(value[key])


def spoil(content, chance):
    for holder, key in chance.sample(list(slots(content)), chance.randint(1, 3)):
        if isinstance(holder, dict) and chance.random() < 0.2:
            holder.pop(key)
        else:
            holder[key] = chance.choice(ODD_VALUES)
    return json.dumps(content).encode()


@SAMPLES
def test_a_spoiled_file_is_refused_by_name_or_else_exports_to_every_format(sample):
    """Our own format can carry any payload, so this also covers what clients may write into `source`."""
    chance, clean, accepted = random.Random(4), encoded(sample()), 0
    for _ in range(ROUNDS):
        try:
            bench = Workbench(spoil(json.loads(clean), chance), clean)
        except CanvasbusError:
            continue
        accepted += 1
        for file_format in FORMATS:
            bench.export(file_format)
    assert ROUNDS / 10 < accepted < ROUNDS


def test_the_largest_values_that_a_client_can_commit_still_export():
    far, bench = 10**15, Workbench({"type": "canvasbus", "fileFields": {name: {"nodes": 0} for name in FORMATS}})
    wide = {"bounds": box(0, 0, 10**12, 10**12), "rotation": 1e300, "zIndex": 1e308}
    style = {"label": "x", "fontSize": far, "opacity": far, "points": [[-far, -far], [1e-8, 1e-8]]}
    ends = {"from": "card", "fromAnchor": [far, -far]}
    bench.edit(*(create(kind, kind=kind, **wide, payload=style | ends) for kind in ("card", "line", "connector")))
    assert len(bench.export("json")["nodes"]) == len(bench.export("jsoncanvas")["nodes"]) == 3
    assert len(bench.export("excalidraw")["elements"]) == 6


def test_an_entry_that_holds_no_image_comes_back_and_is_stored_once():
    elements = [{"id": str(n), "type": "image", "fileId": "f"} for n in range(50)]
    files = {"f": {"dataURL": "https://example.com/" + "x" * 10_000}}
    bench = Workbench({"elements": elements, "files": files})
    assert bench.export("excalidraw")["files"] == files and len(encoded(bench.nodes)) < 50_000


def test_only_images_count_as_images():
    svg = b'<?xml version="1.0"?>\n<!-- made -->\n<!DOCTYPE svg PUBLIC "x" "y">\n<svg xmlns="x"/>'
    assert [media_type(data) for data in (PNG, svg)] == ["image/png", "image/svg+xml"]
    assert not any(map(media_type, (b"", b"<html><svg></svg>", b"BMW", b"<!--" * 9_000, b"<?" * 9_000)))
