import random

import orjson
import pytest

from canvasbus import InvalidError, Policy, box
from canvasbus.agent import SpatialIndex, build_agent_context, compact_node_for_remote_agent
from canvasbus.core.nodes import stamp
from tests.support.clients import create


def board(*commands):
    return {command["node"]["id"]: stamp(command["node"], "ana") for command in commands}


ROW = board(*(create(f"n{i}", i * 20) for i in range(150)))


def ids(context):
    return [node["id"] for node in context.nodes]


def test_selected_then_visible_then_recent_then_the_rest_without_repeats_or_unknown_ids():
    context = build_agent_context(
        ROW,
        7,
        selected_ids=["n9", "gone", "n8", "n9"],
        visible_ids=["n8", "n7"],
        region=box(601, 1, 2, 2),
        recent_ids=["n7", "n1"],
        maximum_nodes=7,
    )
    assert ids(context) == ["n9", "n8", "n7", "n30", "n1", "n0", "n2"]
    assert context.selected_ids == ("n9", "n8")
    assert context.to_wire() == {
        "revision": 7,
        "nodes": context.nodes,
        "totalNodeCount": 150,
        "truncated": True,
        "scope": context.scope,
    }


@pytest.mark.parametrize(("count", "truncated"), [(100, False), (101, True)])
def test_a_hundred_nodes_are_shown_by_default(count, truncated):
    context = build_agent_context(dict(list(ROW.items())[:count]), 1)
    assert (len(context.nodes), context.truncated) == (100, truncated)


def test_the_byte_budget_is_exact():
    size = len(orjson.dumps(build_agent_context(ROW, 1, maximum_nodes=3).nodes))
    assert ids(build_agent_context(ROW, 1, maximum_bytes=size)) == ["n0", "n1", "n2"]
    assert ids(build_agent_context(ROW, 1, maximum_bytes=size - 1)) == ["n0", "n1"]


def test_a_node_too_large_to_show_hides_no_others():
    context = build_agent_context(board(create("essay", payload={"label": "x" * 70_000}), create("b")), 1)
    assert (ids(context), context.truncated) == (["b"], True)


def test_the_area_of_a_selection_is_the_box_around_it():
    context = build_agent_context(ROW, 1, selected_ids=["n5", "n3"], area_only=True)
    assert (ids(context), context.truncated) == (["n5", "n3", "n4"], False)
    assert context.scope == {"nodes": ["n5", "n3", "n4"], "regions": [box(60, 0, 50, 10)]}


def test_a_crowded_region_shows_its_centre():
    context = build_agent_context(ROW, 1, region=box(5, 0, 2000, 10), area_only=True, maximum_nodes=3)
    assert (ids(context), context.truncated) == (["n50", "n49", "n51"], True)


def test_rotation_brings_a_node_into_view():
    pole = {"type": "create", "node": {"id": "pole", "kind": "card", "bounds": box(0, -100, 2, 200), "rotation": 1.57}}
    assert ids(build_agent_context(board(pole), 1, region=box(80, -5, 10, 10), area_only=True)) == ["pole"]


@pytest.mark.parametrize(
    "options", [{"region": box(0, 0, -1, 1)}, {"region": box(0, 0, float("nan"), 1)}, {"maximum_nodes": 0}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InvalidError, match=r"region|maximumNodes"):
        build_agent_context(ROW, 1, **options)


def test_only_what_the_policy_lets_out_leaves():
    usual = {"fill": "red", "label": "Hi", "labelColor": "blue", "stroke": "black", "strokeWidth": 2}
    node = board(create("a", payload={**usual, "link": "https://example.com", "owner": "ana"}))["a"]
    geometry = {"id": "a", "kind": "card", "bounds": box(0, 0, 10, 10), "rotation": 0, "zIndex": 0}
    assert compact_node_for_remote_agent(node) == {**geometry, "payload": usual}
    assert compact_node_for_remote_agent(node, Policy(payload_keys=["owner"]))["payload"] == {"owner": "ana"}
    counting = Policy(compact_payload=lambda node: {"keys": len(node["payload"])})
    assert compact_node_for_remote_agent(node, counting)["payload"] == {"keys": 7}


def test_changing_a_context_does_not_change_the_document():
    nodes = board(create("a", payload={"label": ["x"]}))
    shown = build_agent_context(nodes, 1).nodes[0]
    shown["bounds"]["minX"] = 5
    shown["payload"]["label"].clear()
    assert nodes == board(create("a", payload={"label": ["x"]}))


@pytest.mark.parametrize("seed", range(4))
async def test_the_index_agrees_with_a_scan_as_the_board_changes(seed):
    rng, nodes = random.Random(seed), {}
    index = SpatialIndex(nodes)

    def somewhere(size):
        return box(rng.randrange(-500, 500), rng.uniform(-500, 500), rng.randrange(size), rng.randrange(size))

    found = 0
    for _ in range(60):
        changed = [f"n{rng.randrange(1500)}" for _ in range(rng.choice((1, 5, 30, 30, 2000)))]
        for node_id in changed:
            node = {"id": node_id, "kind": "card", "bounds": somewhere(40), "rotation": rng.choice((0, 0.7))}
            nodes[node_id] = stamp(node, "ana")
            if rng.random() < 0.2:
                del nodes[node_id]
        index.mark(changed)
        await index.prepare()
        region, limit = somewhere(900), rng.choice((1, 10, 1000))
        hits = index.search(region, limit)
        assert hits == SpatialIndex(nodes).search(region, limit)
        found += len(hits)
    assert found > 500
