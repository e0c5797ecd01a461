import math

import pytest

from canvasbus import box
from canvasbus_server.formats.images import asset_id
from tests.formats.boards import PNG, PNG_URL, Workbench, by_id, canvas, changes, drawing, element
from tests.support.clients import create, delete, paint


def exported(bench):
    return bench.export("excalidraw")["elements"]


def ends(arrow):
    return [(arrow["x"] + x, arrow["y"] + y) for x, y in (arrow["points"][0], arrow["points"][-1])]


def test_a_file_comes_back_out_exactly():
    assert Workbench(drawing()).export("excalidraw") == drawing()


def test_an_agent_can_read_what_was_imported():
    nodes = Workbench(drawing()).nodes
    labels = {key: node["payload"]["label"] for key, node in nodes.items() if "label" in node["payload"]}
    assert labels == {"-box": "Café plan 😀", "arrow": "yes", "title": "Title", "frame": "Sprint", "made": "Inline"}
    assert (nodes["-box"]["payload"]["fill"], nodes["-box"]["payload"]["stroke"]) == ("#ffec99", "#1971c2")
    assert (nodes["arrow"]["payload"]["from"], nodes["arrow"]["payload"]["to"]) == ("-box", "oval")
    assert nodes["arrow"]["bounds"] == box(205, 20, 190, 30)
    assert nodes["loose"]["bounds"] == box(-45, 300, 50, 0) and "to" not in nodes["loose"]["payload"]
    assert nodes["photo"]["payload"]["asset"] == asset_id(PNG) and "base64" not in str(nodes["photo"])


def test_deleted_elements_stay_out_and_repeated_ids_are_all_kept():
    elements = [element("a", "diamond", x, 0, 5, 5) for x in (0, 10)] + [{"id": "z", "isDeleted": True}]
    assert [(e["id"], e["x"]) for e in exported(Workbench({"elements": elements}))] == [("a", 0), ("a-2", 10)]


def test_an_emoji_that_wrapping_cut_in_two_is_read_whole():
    cut = rb'{"elements": [{"id": "a", "type": "text", "text": "\ud83d\n\ude00", "originalText": "\ud83d\ude00"}]}'
    assert Workbench(cut).nodes["a"]["payload"]["label"] == "😀"


@pytest.mark.parametrize("node_id", ["ink", "old", "loose", "title", "photo", "frame", "web"])
def test_a_move_changes_only_the_position(node_id):
    bench = Workbench(drawing())
    bench.shift(node_id, 33.3, -1000.7)
    before, after = by_id(drawing()["elements"])[node_id], by_id(exported(bench))[node_id]
    assert changes(drawing()["elements"], exported(bench)) == {node_id: {"x", "y"}}
    assert (after["x"] - before["x"], after["y"] - before["y"]) == pytest.approx((33.3, -1000.7))


def test_bound_text_and_arrows_follow_a_moved_shape():
    bench = Workbench(drawing())
    bench.shift("-box", -100, 40)
    after = by_id(exported(bench))
    moved = {"-box": {"x", "y"}, "_caption": {"x", "y"}, "arrow": {"x", "y", "width", "height", "points"}}
    assert changes(drawing()["elements"], after.values()) == moved
    assert (after["_caption"]["x"], after["_caption"]["y"]) == pytest.approx((-44.8, 64.85))
    assert ends(after["arrow"]) == [pytest.approx((105, 90), abs=1e-3), pytest.approx((395, 45), abs=1e-3)]


def test_a_relabel_changes_only_the_text_wherever_the_file_had_it():
    bench = Workbench(drawing())
    bench.edit(*(paint(node_id, label="New") for node_id in ("-box", "arrow", "title", "frame", "made")))
    text = {"text", "originalText"}
    expected = {"_caption": text, "on-arrow": text, "title": text, "frame": {"name"}, "made": {"label"}}
    assert changes(drawing()["elements"], exported(bench)) == expected
    assert by_id(exported(bench))["_caption"]["text"] == "New"


def test_a_longer_label_is_wrapped_and_given_room():
    bench = Workbench(drawing())
    bench.edit(paint("-box", label="word " * 12))
    caption = by_id(exported(bench))["_caption"]
    assert caption["text"].split() == ["word"] * 12 and caption["height"] > 50 and caption["width"] < 200


