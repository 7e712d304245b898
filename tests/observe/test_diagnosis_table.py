"""Sick networks get their cause named, and healthy ones get no finding, on ten seeds each."""

from functools import cache

import pytest

from tests.support.runs import on_seeds
from tests.support.setups import HEALTHY, SICK

pytestmark = pytest.mark.slow
SEEDS = range(100, 110)


@cache
def sick_runs(name):
    return on_seeds(SICK[name][1], SEEDS)


def causes(run):
    return [finding.kind for finding in run.findings if not finding.symptom_of]


def test_sick_runs_get_their_cause():
    missed = {
        name: [causes(run) for run in sick_runs(name) if kind not in causes(run)]
        for name, (kind, _) in SICK.items()
    }
    missed = {name: found for name, found in missed.items() if found}
    assert sum(map(len, missed.values())) <= 0.05 * len(SICK) * len(SEEDS), missed
    assert all(len(found) <= 3 for found in missed.values()), missed


def test_healthy_runs_get_none():
    alarms = {
        name: [causes(run) for run in on_seeds(plan, SEEDS) if run.findings]
        for name, plan in HEALTHY.items()
    }
    assert sum(map(len, alarms.values())) <= 0.05 * len(HEALTHY) * len(SEEDS), alarms
    assert max(map(len, alarms.values())) <= 3, alarms
