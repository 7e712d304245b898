"""Steady figures for the curves of a large set, from a copy of the network, a slice at a time."""

import math
import time
from dataclasses import dataclass

from msgspec.structs import replace

from acttui.protocol.reading import Reading
from acttui.subjects.builtin.census import Census
from acttui.timeline.cursor import Cursor
from acttui.timeline.timeline import Branch
from acttui.train.case import Case
from acttui.train.measure import Scoring

_ROWS = {"train": 2000, "validation": 2000, "test": 5000}
_PERIOD, _LONGEST_PERIOD = 2, 12  # times as long as a measurement takes


@dataclass(frozen=True)
class _Work:
    census: Census[Scoring]
    branch: Branch
    made: int
    case: Case
    finding_bits: int


class Gauge:
    def __init__(self) -> None:
        self._work: _Work | None = None
        self._done: _Work | None = None
        self._began_at, self._period = -math.inf, _PERIOD

    def is_due(self) -> bool:
        seconds = self._done.census.seconds if self._done else 0
        return self._work is None and time.monotonic() - self._began_at > self._period * seconds

    def begin(self, cursor: Cursor, case: Case, finding_bits: int, flat_out: bool) -> None:
        parts = {part: case.data.parts[part][:rows] for part, rows in _ROWS.items()}
        census = Census(Scoring(case.network.copy(), case.data, parts))
        self._work = _Work(census, cursor.branch, cursor.made, case, finding_bits)
        self._began_at = time.monotonic()
        # Where it takes time from training, it backs off as the curves settle.
        self._period = min(_PERIOD + case.age // 200, _LONGEST_PERIOD) if flat_out else _PERIOD

    def do_a_slice(self) -> bool:
        """True if there was work to do. What it finds goes into the branch's history."""
        if (work := self._work) is None:
            return False
        if any(work.census.do_a_slice() for _ in range(3)):  # with no backward pass, they are short
            reading = replace(work.case.reading, is_steady=True, **work.census.measurement.fits())
            work.branch.history.add(work.case.step, reading, work.finding_bits)
            self._work, self._done = None, work
        return True

    def steadied(self, sample: Reading, cursor: Cursor) -> Reading:
        """With the curves' latest figures in place of its own, if those are recent enough."""
        done = self._done
        if not done or done.branch is not cursor.branch or done.made != cursor.made:
            return sample
        if not 0 <= cursor.step - done.case.step <= cursor.state.descent.steps / 3:
            return sample
        return replace(sample, **done.census.measurement.fits())