def test_a_recolour_a_resize_and_a_turn_change_their_own_fields():
    bench = Workbench(drawing())
    turn = {"type": "update", "id": "photo", "patch": {"rotation": 1, "bounds": box(500, 200, 10, 20)}}
    bench.edit(paint("oval", fill="#00ff00"), paint("title", fontFamily="mono"), turn)
    expected = {"oval": {"backgroundColor"}, "title": {"fontFamily"}, "photo": {"angle", "width", "height"}}
    assert changes(drawing()["elements"], exported(bench)) == expected


def test_bindings_follow_deletion_and_reattachment():
    bench = Workbench(drawing())
    bench.edit(delete("oval"), paint("arrow", **{"from": "photo"}))
    after = by_id(exported(bench))
    assert after["arrow"]["endBinding"] is None and after["arrow"]["startBinding"]["elementId"] == "photo"
    assert [entry["id"] for entry in after["-box"]["boundElements"]] == ["_caption", "gone"]
    assert after["photo"]["boundElements"] == [{"id": "arrow", "type": "arrow"}]


def test_a_second_import_shares_no_id_group_or_link_with_the_first():
    bench = Workbench(drawing())
    renamed = bench.add(drawing())
    count = len(drawing()["elements"])
    first, second = exported(bench)[:count], by_id(exported(bench)[count:])
    assert first == drawing()["elements"] and len(second) == count and not second.keys() & by_id(first).keys()
    assert second[renamed["arrow"]]["startBinding"] == {"elementId": renamed["-box"], "focus": 0.2, "gap": 5}
    assert second["_caption-2"]["containerId"] == renamed["-box"]
    assert second[renamed["oval"]]["groupIds"] == ["inner-2", "outer-2"]
    assert second[renamed["oval"]]["customData"] == {"id": "oval"}
    assert second[renamed["title"]]["frameId"] == renamed["frame"]


def test_two_files_may_use_one_file_id_for_different_images():
    other = drawing()
    other["files"]["file-1"]["dataURL"] = other_url = PNG_URL[:-8] + "AAAAAA=="
    content = Workbench(drawing(), other).export("excalidraw")
    shown = [content["files"][e["fileId"]]["dataURL"] for e in content["elements"] if e["type"] == "image"]
    assert shown == [PNG_URL, other_url]


def test_a_copy_of_an_imported_node_gets_a_label_of_its_own():
    bench = Workbench(drawing())
    bench.edit({"type": "create", "node": {**bench.nodes["-box"], "id": "copy"}})
    after = by_id(exported(bench))
    assert len(after) == len(exported(bench)) and after["_caption-2"]["containerId"] == "copy"
    assert {entry["id"] for entry in after["copy"]["boundElements"]} == {"_caption-2", "gone"}


def test_nodes_that_no_file_held_become_bound_elements():
    bench = Workbench()
    bench.edit(
        create("a", kind="note", bounds=box(0, 0, 200, 100), payload={"label": "Plan"}),
        create("b", kind="ellipse", bounds=box(400, 300, 100, 100), payload={"fill": "#eeeeee"}),
        create("ab", kind="connector", payload={"from": "a", "fromSide": "bottom", "to": "b", "label": "then"}),
    )
    after = by_id(exported(bench))
    assert after["a"]["boundElements"] == [{"id": "a-label", "type": "text"}, {"id": "ab", "type": "arrow"}]
    assert (after["a-label"]["text"], after["ab-label"]["containerId"]) == ("Plan", "ab")
    start, end = ends(after["ab"])
    assert start == (100, 100) and math.dist(end, (450, 350)) == pytest.approx(50)
    assert Workbench(bench.export("excalidraw")).nodes["a"]["payload"]["label"] == "Plan"


def test_a_canvas_keeps_its_text_and_links_as_a_drawing():
    original = Workbench(canvas()).nodes
    again = Workbench(Workbench(canvas()).export("excalidraw")).nodes
    for key in ("a", "b", "c", "group", "ab"):
        for name in ("label", "from", "to", "link"):
            assert again[key]["payload"].get(name) == original[key]["payload"].get(name)
        assert again[key]["bounds"] == original[key]["bounds"]
