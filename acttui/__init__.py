"""See and steer what activation functions do to a network as it learns."""

# Lazy, so that `acttui --help` does not wait for NumPy.
lazy from acttui.cli.from_python import dashboard, replay
lazy from acttui.errors import InputError
lazy from acttui.scenario.file import load_scenario
lazy from acttui.scenario.result import Result
lazy from acttui.subjects.pytorch.api import check, watch

__version__ = "0.2.0"
__all__ = ["InputError", "Result", "check", "dashboard", "load_scenario", "replay", "watch"]
