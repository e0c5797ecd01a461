"""The long run in brief: each fault once, with a fixed seed."""

from random import Random

import pytest

from tests.faults import faults
from tests.faults.run import SCENARIOS, has_passed, run, shuffled


@pytest.mark.timeout(600)
async def test_no_fault_loses_repeats_or_reorders_an_acknowledged_edit(tmp_path):
    scenario = SCENARIOS["single"]
    verdict = await run(scenario, tmp_path, shuffled(scenario.faults, len(scenario.faults), Random(1)), seed=1)
    assert verdict.ok, str(verdict)
    assert min(verdict.counts[name] for name in ("acknowledged", "rejected", "plans")) > 0


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", ["restore", "sentinel", "cluster-waiting"])
async def test_a_lost_tail_is_reported_or_never_acknowledged(name, tmp_path):
    scenario = SCENARIOS[name]
    plan = [faults.restore_older_file if name == "restore" else faults.fail_over]
    verdict = await run(scenario, tmp_path, plan, seed=1)
    assert has_passed(scenario, verdict), str(verdict)
    assert verdict.counts["acknowledged"] > 0
    assert bool(verdict.counts["resets"]) >= bool(verdict.faults["lost_reported"])
