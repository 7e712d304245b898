"""What the worker sends to the dashboard."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from acttui.data.dataset import Summary
from acttui.live.probes import Probe
from acttui.observe.diagnosis import Finding
from acttui.observe.reading import Reading
from acttui.scenario.result import Result
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import Settings
from acttui.scenario.setup import Change, Setup
from acttui.timeline.timeline import Position

State = Literal["running", "paused", "finished", "diverged", "seeking"]


@dataclass(frozen=True)
class Loading:
    doing: str
    share: float


@dataclass(frozen=True)
class Opened:
    """What stays the same for a whole run."""

    run: int
    scenario: Scenario
    data: Summary
    sizes: tuple[int, ...]
    image: tuple[int, int] | None
    drawable_inputs: int
    """1 or 2 if the raw inputs can be laid out on the screen, otherwise 0."""
    protected: tuple[Path, ...]
    """What no export may replace."""


@dataclass(frozen=True)
class Future:
    """One side of a what-if."""

    label: str
    reading: Reading
    diverged: bool


@dataclass(frozen=True)
class Frame:
    position: Position
    branch: int
    end: int
    """The furthest step that this branch has reached."""
    changes: tuple[Change, ...]
    """The branch's changes up to its end, which may be ahead of this position."""
    goal: Position | None
    """Where the run is on its way to, when that is not simply onward."""
    state: State
    speed: float
    rate: float | None
    """Measured steps a second."""
    setup: Setup
    settings: Settings
    reading: Reading
    findings: tuple[Finding, ...]
    checking: bool
    """A sample of the rows suggests a fault, and all of them are being measured."""
    futures: tuple[Future, ...]
    chosen_future: int
    parted_at: int
    save_problem: str
    seen: dict[Probe[Any], Any]
    answered: int
    """How many commands, other than looks, have been carried out."""


@dataclass(frozen=True)
class Notice:
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Question:
    """The command was not carried out. It will be if it comes back `Confirmed`."""

    text: str
    command: object


@dataclass(frozen=True)
class Closed:
    """The worker's last word."""

    result: Result | None
    notes: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    crashed: bool = False
