"""What the dashboard can ask of the worker."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from acttui.live.probes import Probe
from acttui.scenario.scenario import Scenario


@dataclass(frozen=True)
class Open:
    """Start on a scenario, or go on with the saved run in a folder."""

    what: Scenario | Path
    speed: float | None = None
    """Steps a second; infinity for as fast as it goes; None for a pace that suits the run."""
    paused: bool = False
    files: dict[str, Path] = field(default_factory=dict)
    """Exports to write on quitting, by kind."""
    force: bool = False
    as_lesson: bool = False
    """Make none of the scenario's events until asked: they may be the learner's to make."""


@dataclass(frozen=True)
class Look:
    """Send a frame with these in it: at once, or else when there is something new."""

    run: int
    """The `Opened.run` that the probes were made for."""
    probes: frozenset[Probe[Any]]
    at_once: bool = False


@dataclass(frozen=True)
class Nudge:
    """The next or previous value of a setting. The worker knows which that is."""

    setting: str
    direction: int
    layer: int | None


@dataclass(frozen=True)
class Steer:
    """New settings. Those that cannot change mid-run start a new run."""

    values: dict[str, Any]
    layer: int | None = None


@dataclass(frozen=True)
class TogglePause:
    pass


@dataclass(frozen=True)
class Hold:
    """Stand still while a dialog that is about this step is open."""

    on: bool


@dataclass(frozen=True)
class Confirmed:
    """A command that the user has been asked about, and wants all the same."""

    command: object


@dataclass(frozen=True)
class StepOnce:
    pass


@dataclass(frozen=True)
class ChangeSpeed:
    direction: int


@dataclass(frozen=True)
class Travel:
    direction: int
    distance: str = "stride"
    """step, stride or end."""


@dataclass(frozen=True)
class Jump:
    branch: int
    step: int
    made: int
    watched: bool = False
    """Train there at a pace that can be watched, in place of skipping."""


@dataclass(frozen=True)
class Undo:
    pass


@dataclass(frozen=True)
class Restart:
    pass


@dataclass(frozen=True)
class WhatIf:
    setting: str
    choices: list[Any]
    layer: int | None


@dataclass(frozen=True)
class ChooseFuture:
    index: int


@dataclass(frozen=True)
class NextFuture:
    direction: int


@dataclass(frozen=True)
class EndWhatIf:
    adopt: bool


@dataclass(frozen=True)
class Export:
    kind: str
    path: Path
    overwrite: bool


@dataclass(frozen=True)
class Quit:
    pass
