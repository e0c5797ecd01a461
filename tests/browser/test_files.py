"""Import, export, images and history."""

import json
from xml.etree import ElementTree

from playwright.async_api import expect

from tests.browser.tab import card, corner
from tests.support.clients import move, paint

BOX = {"type": "text", "y": 0, "width": 240, "height": 140}
CANVAS = {
    "nodes": [{**BOX, "id": "a", "x": 0, "text": "# Plan\n- **ship** it"}, {**BOX, "id": "b", "x": 400, "text": "Go"}],
    "edges": [{"id": "edge", "fromNode": "a", "fromSide": "right", "toNode": "b", "label": "then"}],
}
PICTURE = b'<svg xmlns="http://www.w3.org/2000/svg" width="80" height="40"><rect width="80" height="40"/></svg>'


async def test_a_dropped_board_is_imported_and_exported(hub, open_tab):
    ana = await open_tab(hub)
    await ana.drop("notes.txt", "text/plain", b"no board")
    await expect(ana.alert).to_contain_text("“notes.txt” could not be added")
    await ana.drop("plan.canvas", "", json.dumps(CANVAS).encode())
    await expect(ana.nodes).to_have_text(["Plan •ship it", "Go", "then"])
    assert json.loads(await ana.export("Export as JSON Canvas")) == CANVAS
    assert json.loads(await ana.export("Export for Excalidraw"))["type"] == "excalidraw"


async def test_an_image_reaches_others_and_the_exported_picture(hub, doc, open_tab):
    await doc.submit([card("far", 90_000, label="a < b \x07& c")])
    ana, ben = await open_tab(hub), await open_tab(hub, "ben")
    await ana.drop("logo.svg", "image/svg+xml", PICTURE)
    await expect(ben.page.locator("[data-node-id] image")).to_have_attribute("width", "80")
    await ana.mouse.wheel(50_000, 0)
    picture = ElementTree.fromstring(await ana.export("Export as SVG"))
    assert picture.find(".//{*}image").get("href").startswith("data:image/svg+xml;base64,")
    assert picture.find(".//{*}text").text == "a < b & c"


async def test_history_names_authors_previews_and_restores(hub, doc, open_tab):
    await doc.submit([card("a"), card("b", 300)], label="Start")
    ana = await open_tab(hub)
    await ana.button("History").click()
    await ana.relabel("a", "Second")
    await ana.page.get_by_label("Version name").fill("Draft")
    await ana.button("Save").click()
    history = ana.page.get_by_role("complementary", name="History")
    await expect(history.get_by_role("button", name="Draft, Ana")).to_be_visible()
    await expect(history.get_by_role("button", name="Edit card “Second”, Ana")).to_be_visible()

    await history.get_by_role("button", name="Start, setup").click()
    await expect(ana.nodes).to_have_text(["a", "b"])
    await expect(ana.button("Note")).to_be_hidden()
    await doc.submit([paint("a", label="Third"), move("b", 900)])
    await expect(history.get_by_role("button", name="2 changes")).to_be_visible()
    await expect(ana.nodes).to_have_text(["a", "b"])
    await ana.button("Back to live").click()
    await expect(ana.node("a")).to_have_text("Third")

    await history.get_by_role("button", name="Draft, Ana").click()
    await ana.button("Restore").click()
    await doc.wait_for_revision(4)
    assert (doc.nodes["a"]["payload"]["label"], corner(doc, "b")) == ("Second", (300, 0))
    await expect(ana.button("Note")).to_be_visible()
