"""One person's tools."""

import math

import pytest
from playwright.async_api import expect

import canvasbus
from tests.browser.tab import card, corner, size
from tests.support.clients import create


def newest(doc):
    return max(doc.nodes.values(), key=lambda node: node["zIndex"])


async def test_every_tool_makes_its_kind(hub, doc, open_tab):
    ana = await open_tab(hub)
    for at, name in enumerate(["Note", "Card", "Text"]):
        await ana.button(name).click()
        await ana.mouse.click(200 + at * 250, 170)
        await ana.keyboard.type(f"My {name}")
        await ana.press("Escape")
    for at, name in enumerate(["Rectangle", "Ellipse", "Diamond", "Frame", "Connector", "Pen"]):
        await ana.button(name).click()
        await ana.sweep((100 + at * 180, 350), (220 + at * 180, 440))
    await ana.saved(doc)
    nodes = list(doc.nodes.values())
    kinds = "note card text rectangle ellipse diamond frame connector freehand"
    assert " ".join(node["kind"] for node in nodes) == kinds
    assert [node["payload"]["label"] for node in nodes[:3]] == ["My Note", "My Card", "My Text"]
    assert {size(node) for node in nodes[3:]} == {(120, 90)}
    await expect(ana.nodes).to_have_count(9)


async def test_a_connector_follows_its_ends_and_outlives_them(hub, doc, open_tab):
    await doc.submit([card("a"), card("b", 400)])
    ana = await open_tab(hub)
    await ana.press("a")
    await ana.sweep(await ana.centre("a"), await ana.centre("b"))
    await ana.saved(doc)
    link = newest(doc)
    assert (link["payload"]["from"], link["payload"]["to"], size(link)) == ("a", "b", (240, 0))

    await ana.drag("b", -400, 200)
    await expect(ana.node(link["id"])).to_have_attribute("transform", "translate(80 100)")
    await ana.saved(doc)
    assert doc.nodes[link["id"]] == link

    await ana.press("Delete")
    await ana.saved(doc)
    assert "to" not in doc.nodes[link["id"]]["payload"]
    assert (corner(doc, link["id"]), size(doc.nodes[link["id"]])) == ((80, 100), (0, 100))


async def test_resize_and_rotate(hub, doc, open_tab):
    await doc.submit([card("a")])
    ana = await open_tab(hub)
    await ana.node("a").click()
    await ana.drag(ana.page.locator("[data-handle=se]"), 40, 20)
    await ana.saved(doc)
    assert doc.nodes["a"]["bounds"] == canvasbus.box(0, 0, 200, 120)

    x, y = await ana.centre("a")
    await ana.sweep(await ana.centre(ana.page.locator("[data-handle=rotate]")), (x + 150, y + 1))
    await ana.saved(doc)
    assert doc.nodes["a"]["rotation"] == pytest.approx(math.pi / 2)

    # Turned a quarter, its width runs down the screen, and the opposite corner stays put.
    fixed = await ana.centre(ana.page.locator("[data-handle=nw]"))
    await ana.drag(ana.page.locator("[data-handle=se]"), 0, 50)
    await ana.saved(doc)
    assert size(doc.nodes["a"]) == pytest.approx((250, 120), abs=0.02)
    assert await ana.centre(ana.page.locator("[data-handle=nw]")) == pytest.approx(fixed, abs=0.1)


async def test_a_boxed_selection_is_recoloured_reordered_duplicated_and_deleted(hub, doc, open_tab):
    await doc.submit([card("a"), card("b", 200), card("c", 600)])
    ana = await open_tab(hub)
    (left, top), (right, _) = await ana.centre("a"), await ana.centre("b")
    await ana.sweep((left - 120, top - 90), (right + 100, top + 70))
    await ana.button("Fill").click()
    await ana.button("Fill: blue").click()
    await ana.button("Bring to front").click()
    await expect(ana.nodes).to_have_text(["c", "a", "b"])
    await ana.press("Control+d")
    await expect(ana.nodes).to_have_text(["c", "a", "b", "a", "b"])
    await ana.press("Delete")
    await ana.saved(doc)
    assert {key: node["payload"].get("fill") for key, node in doc.nodes.items()} == {
        "a": "#bfdbfe",
        "b": "#bfdbfe",
        "c": None,
    }
    assert doc.revision == 5


async def test_a_frame_carries_what_is_inside_it(hub, doc, open_tab):
    frame = create("frame", kind="frame", bounds=canvasbus.box(-40, -40, 300, 200), payload={"label": "Ideas"})
    await doc.submit([card("inside"), card("outside", 400), frame])
    ana = await open_tab(hub)
    await ana.drag(ana.node("frame").locator("text"), 0, 60)
    await ana.saved(doc)
    assert (corner(doc, "inside"), corner(doc, "outside")) == ((0, 60), (400, 0))


