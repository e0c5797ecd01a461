"""Percentiles, the generator's self-check, thresholds, the ramp and the report."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from canvasbus.load.history.verdict import Verdict
from canvasbus.load.messages import Usage, Window
from canvasbus.load.plan import RunPlan
from canvasbus.load.ramp import ramp
from canvasbus.load.report.page import render
from canvasbus.load.samples import Histogram, Samples
from canvasbus.load.script import Shape
from canvasbus.load.summary import summarize
from canvasbus.load.thresholds import Thresholds


def result_of(clients=10, ack=0.02, lag=0.001, cpu=0.5, fault=None, error=None):
    samples, verdict = Samples(), Verdict()
    if ack:
        samples.latencies["ack"][0].add(ack)
    samples.latencies["lag"][0].add(lag)
    samples.counts["acknowledged"][0] = 100
    if fault:
        verdict.fault(fault, "an example")
    if error:
        samples.errors["policy"], samples.first_errors["policy"] = 1, error
    plan = RunPlan("crowd", Shape(clients=clients, seconds=1), ("http://127.0.0.1:1",))
    return summarize(plan, Window(0, 1), samples, [Usage(cpu)], [], verdict)


@given(st.lists(st.floats(1e-4, 100), min_size=1), st.sampled_from([0.5, 0.99, 0.999, 1]))
def test_a_percentile_is_never_low_and_at_most_two_percent_high(values, share):
    halves = Histogram(), Histogram()
    for index, value in enumerate(values):
        halves[index % 2].add(value)
    exact = sorted(values)[math.ceil(share * len(values)) - 1]
    assert exact <= Histogram(halves).quantile(share) <= exact * 1.021


@given(st.integers(1, 500), st.none() | st.integers(1, 60), st.integers(1, 16))
def test_every_client_is_in_one_process(clients, room_size, processes):
    shares = RunPlan("rooms", Shape(clients, room_size), (), processes=processes).shares()
    assert [index for share in shares for index in share] == list(range(clients))
    assert all(shares)


@pytest.mark.parametrize(
    ("figures", "is_bottleneck"),
    [({}, False), ({"cpu": 0.97}, True), ({"lag": 0.04, "ack": 0.1}, True), ({"lag": 0.008, "ack": 0.01}, False)],
)
def test_the_generator_says_when_it_was_the_bottleneck(figures, is_bottleneck):
    assert (result_of(**figures).generator.bottleneck is not None) == is_bottleneck


@pytest.mark.parametrize(
    ("thresholds", "figures", "failure"),
    [
        (Thresholds(max_p99=21, min_rate=100), {}, None),
        (Thresholds(max_p99=19), {}, "ack p99"),
        (Thresholds(max_p99=19), {"ack": None}, "no edit was timed"),
        (Thresholds(min_rate=101), {}, "under the minimum"),
        (Thresholds(), {"error": "no"}, "errors"),
        (Thresholds(max_errors=1), {"error": "no"}, None),
        (Thresholds(), {"fault": "unchecked"}, "history"),
    ],
)
def test_thresholds(thresholds, figures, failure):
    thresholds.apply(result := result_of(**figures))
    assert result.ok == (failure is None)
    assert result.ok or failure in result.failures[0]


async def ramp_up_to(capacity, shape, most=10_000, fault=None):
    async def step(clients):
        is_over = clients > capacity
        result = result_of(clients, ack=0.5 if is_over else 0.01, fault=fault if is_over else None)
        Thresholds(max_p99=100).apply(result)
        return result

    return await ramp(shape, most, step)


@pytest.mark.parametrize("shape", [Shape(50), Shape(200, room_size=4), Shape(8, room_size=4)])
@pytest.mark.parametrize("capacity", [4, 37, 50, 730, 9_000])
async def test_a_ramp_finds_the_capacity_within_a_tenth(shape, capacity):
    found = await ramp_up_to(capacity, shape)
    assert found.ok
    assert capacity * 0.9 - (shape.room_size or 0) <= found.best.load.clients <= capacity
    assert len(found.steps) < 18


async def test_a_ramp_ends_at_its_limits_and_at_a_wrong_history():
    assert (await ramp_up_to(1, Shape(50))).best is None
    assert (await ramp_up_to(900, Shape(50), most=300)).best.load.clients == 300
    assert (await ramp_up_to(60, Shape(50), fault="unanswered")).ok
    wrong = await ramp_up_to(60, Shape(50), fault="lost")
    assert (wrong.ok, len(wrong.steps)) == (False, 2)


async def test_the_report_is_self_contained_and_keeps_text_as_text():
    page = render(result_of(error="<script>alert($body)</script>"))
    assert "&lt;script&gt;alert($body)" in page
    assert page.count("<svg") == 3
    assert not any(reference in page for reference in ("<script", "<link", "src="))
    assert "Latency by load" in render(await ramp_up_to(70, Shape(50)))
