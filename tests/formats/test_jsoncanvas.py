from canvasbus import box
from canvasbus_server.formats.images import asset_id
from tests.formats.boards import PNG, Workbench, by_id, canvas, changes, drawing
from tests.support.clients import create, delete, paint


def test_a_file_comes_back_out_exactly():
    assert Workbench(canvas()).export("jsoncanvas") == canvas()
    assert Workbench({}).export("jsoncanvas") == {"nodes": [], "edges": []}


def test_an_agent_can_read_what_was_imported():
    nodes = Workbench(canvas()).nodes
    assert [nodes[key]["payload"]["label"] for key in ("group", "a", "b")] == [
        "Ideas",
        "# Café <b>😀</b>",
        "notes/b.md",
    ]
    assert nodes["a"]["payload"]["stroke"] == "#e03131" and nodes["a"]["payload"]["fill"] == "#fbe6e6"
    assert (nodes["ab"]["payload"]["from"], nodes["ab"]["payload"]["to"]) == ("a", "b")
    assert nodes["ab"]["bounds"] == box(200, 50, 200, 0)


def test_edits_change_only_their_own_fields():
    bench = Workbench(canvas())
    bench.shift("a", 10, -20)
    bench.shift("c", 0, 7)
    bench.edit(*(paint(key, label="New") for key in ("a", "b", "group", "ab")), paint("d", fill="#00ff00"))
    after = bench.export("jsoncanvas")
    expected = {"a": {"x", "y", "text"}, "b": {"label"}, "c": {"y"}, "d": {"color"}, "group": {"label"}}
    assert changes(canvas()["nodes"], after["nodes"]) == expected
    assert changes(canvas()["edges"], after["edges"]) == {"ab": {"label"}}
    assert by_id(after["nodes"])["a"] == by_id(canvas()["nodes"])["a"] | {"x": 10, "y": -20, "text": "New"}


def test_an_edge_goes_with_a_deleted_node():
    bench = Workbench(canvas())
    bench.edit(delete("b"))
    assert [edge["id"] for edge in bench.export("jsoncanvas")["edges"]] == ["c", "dangling"]


def test_a_second_import_links_only_its_own_nodes():
    bench = Workbench(canvas())
    renamed = bench.add(canvas())
    edges = bench.export("jsoncanvas")["edges"]
    assert edges[:3] == canvas()["edges"] and len(by_id(edges)) == 6
    assert (edges[3]["fromNode"], edges[3]["toNode"]) == (renamed["a"], renamed["b"])


def test_nodes_that_no_file_held_become_cards_and_edges():
    bench = Workbench()
    bench.edit(
        create("a", 0.4, 0, kind="note", payload={"label": "Plan", "fill": "rgb(253, 230, 138)"}),
        create("b", 0, 300),
        create("ab", kind="connector", payload={"from": "a", "to": "b", "endArrow": "dot"}),
    )
    content = bench.export("jsoncanvas")
    place = {"x": 0, "y": 0, "width": 10, "height": 10}
    assert content["nodes"][0] == {"id": "a", "type": "text", "text": "Plan", **place, "color": "#fde68a"}
    sides = {"fromSide": "bottom", "toSide": "top", "toEnd": "arrow"}
    assert content["edges"] == [{"id": "ab", "fromNode": "a", "toNode": "b", **sides}]


def test_a_drawing_loses_no_node_as_a_canvas():
    bench = Workbench(drawing())
    content = bench.export("jsoncanvas")
    assert by_id(content["nodes"] + content["edges"]).keys() == bench.nodes.keys()
    assert all(type(node[name]) is int for node in content["nodes"] for name in ("x", "y", "width", "height"))
    again = Workbench(content).nodes
    assert again["photo"]["payload"]["asset"] == asset_id(PNG) and again["ink"]["kind"] == "image"
    assert (again["arrow"]["payload"]["label"], again["arrow"]["payload"]["to"]) == ("yes", "oval")
