"""Several people on one board, through faults."""

import anyio.to_thread
from playwright.async_api import expect

from canvasbus.core.policy import Policy
from tests.browser.tab import card, corner
from tests.support.clients import http, join, paint, until


async def test_two_people_edit_at_once(hub, doc, open_tab):
    await doc.submit([card("a"), card("b", 300)])
    ana, ben = await open_tab(hub), await open_tab(hub, "ben")

    await ana.drag("a", 0, 150, release=False)
    await expect(ben.node("a")).to_have_attribute("transform", "translate(0 150)")
    await expect(ben.page.locator(".cursor")).to_have_text("Ana")
    await expect(ben.page.locator(".theirs")).to_have_count(1)
    assert doc.revision == 1

    await ben.relabel("a", "Renamed in flight")
    await expect(ana.node("a")).to_have_text("Renamed in flight")
    await ana.mouse.up()
    await ana.saved(doc)
    assert (doc.revision, corner(doc, "a"), doc.nodes["a"]["payload"]["label"]) == (3, (0, 150), "Renamed in flight")

    await ana.page.close()
    await expect(ben.page.locator(".cursor")).to_have_count(0)


async def test_a_drag_that_is_given_up_goes_back_for_everyone(hub, doc, open_tab):
    await doc.submit([card("a")])
    ana, ben = await open_tab(hub), await open_tab(hub, "ben")
    await ana.drag("a", 80, 0, release=False)
    await expect(ben.node("a")).to_have_attribute("transform", "translate(80 0)")
    await ana.press("Escape")
    await ana.mouse.up()
    for tab in (ana, ben):
        await expect(tab.node("a")).to_have_attribute("transform", "translate(0 0)")
    assert doc.revision == 1


async def test_offline_edits_merge_after_the_server_is_killed(spawn_hub, open_tab):
    hub = await anyio.to_thread.run_sync(spawn_hub)
    async with join(hub.url) as doc:
        await doc.submit([card("a"), card("b", 300)])
    ana, ben = await open_tab(hub), await open_tab(hub, "ben")
    assert not await ana.guards_against_closing()

    hub.kill()
    await expect(ana.status).to_have_text("Offline")
    await ana.drag("a", 0, 120)
    await ana.relabel("b", "From Ana")
    await ben.relabel("a", "From Ben")
    await expect(ana.status).to_have_text("Offline · 2 unsaved edits")
    assert await ana.guards_against_closing()

    await anyio.to_thread.run_sync(hub.start)
    for tab in (ana, ben):
        await tab.page.evaluate("() => dispatchEvent(new Event('online'))")
    for tab in (ana, ben):
        await expect(tab.status).to_have_text("Saved")
        await expect(tab.nodes).to_have_text(["From Ben", "From Ana"])
        await expect(tab.node("a")).to_have_attribute("transform", "translate(0 120)")
    async with join(hub.url) as doc:
        assert doc.revision == 4


async def test_an_edit_of_a_node_deleted_meanwhile_is_refused_visibly(hub, doc, open_tab):
    await doc.submit([card("a"), card("b", 300)])
    ana = await open_tab(hub)
    await ana.page.context.set_offline(True)
    await expect(ana.status).to_have_text("Offline")
    await ana.drag("a", 0, 120)
    await doc.delete("a")
    await ana.page.context.set_offline(False)
    await expect(ana.alert).to_contain_text("was not saved: someone has deleted")
    await expect(ana.nodes).to_have_text(["b"])


async def test_words_typed_into_a_node_that_is_deleted_can_be_kept(hub, doc, open_tab):
    await doc.submit([card("a")])
    ana = await open_tab(hub)
    await ana.node("a").dblclick()
    await ana.keyboard.insert_text("A long thought")
    assert await ana.guards_against_closing()
    await doc.delete("a")
    await expect(ana.nodes).to_have_count(0)
    await ana.press("Escape")
    await ana.button("Keep it as a note").click()
    await until(lambda: [node["payload"] for node in doc.nodes.values()] == [{"label": "A long thought"}])


async def test_an_edit_against_the_hosts_rules_is_rolled_back(start_hub, open_tab):
    hub = await start_hub(policy=Policy(validate_node=lambda node: node["bounds"]["minY"] == 0 or "stay in line"))
    async with join(hub.url) as doc:
        await doc.submit([card("a")])
    ana = await open_tab(hub)
    await ana.drag("a", 0, 120)
    await expect(ana.alert).to_have_text("“Move card “a”” was not saved: stay in line.")
    await expect(ana.node("a")).to_have_attribute("transform", "translate(0 0)")


async def test_undo_is_ones_own_and_spares_a_colleague(hub, doc, open_tab):
    await doc.submit([card("a"), card("b", 300)])
    ana = await open_tab(hub)
    await ana.drag("a", 0, 100)
    await doc.submit([paint("a", fill="red")])
    await ana.press("Control+z")
    await ana.saved(doc)
    assert (corner(doc, "a"), doc.nodes["a"]["payload"]["fill"]) == ((0, 0), "red")
    await ana.press("Control+Shift+z", "Control+a", "Shift+ArrowRight")
    await ana.saved(doc)

    await doc.update("b", bounds={**doc.nodes["b"]["bounds"], "minX": 350})
    await ana.button("Undo").click()
    await expect(ana.alert).to_contain_text("setup")
    await ana.button("Undo the rest").click()
    await ana.saved(doc)
    assert (corner(doc, "a"), corner(doc, "b")) == ((0, 100), (350, 0))


async def test_a_viewer_follows_and_changes_nothing(hub, doc, open_tab):
    await doc.submit([card("a")])
    vic = await open_tab(hub, "vic", "viewer")
    await expect(vic.button("Note")).to_be_hidden()
    await vic.drag("a", 50, 50)
    await vic.node("a").dblclick()
    await vic.press("Delete", "n", "Enter", "Control+d", "Control+z", "ArrowLeft")
    await vic.drop("board.canvas", "", b"{}")
    await expect(vic.alert).to_contain_text("read-only")
    await expect(vic.page.get_by_label("Label")).to_have_count(0)

    await doc.submit([paint("a", label="Seen live")])
    await expect(vic.nodes).to_have_text(["Seen live"])
    await expect(vic.node("a")).to_have_attribute("transform", "translate(0 0)")
    assert doc.revision == 2


async def test_a_deleted_board_says_so(hub, open_tab):
    ana = await open_tab(hub)
    async with http(hub.url) as api:
        await api.delete("/api/docs/board")
    await expect(ana.page.get_by_role("dialog")).to_contain_text("The board was closed")
