"""Turns command-line words into scenarios and runs."""

from pathlib import Path
from typing import Any

from acttui.data.catalogue import BUILT_IN
from acttui.data.formats.opening import SUFFIXES
from acttui.data.idx import is_idx
from acttui.errors import InputError, about
from acttui.scenario.file import load_scenario, shipped_scenarios
from acttui.scenario.scenario import Scenario, name_for_data
lazy from acttui.store.runs import SavedRun, find_run, is_saved_run

_DATA_SUFFIXES = {*SUFFIXES, ".gz", ".zip", ".npz", ".libsvm"}


def names_data(name: str) -> bool:
    with about(name):
        return (
            name in BUILT_IN
            or Path(name).suffix.lower() in _DATA_SUFFIXES
            or (is_idx(Path(name)) and name not in shipped_scenarios())
        )


def scenario_or_data(name: str | None, values: dict[str, Any]) -> Scenario:
    """A scenario by path or name, or the default one on the data that `name` stands for."""
    if name and names_data(name):
        values = {"source": name} | values
    elif name and name.endswith(".safetensors"):
        raise InputError(f"{name}: give weights with --set weights=FILE, or to `acttui predict`")
    elif name is not None:
        return load_scenario(name, **values)
    source = values.get("source", Scenario().settings.source)
    return Scenario(name_for_data(source)).with_settings(values)


def run_or_scenario(name: str, values: dict[str, Any]) -> SavedRun | Scenario:
    if not is_saved_run(name):
        return scenario_or_data(name, values)
    if values:
        raise InputError(f"a saved run is taken as it is, so `{next(iter(values))}` cannot be set")
    return find_run(name)
