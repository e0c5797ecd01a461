"""Asking an agent, getting in its way, and taking its work back."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from canvasbus.agent import Agent
from canvasbus_server.demo.tidy import TidyPlanner
from tests.browser.tab import card, corner
from tests.support.clients import join, until

MESSY = [card("a", 0, 0), card("b", 230, 70), card("c", 90, 190)]


class HeldPlanner:
    """The demo's planner, which answers only once it is let go."""

    def __init__(self):
        self.calls, self.may_answer = 0, asyncio.Event()

    async def plan(self, prompt, context, tools):
        self.calls += 1
        await self.may_answer.wait()
        return await TidyPlanner(0).plan(prompt, context, tools)


@asynccontextmanager
async def bot(hub, planner, **options):
    async with join(hub.url, "tidy", "agent") as doc:
        serving = asyncio.create_task(Agent(doc, planner, **options).serve())
        yield
        serving.cancel()
        await asyncio.wait([serving])


async def ask(tab, prompt="Tidy these"):
    await expect(tab.button("Ask")).to_be_enabled()
    await tab.page.get_by_label("Prompt").fill(prompt)
    await tab.press("Enter")
    return tab.page.get_by_role("article").filter(has_text=prompt)


def places(doc):
    return {node_id: corner(doc, node_id) for node_id in doc.nodes}


async def test_the_agent_is_disturbed_plans_again_and_is_undone_in_one_step(hub, doc, open_tab):
    await doc.submit(MESSY)
    async with bot(hub, planner := HeldPlanner()):
        ana, ben = await open_tab(hub), await open_tab(hub, "ben")
        await ana.drag("a", -20, 0)
        job = await ask(ana)
        await expect(job).to_contain_text("Thinking")
        await expect(ben.page.locator(".agent-area")).to_have_count(1)

        await ben.drag("b", 40, 30)
        await expect(job).to_contain_text("Planned again: Ben moved")
        await until(lambda: planner.calls == 2 and doc.revision == 3)
        disturbed = places(doc)
        planner.may_answer.set()
        await expect(job).to_contain_text("Done")
        await doc.wait_for_revision(4)
        assert sum(place != disturbed[node_id] for node_id, place in places(doc).items()) >= 2
        await expect(ben.page.locator(".agent-area")).to_have_count(0)

        # The focus is still in the prompt, where the first try at undo is likely to be made.
        await ana.press("Control+z")
        await expect(job).to_contain_text("Reverted")
        await doc.wait_for_revision(5)
        assert places(doc) == disturbed

        await ana.button("Redo").click()
        await expect(ben.page.get_by_role("article")).to_contain_text("Done")
        await expect(ben.button("Revert")).to_have_count(0)
        await ana.button("Revert").click()
        await doc.wait_for_revision(7)
        assert places(doc) == disturbed


async def test_a_task_can_be_stopped(hub, doc, open_tab):
    await doc.submit(MESSY)
    async with bot(hub, HeldPlanner()):
        ana = await open_tab(hub)
        job = await ask(ana)
        await ana.button("Stop").click()
        await expect(job).to_contain_text("Cancelled")


@pytest.mark.parametrize(("verdict", "revision"), [("Accept", 2), ("Reject", 1)])
async def test_a_proposal_is_shown_as_ghosts_until_it_is_decided(hub, doc, open_tab, verdict, revision):
    await doc.submit(MESSY)
    async with bot(hub, TidyPlanner(0), propose=True):
        ana = await open_tab(hub)
        job = await ask(ana)
        ghosts = ana.page.locator("[data-ghost-id]")
        await expect(ghosts.first).to_be_visible()
        assert doc.revision == 1
        await ana.button(verdict).click()
        await expect(job).to_contain_text("Done" if verdict == "Accept" else "Cancelled")
        await expect(ghosts).to_have_count(0)
        await ana.saved(doc)
        assert doc.revision == revision


async def test_with_no_bot_the_servers_model_plans_and_plans_again(start_hub, open_tab):
    held = HeldPlanner()

    class Provider:
        async def plan(self, prompt, context, tools):
            plan = await held.plan(prompt, context, tools)
            return {"label": plan.label, "commands": plan.commands}

    hub = await start_hub(provider=Provider())
    async with join(hub.url, "ben") as doc:
        await doc.submit(MESSY)
        ana = await open_tab(hub)
        await ana.button("Agent").click()
        job = await ask(ana)
        await until(lambda: held.calls == 1)
        await doc.update("b", payload={"label": "Changed"})
        await expect(job).to_contain_text("Planned again")
        held.may_answer.set()
        await ana.button("Revert").click()
        await doc.wait_for_revision(4)
        assert places(doc) == {"a": (0, 0), "b": (230, 70), "c": (90, 190)}


async def test_a_visitors_key_goes_in_that_one_request_and_is_stored_nowhere(start_hub, open_tab):
    ana = await open_tab(await start_hub(visitor_domains="models.example"))
    refusal = {"code": "provider", "message": "the model is busy"}
    await ana.page.route("**/api/canvas-agent/plan", lambda route: route.fulfill(status=502, json=refusal))
    await ana.button("Agent").click()
    await expect(ana.page.get_by_text("whoever runs the server could read it")).to_be_visible()
    endpoint = {"url": "https://models.example/v1", "model": "small", "key": "sk-of-the-visitor"}
    for label, value in zip(("Endpoint", "Model", "API key"), endpoint.values(), strict=True):
        await ana.page.get_by_label(label, exact=True).fill(value)
    async with ana.page.expect_request("**/api/canvas-agent/plan") as request:
        job = await ask(ana)
    assert (await request.value).post_data_json["endpoint"] == endpoint
    await expect(job).to_contain_text("the model is busy")
    assert "sk-of" not in await ana.page.evaluate(
        "() => JSON.stringify([localStorage, sessionStorage, document.cookie])"
    )
