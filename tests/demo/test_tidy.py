import random
from itertools import combinations

import pytest

from canvasbus import box
from canvasbus.agent import build_agent_context
from canvasbus.core.nodes import overlaps
from canvasbus_server.demo.grid import contains
from canvasbus_server.demo.tidy import plan_tidy
from tests.agent.support import BOT, bus_with
from tests.support.clients import create


def tidy(bus, *selected):
    """Submits with an agent's gates and rights."""
    context = build_agent_context(bus.nodes, bus.revision, selected_ids=selected, area_only=bool(selected))
    if plan := plan_tidy(context, 32):
        bus.submit({"actionId": f"t{bus.revision}", "expectedRevision": bus.revision, **plan.to_wire()}, BOT)
    return plan


def card(node_id, x, y, width=100, height=60, **fields):
    return create(node_id, bounds=box(x, y, width, height), **fields)


def corners(bus, *ids):
    return [(bus.nodes[key]["bounds"]["minX"], bus.nodes[key]["bounds"]["minY"]) for key in ids]


def test_cards_go_to_the_nearest_grid_in_reading_order():
    bus = bus_with(card("a", 0, 5, rotation=0.1), card("b", 150, 0), card("c", 10, 100), card("d", 130, 90))
    assert tidy(bus).label == "Tidy 4 cards into a grid"
    assert corners(bus, *"abcd") == [(0, 0), (124, 0), (0, 84), (124, 84)]
    assert bus.nodes["a"]["rotation"] == 0


def test_text_on_a_shape_moves_with_it_and_the_unselected_stay():
    shapes = card("a", 0, 0, kind="rectangle"), card("b", 300, 20, kind="rectangle")
    bus = bus_with(*shapes, card("caption", 310, 30, 50, 20, kind="text"), card("other", 250, 70))
    tidy(bus, "a", "b")
    assert corners(bus, "b", "caption", "other") == [(124, 0), (134, 10), (250, 70)]


def test_selecting_a_frame_tidies_its_cards():
    bus = bus_with(card("frame", 0, 0, 400, 300, kind="frame"), card("a", 50, 50), card("b", 200, 70))
    tidy(bus, "frame")
    assert corners(bus, "frame", "a", "b") == [(0, 0), (24, 24), (148, 24)]


@pytest.mark.parametrize("seed", range(20))
def test_tidying_ends_with_no_overlap_and_leaves_the_rest_alone(seed):
    rng = random.Random(seed)

    def scattered(prefix, count, x):
        sizes = ((rng.uniform(60, 120), rng.uniform(40, 80)) for _ in range(count))
        return [card(f"{prefix}{i}", x + rng.uniform(0, 700), rng.uniform(0, 700), *s) for i, s in enumerate(sizes)]

    fixed = [
        card("frame", 0, 0, 900, 900, kind="frame"),
        card("link", 0, 0, 500, 500, kind="connector"),
        card("locked", 3300, 300, protected=True),
    ]
    bus = bus_with(*fixed, *scattered("in", rng.randint(2, 25), 0), *scattered("out", rng.randint(2, 25), 3000))
    before = dict(bus.nodes)
    assert tidy(bus)
    tidy(bus)
    assert tidy(bus) is None
    assert all(bus.nodes[key] == before[key] for key in ("frame", "link", "locked"))
    cards = {key: node["bounds"] for key, node in bus.nodes.items() if node["kind"] == "card"}
    assert not any(overlaps(a, b) for a, b in combinations(cards.values(), 2))
    assert all(contains(before["frame"]["bounds"], at) == key.startswith("in") for key, at in cards.items())


def test_an_even_row_is_tidy_whatever_its_gap_and_an_uneven_one_is_not():
    assert tidy(bus_with(card("a", 0, 0), card("b", 160, 0), card("c", 320, 0))) is None
    assert tidy(bus_with(card("a", 0, 0), card("b", 160, 0), card("c", 400, 0)))
