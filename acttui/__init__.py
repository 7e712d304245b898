"""See and steer what activation functions do to a network as it learns."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from acttui.cli.from_python import dashboard, replay
    from acttui.errors import InputError
    from acttui.scenario.file import load_scenario
    from acttui.scenario.result import Result
    from acttui.subjects.pytorch.api import check, watch

__version__ = "0.2.0"
__all__ = ["InputError", "Result", "check", "dashboard", "load_scenario", "replay", "watch"]

_HOMES = {
    "InputError": "acttui.errors",
    "Result": "acttui.scenario.result",
    "load_scenario": "acttui.scenario.file",
    "replay": "acttui.cli.from_python",
    "dashboard": "acttui.cli.from_python",
    "check": "acttui.subjects.pytorch.api",
    "watch": "acttui.subjects.pytorch.api",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `acttui --help` does not wait for NumPy.
    if name not in _HOMES:
        raise AttributeError(f"module 'acttui' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
