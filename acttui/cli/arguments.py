"""Turns command-line words into scenarios, and checks where results are to go."""

from collections.abc import Iterable
from pathlib import Path

from acttui.data.catalogue import BUILT_IN
from acttui.errors import InputError, about
from acttui.files import check_writable
from acttui.scenario.file import load_scenario, shipped_scenarios
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import parse_assignments

_DATA_SUFFIXES = {".csv", ".tsv", ".txt", ".tab", ".gz", ".npz", ".data"}


def scenario_or_data(name: str | None, assignments: list[str]) -> Scenario:
    """A scenario by path or name, or the default one on the data that `name` stands for."""
    values = parse_assignments(assignments)
    with about(name):
        is_data = name and (
            name in BUILT_IN
            or Path(name).suffix.lower() in _DATA_SUFFIXES
            or (Path(name).is_dir() and name not in shipped_scenarios())
        )
    if is_data:
        values = {"source": name} | values
    elif name is not None:
        return load_scenario(name, **values)
    source = Path(values.get("source", Scenario().settings.source))
    return Scenario(source.name.partition(".")[0] or "run").with_settings(values)


def check_outputs(outputs: Iterable[Path | None], scenarios: Iterable[Scenario]) -> None:
    """Refuse an output that cannot be written, or that would replace an input or another output."""
    inputs = (it for s in scenarios for it in (s.origin, s.settings.source, s.settings.weights))
    taken = {Path(name).resolve() for name in inputs if name and name not in BUILT_IN}
    for path in filter(None, outputs):
        check_writable(path)
        if path.resolve() in taken and not path.is_char_device():
            raise InputError(f"{path} is already in use by this command; choose another name")
        taken.add(path.resolve())
