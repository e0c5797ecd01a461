"""What the canvas page costs at 200 and at 20,000 nodes, with the same nodes in view, and zoomed out to all of them.

    python benchmarks/page.py

Figures are milliseconds of CPU on the page's main thread: script, style, layout and paint.
"""

import asyncio
import shutil
from statistics import median

from playwright.async_api import async_playwright

from canvasbus import box
from canvasbus_server.testing import sandbox

SIZES = {200: 20, 20_000: 160}  # Nodes, and how many make a row.
FILLS = ["#fde68a", "#bfdbfe", "#bbf7d0", "#fbcfe8"]
ROUNDS = 3
SETUP = """async () => {
    window.editor = (await import(new URL("../web/page/main.js", location))).editor;
    window.frame = () => new Promise(requestAnimationFrame);
}"""
LOOK_AT_CORNER = "() => { editor.camera.zoomBy(1 / editor.camera.zoom); editor.camera.centreOn([900, 700]); }"
SCROLL = """async ([frames, wheel]) => {
    for (let at = 0; at < frames; at++) {
        const sign = at < frames / 2 ? 1 : -1;
        const step = { ...wheel, deltaX: sign * wheel.deltaX, deltaY: sign * wheel.deltaY, clientX: 640, clientY: 360 };
        editor.stage.dispatchEvent(new WheelEvent("wheel", step));
        await frame();
    }
}"""


def cards(count, columns):
    for at in range(count):
        row, column = divmod(at, columns)
        payload = {"label": f"Card {column} of row {row}", "fill": FILLS[(row // 5 + column // 5) % len(FILLS)]}
        yield {
            "id": f"{column}-{row}",
            "kind": "card",
            "bounds": box(column * 200, row * 140, 170, 100),
            "payload": payload,
        }


class Probe:
    def __init__(self, page, devtools, person):
        self.page, self._devtools, self._person = page, devtools, person

    async def cpu_ms(self):
        await self.page.evaluate("() => frame().then(frame)")
        metrics = (await self._devtools.send("Performance.getMetrics"))["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration") * 1000

    async def cost(self, work, steps=1):
        before = await self.cpu_ms()
        await work
        return (await self.cpu_ms() - before) / steps

    def scroll(self, frames, **wheel):
        return self.cost(self.page.evaluate(SCROLL, [frames, {"deltaX": 0, "deltaY": 0, **wheel}]), frames)

    def remote_edits(self, count=20):
        async def edit():
            for at in range(count):
                commit = await self._person.update("4-4", bounds=box(800 + at % 2 * 20, 560, 170, 100))
                await self.page.evaluate(
                    "(revision) => editor.doc.waitForRevision(revision).then(frame)", commit.revision
                )

        return self.cost(edit(), count)


async def measure(browser, count, columns):
    async with sandbox(cards(count, columns)) as hub:
        page = await browser.new_page(viewport={"width": 1280, "height": 720})
        devtools = await page.context.new_cdp_session(page)
        await page.goto(f"{hub.url}/d/{hub.doc}#token={hub.token('viewer')}")
        await devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        await page.evaluate(SETUP)
        probe, rounds = Probe(page, devtools, hub.person), []
        for _ in range(ROUNDS):
            await page.evaluate(LOOK_AT_CORNER)
            await probe.cpu_ms()
            figures = {"nodes drawn": await page.locator("[data-node-id]").count()}
            figures["a frame of panning"] = await probe.scroll(60, deltaX=50)
            figures["a remote edit"] = await probe.remote_edits()
            figures["zoom to fit"] = await probe.cost(page.keyboard.press("1"))
            figures["fitted: a frame of panning"] = await probe.scroll(30, deltaX=20)
            figures["fitted: a frame of zooming"] = await probe.scroll(20, deltaY=-6, ctrlKey=True)
            figures["fitted: a remote edit"] = await probe.remote_edits()
            rounds.append(figures)
        await page.close()
        return {name: median(figures[name] for figures in rounds) for name in rounds[0]}


async def main():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        small, large = [await measure(browser, *size) for size in SIZES.items()]
    print(f"{'':28}{'200':>9}{'20,000':>9}{'ratio':>8}")
    for name in small:
        print(f"{name:28}{small[name]:9.2f}{large[name]:9.2f}{large[name] / small[name]:8.2f}")


if __name__ == "__main__":
    asyncio.run(main())
