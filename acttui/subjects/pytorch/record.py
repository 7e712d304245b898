"""All that can be shown of a watched run. It is what a dashboard reads, and what is saved."""

import math
from typing import Any

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from acttui.arrays import Array
from acttui.observe.history import History
from acttui.protocol.findings import Finding
from acttui.protocol.frame import GOING_ON, Mark, State
from acttui.protocol.probes import WeightRow
from acttui.protocol.reading import Fit, Reading
from acttui.protocol.wire import decode, encode
from acttui.subjects.pytorch.function import Function

_MOST_SNAPSHOTS, _MOST_BYTES = 200, 24_000_000


class SiteDetail(Struct, frozen=True):
    function: int
    """Its place in `Record.functions`."""
    inputs: Array
    weights: Array
    update_ratio: float
    is_past: bool = False
    """Only an earlier training has used it. It keeps its place for the sake of earlier frames."""


class Snapshot(Struct, frozen=True):
    step: int
    reading: Reading
    findings: tuple[Finding, ...] = ()
    details: tuple[SiteDetail, ...] = ()
    weights: tuple[WeightRow, ...] = ()
    rate: float | None = None
    rate_scale: float = 1.0
    doubt: str = ""

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        units = sum(layer.units for layer in self.reading.layers)
        samples = sum(it.inputs.nbytes + it.weights.nbytes + 1500 for it in self.details)
        return 5 * units + samples + 300 * len(self.weights)

    @property
    def past(self) -> list[int]:
        return [at for at, it in enumerate(self.details) if it.is_past]

    def without_the_past(self) -> Snapshot:
        kept = [at for at, it in enumerate(self.details) if not it.is_past]
        numbers: dict[int | None, int] = {at + 1: number for number, at in enumerate(kept, 1)}
        return replace(
            self,
            reading=replace(self.reading, layers=tuple(self.reading.layers[at] for at in kept)),
            findings=tuple(replace(it, layer=numbers.get(it.layer)) for it in self.findings),
            details=tuple(self.details[at] for at in kept),
        )


NOTHING_YET = Snapshot(0, Reading((), Fit(), exact=False))


class Record(Struct):
    command: str
    state: State = "waiting"
    step: int = 0
    loss: float = math.nan
    """Of the last step."""
    recent_loss: float = math.nan
    """The mean of the steps since the one before it on the curve."""
    not_finite_since: int | None = None
    steps_a_second: float | None = None
    exit_status: int | None = None
    """As a shell gives it. None until the program ends, and for one that acttui did not start."""
    snapshots: list[Snapshot] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    edits: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    fault: str = ""
    printed: list[str] | None = None
    """The program's latest output, if it goes to acttui."""

    @property
    def latest(self) -> Snapshot:
        return self.snapshots[-1] if self.snapshots else NOTHING_YET

    @property
    def reading_now(self) -> Reading:
        """The loss is known at every step, and the rest only at some."""
        return replace(self.latest.reading, train=Fit(self.recent_loss))

    @property
    def has_ended(self) -> bool:
        return self.state not in GOING_ON

    def add(self, snapshot: Snapshot) -> None:
        """When they are too many, the one whose neighbours are nearest, for its age, goes."""
        snapshots = self.snapshots
        if snapshots and snapshots[-1].step == snapshot.step:
            snapshots.pop()
        snapshots.append(snapshot)
        while len(snapshots) > max(min(_MOST_SNAPSHOTS, _MOST_BYTES // (snapshot.size + 1)), 4):
            steps = np.array([it.step for it in snapshots])
            gaps = (steps[2:] - steps[:-2]) / np.sqrt(steps[-1] - steps[1:-1])
            del snapshots[1 + int(gaps.argmin())]

    def place_of(self, function: Function) -> int:
        """A learned α is in each reading, so its function is kept only once."""
        for place, known in enumerate(self.functions):
            is_same = function.name == "prelu" or np.array_equal(known.y, function.y, True)
            if known.name == function.name and is_same:
                return place
        self.functions.append(function)
        return len(self.functions) - 1


class _Stored(Struct):
    record: Record
    curves: dict[str, np.ndarray[Any, Any]]
    batch_losses: Array
    batch_span: tuple[int, int]


def to_bytes(record: Record, history: History) -> bytes:
    samples, losses = history.samples, history.losses
    curves = {name: samples[name] for name in samples.dtype.names or ()}
    return encode(_Stored(record, curves, losses.table, (losses.width, losses.recorded)))


def from_bytes(contents: bytes) -> tuple[Record, History]:
    stored = decode(contents, _Stored)
    history = History.empty(tuple(layer.units for layer in stored.record.latest.reading.layers))
    history.samples = np.zeros(len(stored.curves["step"]), history.samples.dtype)
    for name in stored.curves.keys() & set(history.samples.dtype.names or ()):
        history.samples[name] = stored.curves[name]
    history.losses.table = stored.batch_losses
    history.losses.width, history.losses.recorded = stored.batch_span
    return stored.record, history
