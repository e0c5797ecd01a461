"""A real Chromium, and tabs on a hub in this process."""

import pytest
from playwright.async_api import async_playwright, expect

from tests.browser.tab import Tab
from tests.support.clients import PATIENCE, join, token
from tests.support.processes import need

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def chromium(anyio_backend):
    program = need("chromium")
    async with async_playwright() as playwright, await playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture
async def hub(start_hub):
    return await start_hub()


@pytest.fixture
async def doc(hub):
    """A Python client on the board, to set it up and to see what the server holds."""
    async with join(hub.url, "setup", "admin") as client:
        yield client


@pytest.fixture
async def visit(chromium):
    """Opens an address in a new browser profile. A script error or a policy violation fails the test."""
    contexts, faults = [], []

    def watch(page):
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: faults.append(line.text) if is_fault(line) else None)

    def is_fault(line):
        return line.type == "error" and not line.text.startswith(("WebSocket connection", "Failed to load resource"))

    async def open_page(address, **options):
        contexts.append(await chromium.new_context(**{"viewport": {"width": 1280, "height": 720}, **options}))
        contexts[-1].on("page", watch)
        page = await contexts[-1].new_page()
        await page.goto(address)
        return Tab(page)

    yield open_page
    for context in contexts:
        await context.close()
    assert not faults


@pytest.fixture
def open_tab(visit):
    """Opens the board as a user, and waits until it is drawn."""

    async def open_board(hub, user="ana", role="editor", **options):
        tab = await visit(f"{hub.url}/d/board#token={token(user, role, name=user.title())}", **options)
        await expect(tab.status).to_have_text("View only" if role == "viewer" else "Saved")
        await tab.next_frame()
        return tab

    return open_board
