"""Links, logins and mount prefixes."""

import runpy

import pytest
from playwright.async_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

from canvasbus.core.errors import UnauthenticatedError
from canvasbus.core.rights import Principal
from canvasbus_server import Settings, create_app
from canvasbus_server.running import serving
from tests.browser.node import CLIENT, ROOT
from tests.browser.tab import Tab, card, corner
from tests.support.clients import join, token, until
from tests.support.processes import SECRET


def app_in(folder, **hooks):
    return create_app(Settings(secret=SECRET, port=0, data=folder), **hooks)


async def test_the_token_leaves_the_address_and_more_tabs_still_open(hub, doc, visit):
    await doc.submit([card("a")])
    bare, secret = f"{hub.url}/d/board", token()
    first = await visit(f"{bare}#token={secret}")
    await expect(first.nodes).to_have_count(1)
    assert first.page.url == bare
    await first.page.reload()
    await expect(first.nodes).to_have_count(1)

    context = first.page.context
    for address in (f"{bare}#token={secret}", bare):
        other = Tab(await context.new_page())
        await other.page.goto(address)
        await expect(other.nodes).to_have_count(1)
    assert secret not in str(await context.storage_state())

    for page in context.pages:
        await page.close()
    last = Tab(await context.new_page())
    await last.page.goto(bare)
    await expect(last.page.get_by_role("dialog")).to_contain_text("This board needs a link")
    await last.page.goto(f"{bare}#token={secret}")
    await expect(last.nodes).to_have_count(1)
    assert last.page.url == bare


async def test_a_wrong_link_is_explained_and_can_be_replaced(hub, visit):
    tab = await visit(f"{hub.url}/d/board#token={token(docs=['other'])}")
    await expect(tab.page.get_by_role("dialog")).to_contain_text("does not open the board")
    await tab.page.get_by_label("Link or token").fill(f" {token()} ")
    await tab.press("Enter")
    await expect(tab.status).to_have_text("Saved")


async def test_edits_wait_for_a_new_link_when_the_old_one_expires(start_hub, open_tab):
    expired = set()

    async def authenticate(connection, given):
        if given in expired:
            raise UnauthenticatedError("the token has expired", expired=True)

    hub = await start_hub(authenticate=authenticate)
    async with join(hub.url, "ben") as doc:
        await doc.submit([card("a")])
        ana = await open_tab(hub)
        await ana.page.context.set_offline(True)
        await expect(ana.status).to_have_text("Offline")
        await ana.drag("a", 0, 70)
        expired.update(await ana.page.evaluate("() => Object.values(sessionStorage)"))
        await ana.page.context.set_offline(False)
        await ana.page.get_by_label("Link or token").fill(f"{hub.url}/d/board#token={token()}")
        await ana.press("Enter")
        await until(lambda: corner(doc, "a") == (0, 70))


async def test_under_a_prefix_with_the_hosts_cookie(tmp_path, visit):
    async def authenticate(connection, given):
        return Principal("cai", docs=("*",)) if connection.cookies.get("login") == "cai" else None

    app = app_in(tmp_path, authenticate=authenticate)
    async with serving(app, host=Starlette(routes=[Mount("/team/canvas", app)])) as url:
        cookie = {"name": "login", "value": "cai", "domain": "127.0.0.1", "path": "/"}
        cai = await visit(f"{url}/team/canvas/d/plan.v2", storage_state={"cookies": [cookie]})
        await expect(cai.status).to_have_text("Saved")
        await cai.press("r", "Enter")
        await cai.button("History").click()
        await expect(cai.page.get_by_role("button", name="Add rectangle, cai")).to_be_visible()
        assert b"rectangle" in await cai.export("Export as canvasbus JSON")


async def test_the_konva_example_shares_a_board_with_the_page(tmp_path, visit):
    if not (konva := ROOT / "node_modules" / "konva").exists():
        pytest.skip("Konva is not installed: run npm install")
    host_for, app = runpy.run_path(str(ROOT / "examples/konva/serve.py"))["host_for"], app_in(tmp_path)
    async with serving(app, host=host_for(app, konva, CLIENT)) as url:
        kim = await visit(f"{url}/#token={token('kim')}")
        await expect(kim.page.get_by_role("status")).to_contain_text("Saved")
        await kim.mouse.dblclick(270, 245)
        sam = await visit(f"{url}/canvas/d/konva#token={token('sam')}")
        await expect(sam.nodes).to_have_attribute("transform", "translate(200 200)")

        await sam.drag(sam.nodes, 300, 0)
        pixel = "() => [...document.querySelector('canvas').getContext('2d').getImageData(520, 220, 1, 1).data]"
        await kim.page.wait_for_function(f"() => ({pixel})().join() === '253,230,138,255'")
        await kim.sweep((570, 245), (570, 345))
        await expect(sam.nodes).to_have_attribute("transform", "translate(500 300)")
