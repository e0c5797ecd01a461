"""A refusal leaves no receipt, so a client that never hears it resends the edit."""

import asyncio

import pytest

from canvasbus.core.errors import CanvasbusError
from tests.faults.proxy import proxy_to
from tests.support.clients import create, join, move


@pytest.mark.parametrize("comes_back_by", ["resume", "snapshot"])
async def test_an_edit_whose_refusal_was_lost_does_not_land_after_later_ones(start_hub, monkeypatch, comes_back_by):
    if comes_back_by == "snapshot":
        monkeypatch.setattr("canvasbus_server.hub.joining._MAX_RESUME_BYTES", 0)
    hub = await start_hub()
    async with proxy_to(hub.port) as link, join(f"http://127.0.0.1:{link.port}") as ana, join(hub.url, "ben") as ben:
        link.swallow_replies()
        edits = [
            ana.submit([command]) for command in (move("card", 1), move("card", 2), create("card"), move("card", 9))
        ]
        await ben.wait_for_revision(2)
        link.cut()
        verdicts = await asyncio.gather(*edits, return_exceptions=True)
        assert [isinstance(verdict, CanvasbusError) for verdict in verdicts] == [True, True, False, False]
        assert ana.nodes["card"]["bounds"]["minX"] == 9
