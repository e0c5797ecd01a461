"""Whatever other people and files supply stays data."""

from playwright.async_api import expect

import canvasbus
from tests.browser.tab import card
from tests.support.clients import http, join, token

MARKUP = "<img src=x onerror=alert(1)>"
SCRIPTED = (
    b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)"><script>alert(1)</script></svg>'
)
PAYLOAD_KEYS = """label labelColor markdown fontSize fontFamily textAlign verticalAlign fill stroke strokeWidth
    strokeStyle opacity fillStyle rounded points from to fromSide toSide fromAnchor toAnchor startArrow endArrow
    asset link"""
ODD_VALUES = [None, True, -1e15, 0, "", "constructor", "..", "url(/healthz)", [[1e300, "x"], [3]], {"toString": 1}]


async def test_markup_in_labels_names_and_prompts_is_shown_as_text(hub, doc, open_tab):
    script = "<script>alert(1)</script>"
    await doc.submit(
        [card("a", label=MARKUP, fontSize=8), card("b", 300, label=script, markdown=True, fontSize=8)], label=MARKUP
    )
    ana = await open_tab(hub)
    dialogs = []
    ana.page.on("dialog", dialogs.append)
    await expect(ana.nodes).to_have_text([MARKUP, script])

    async with join(hub.url, token=token("eve", "agent", name=MARKUP)) as eve:
        eve.set_presence({"cursor": [0, 0], "acceptsTasks": True})
        await expect(ana.page.locator(".cursor")).to_have_text(MARKUP)
        await ana.page.get_by_label("Prompt").fill(script)
        await ana.press("Enter")
        await expect(ana.page.get_by_role("article")).to_contain_text(f"{script}Ana asked {MARKUP}")
    await ana.button("History").click()
    await expect(ana.page.get_by_role("complementary")).to_contain_text(MARKUP)

    await ana.drop("picture.svg", "image/svg+xml", SCRIPTED)
    await expect(ana.page.locator("[data-node-id] image")).to_have_count(1)
    await expect(ana.page.locator("body img, body script")).to_have_count(0)
    assert not dialogs


async def test_only_web_and_mail_links_can_be_followed(hub, doc, open_tab):
    links = ["https://example.com/plan", "javascript:alert(1)", " \tJaVa\nScript:alert(1)", "data:text/html,x"]
    await doc.submit(card(f"n{at}", at * 200, link=link) for at, link in enumerate(links))
    ana = await open_tab(hub)
    for at in range(len(links)):
        await ana.node(f"n{at}").click()
        await ana.next_frame()
        assert await ana.page.evaluate("() => [...document.links].map(({ href }) => href)") == ([] if at else links[:1])


async def test_odd_payloads_and_presences_break_nothing_and_fetch_nothing(hub, doc, open_tab):
    ana = await open_tab(hub)
    requests = []
    ana.page.on("request", lambda request: requests.append(request.url))
    kinds = ["card", "text", "frame", "connector", "freehand", "image", "ellipse", "constructor"]
    commands = [
        card(f"{kind}{at}", at * 20, kind=kind, **{**dict.fromkeys(PAYLOAD_KEYS.split(), value), **extra})
        for kind in kinds
        for at, (value, extra) in enumerate((value, extra) for value in ODD_VALUES for extra in ({}, {"label": "x y"}))
    ]
    commands += [card("__proto__"), card("loop", kind="connector", **{"from": "loop", "to": "loop"})]
    commands[-2]["node"]["bounds"] = canvasbus.box(0, 0, 0, 0)
    await doc.submit(commands)
    for value in ODD_VALUES:
        draft = dict.fromkeys(("kind", "bounds", "rotation", "payload"), value) | {"id": "card0"}
        doc.set_presence({"cursor": value, "selection": value, "drafts": [value, draft]})
        await ana.next_frame()
    await ana.press("1", "Control+a", "ArrowLeft")
    await ana.saved(doc)
    await expect(ana.nodes).to_have_count(len(commands))
    assert [url for url in requests if "/assets/" not in url] == []


async def test_the_page_allows_only_its_own_scripts(hub):
    async with http(hub.url) as api:
        policy = (await api.get("/d/board")).headers["content-security-policy"]
        module = await api.get("/web/client/index.js")
    assert policy.startswith("default-src 'none'; script-src 'self' 'sha256-")
    assert "unsafe" not in policy and "frame-ancestors 'self'" in policy
    assert module.headers["content-type"].startswith("text/javascript")