async def test_pasted_connectors_join_the_copies(hub, doc, open_tab):
    await doc.submit([card("a"), card("b", 300), card("link", kind="connector", **{"from": "a", "to": "b"})])
    ana = await open_tab(hub)
    await ana.press("Control+a", "Control+c", "Control+v")
    await ana.saved(doc)
    first, second, link = list(doc.nodes.values())[3:]
    assert (link["payload"]["from"], link["payload"]["to"]) == (first["id"], second["id"])


async def test_an_input_method_keeps_its_escape_key(hub, doc, open_tab):
    await doc.submit([card("a")])
    ana = await open_tab(hub)
    await ana.node("a").dblclick()
    browser = await ana.page.context.new_cdp_session(ana.page)
    await browser.send("Input.imeSetComposition", {"text": "にほん", "selectionStart": 3, "selectionEnd": 3})
    await ana.press("Escape")
    await expect(ana.page.get_by_label("Label")).to_be_focused()
    await browser.send("Input.insertText", {"text": "日本"})
    await ana.press("Escape")
    await ana.saved(doc)
    assert (doc.revision, doc.nodes["a"]["payload"]["label"]) == (2, "日本")


async def test_the_keyboard_alone_is_enough(hub, doc, open_tab):
    ana = await open_tab(hub)
    for label in ("One", "Two"):
        await ana.press("c", "Enter")
        await ana.keyboard.type(label)
        await ana.press("Escape")
    await ana.press("Alt+Shift+ArrowRight", ".", "Tab")
    await expect(ana.page.get_by_text("Selected card “One”")).to_be_attached()
    await ana.press("Shift+Enter", "a", "Enter")
    await ana.saved(doc)
    one, two, link = doc.nodes.values()
    assert (size(two), two["rotation"]) == (pytest.approx((230, 110)), pytest.approx(math.pi / 12, abs=1e-5))
    assert (link["payload"]["from"], link["payload"]["to"]) == (one["id"], two["id"])

    await ana.press("Escape")
    await ana.next_frame()
    await ana.press("Tab")
    await expect(ana.button("Select")).to_be_focused()
    for button in await ana.page.get_by_role("button").all():
        assert await button.get_attribute("aria-label") or await button.inner_text()


async def test_wheel_pans_and_zooms_about_the_pointer(hub, doc, open_tab):
    await doc.submit([card("a")])
    ana = await open_tab(hub)
    x, y = home = await ana.centre("a")
    await ana.mouse.move(x - 30, y - 50)
    await ana.mouse.wheel(30, 50)
    await ana.keyboard.down("Control")
    await ana.mouse.wheel(0, -100)
    await ana.keyboard.up("Control")
    await expect(ana.button("Reset zoom")).to_have_text("125%")
    assert await ana.centre("a") == pytest.approx((x - 30, y - 50), abs=1)
    await ana.button("Zoom to fit").click()
    assert await ana.centre("a") == pytest.approx(home, abs=1)


async def test_fingers_drag_pan_pinch_and_edit(hub, doc, open_tab):
    await doc.submit([card("a")])
    ana = await open_tab(hub, has_touch=True, is_mobile=True, viewport={"width": 390, "height": 760})
    browser = await ana.page.context.new_cdp_session(ana.page)

    async def touch(*steps):
        for at, fingers in enumerate([*steps, []]):
            kind = "touchEnd" if not fingers else "touchMove" if at else "touchStart"
            points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(fingers)]
            # Their own clock, so that a slow machine does not turn a swipe into a long press.
            await browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, "timestamp": 2e9})

    x, y = await ana.centre("a")
    await touch([(x, y)], [(x, y + 60)])
    await ana.saved(doc)
    assert corner(doc, "a") == (0, 60)
    await touch([(100, 150)], [(130, 150)])
    assert await ana.centre("a") == pytest.approx((x + 30, y + 60), abs=1)
    for _ in range(2):
        await touch([(x + 30, y + 60)])
    await expect(ana.page.get_by_label("Label")).to_be_focused()
    await touch([(150, 150), (250, 150)], [(100, 150), (300, 150)])
    await expect(ana.button("Reset zoom")).to_have_text("200%")


async def test_a_large_board_draws_only_what_is_near_the_view(hub, doc, open_tab):
    far = 3e12
    await doc.submit(card(f"n{at}", far + at % 60 * 200, at // 60 * 140) for at in range(3000))
    ana = await open_tab(hub)
    await expect(ana.page.locator("canvas.overview")).to_be_visible()
    await expect(ana.nodes).to_have_count(0)
    await ana.press("0")
    await expect(ana.node("n1530")).to_have_text("n1530")
    assert await ana.nodes.count() < 150
    assert (await ana.node("n1530").bounding_box())["width"] == pytest.approx(160, abs=2)
    await doc.update("n0", bounds=doc.nodes["n1530"]["bounds"])
    await expect(ana.node("n0")).to_be_in_viewport()
