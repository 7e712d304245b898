import importlib.util

import pytest


def pytest_ignore_collect(collection_path, config):
    """These import torch at the top. Under --no-skips, its absence is an error."""
    return None if importlib.util.find_spec("torch") or config.getoption("--no-skips") else True


@pytest.fixture(autouse=True)
def seeded(torch):
    torch.manual_seed(0)


@pytest.fixture
def unhurried(monkeypatch):
    """Which steps are looked at no longer depends on how busy the machine is."""
    monkeypatch.setattr("acttui.probe.schedule._CLOSE_ALLOWANCE", 1000)
