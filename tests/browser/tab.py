"""One person's tab, driven as they would drive it."""

from playwright.async_api import expect

import canvasbus
from tests.support.clients import create


def card(node_id, x=0, y=0, kind="card", **payload):
    return create(node_id, kind=kind, bounds=canvasbus.box(x, y, 160, 100), payload={"label": node_id, **payload})


def corner(doc, node_id):
    bounds = doc.nodes[node_id]["bounds"]
    return bounds["minX"], bounds["minY"]


def size(node):
    return node["bounds"]["maxX"] - node["bounds"]["minX"], node["bounds"]["maxY"] - node["bounds"]["minY"]


class Tab:
    def __init__(self, page):
        self.page, self.mouse, self.keyboard = page, page.mouse, page.keyboard
        self.status = page.get_by_role("status", name="Save status")
        self.alert = page.get_by_role("alert")
        self.nodes = page.locator("[data-node-id]")

    def node(self, node_id):
        return self.page.locator(f'[data-node-id="{node_id}"]')

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def next_frame(self):
        await self.page.evaluate(
            "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    async def centre(self, element):
        await self.next_frame()
        box = await (self.node(element) if isinstance(element, str) else element).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    async def sweep(self, start, end, *, release=True):
        await self.mouse.move(*start)
        await self.mouse.down()
        await self.mouse.move(*end, steps=3)
        if release:
            await self.mouse.up()

    async def drag(self, element, right, down, *, release=True):
        x, y = await self.centre(element)
        await self.sweep((x, y), (x + right, y + down), release=release)

    async def press(self, *keys):
        for key in keys:
            await self.keyboard.press(key)

    async def relabel(self, node_id, text):
        await self.node(node_id).dblclick()
        await self.keyboard.insert_text(text)
        await self.press("Escape")

    async def saved(self, doc):
        """Wait until this tab's edits are committed, and `doc` has them."""
        await self.next_frame()
        await expect(self.status).to_have_text("Saved")
        await doc.wait_for_revision(await self.page.evaluate(f"async () => {EDITOR}.doc.revision"))

    async def guards_against_closing(self):
        return not await self.page.evaluate("() => dispatchEvent(new Event('beforeunload', { cancelable: true }))")

    async def drop(self, name, media_type, content):
        await self.page.evaluate(
            """([name, type, bytes]) => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([new Uint8Array(bytes)], name, { type }));
                const place = { clientX: 600, clientY: 300, bubbles: true, cancelable: true };
                document.querySelector(".stage").dispatchEvent(new DragEvent("drop", { dataTransfer, ...place }));
            }""",
            [name, media_type, list(content)],
        )

    async def export(self, name):
        await self.button("Menu").click()
        async with self.page.expect_download() as download:
            await self.button(name).click()
        return (await (await download.value).path()).read_bytes()


EDITOR = "(await import(new URL('../web/page/main.js', location))).editor"
