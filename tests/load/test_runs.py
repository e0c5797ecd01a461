"""Whole runs, with generator processes, against real servers: sound ones, and ones that are made to misbehave."""

import asyncio
import signal

import pytest

from canvasbus.core import bus
from canvasbus.load.plan import RunPlan
from canvasbus.load.runner import Interruption, run
from canvasbus.load.scenarios import BUILT_IN
from tests.support.clients import http, token


def tokens(user, role, docs):
    return token(user, role, [docs])


async def load(name, *urls, when_running=None, processes=1, patience=90, **shape):
    """`when_running` is called once, as soon as an edit has been acknowledged."""
    waiting = [when_running] if when_running else []

    def show(status):
        if waiting and status.samples and status.samples.total("acknowledged"):
            waiting.pop()()

    shape = BUILT_IN[name].shape.overridden(**{"clients": 8, "seconds": 0.8, **shape})
    plan = RunPlan(name, shape, urls, processes=processes, warmup=0, patience=patience)
    return await run(plan, tokens, show, Interruption())


async def documents_on(url):
    async with http(url) as api:
        return (await api.get("/api/docs")).json()["docs"]


def assert_sound(result):
    assert (result.history.examples, result.error_examples) == ({}, {})
    assert result.history.counts["replicas"] > 0
    assert result.latency["ack"].count > 0


@pytest.mark.parametrize(
    ("name", "shape", "series"),
    [
        ("crowd", {}, "delivery"),
        ("rooms", {}, "delivery"),
        ("agents", {"seconds": 1, "nodes": 16}, "delivery"),
        ("presence", {}, "presence"),
        ("join", {"seconds": 2, "clients": 3, "nodes": 1_500}, "join"),
        ("reconnect", {}, "rejoin"),
        ("slow-readers", {}, "delivery"),
        ("idle", {"rate": 2}, "connect"),
        ("soak", {"rate": 40}, "join"),
    ],
)
async def test_every_scenario_passes_and_leaves_nothing_behind(server, name, shape, series):
    result = await load(name, server.url, **shape)
    assert_sound(result)
    assert result.latency[series].count > 0
    assert await documents_on(server.url) == []


async def test_several_processes_and_nodes_time_every_edit_once(start_hub, redis):
    hubs = [await start_hub(redis=redis.url) for _ in range(2)]
    result = await load("crowd", *(hub.url for hub in hubs), processes=2, clients=6, seconds=1, rate=20)
    assert_sound(result)
    assert result.generator.processes == 2
    assert result.counts["offered"] == result.latency["ack"].count == result.latency["delivery"].count == 120


async def test_a_pause_of_the_server_shows_in_the_tail(spawn_hub):
    hub = spawn_hub()

    def pause():
        hub.popen.send_signal(signal.SIGSTOP)
        asyncio.get_running_loop().call_later(1, hub.popen.send_signal, signal.SIGCONT)

    result = await load("crowd", hub.url, when_running=pause, seconds=4)
    assert_sound(result)
    # A generator that waited for each answer would have just eight slow edits of 960, under its p99.
    assert result.latency["ack"].count == 960
    assert min(result.latency["ack"].p99, result.latency["delivery"].p99) > 800


async def test_light_clients_resend_through_a_crash(spawn_hub):
    hub = spawn_hub()

    def crash():
        hub.kill()
        hub.start()

    result = await load("crowd", hub.url, when_running=crash, seconds=3)
    assert_sound(result)
    assert result.counts["reconnects"] >= 8
    assert result.latency["ack"].count == 720


async def test_a_server_that_stays_away_is_not_passed(spawn_hub):
    hub = spawn_hub()
    result = await load("rooms", hub.url, when_running=hub.kill, seconds=3, patience=3)
    assert "unchecked" in result.history.faults
    assert result.errors["cleanup"] == 2


async def test_stalled_readers_are_dropped_and_catch_up(start_hub):
    hub = await start_hub(max_queue_bytes=64 * 1024)
    result = await load("slow-readers", hub.url, clients=4, rate=200, seconds=1.5)
    assert_sound(result)
    assert result.counts["reconnects"] >= 2


async def test_a_server_that_lets_stale_plans_land_is_caught(start_hub, monkeypatch):
    monkeypatch.setattr(bus, "check_plan_is_fresh", lambda *plan: None)
    result = await load("agents", (await start_hub()).url, clients=16, room_size=16, rate=40, nodes=4, seconds=1)
    assert set(result.history.faults) == {"stale_plan"}


async def test_a_log_that_was_trimmed_unread_is_not_passed(start_hub):
    hub = await start_hub(retained_commits=10, snapshot_commits=20)
    result = await load("crowd", hub.url, seconds=2)
    assert set(result.history.faults) == {"unchecked"}
