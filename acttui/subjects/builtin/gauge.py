"""Steady figures for the curves of a large set, from a copy of the network, a slice at a time."""

import math
import time

from msgspec.structs import replace

from acttui.protocol.reading import Reading
from acttui.subjects.builtin.census import Census
from acttui.timeline.timeline import Branch
from acttui.train.case import Case
from acttui.train.measure import Scoring

ROWS = {"train": 2000, "test": 5000}
_REST, _REST_WHEN_FLAT_OUT = 1, 15  # times as long as it takes


class Gauge:
    def __init__(self) -> None:
        self._work: tuple[Census[Scoring], Branch, Case, int] | None = None
        self._done_at, self._seconds = -math.inf, 0.0

    def is_due(self, flat_out: bool) -> bool:
        rest = _REST_WHEN_FLAT_OUT if flat_out else _REST
        return self._work is None and time.monotonic() - self._done_at > rest * self._seconds

    def begin(self, branch: Branch, case: Case, finding_bits: int) -> None:
        parts = {part: case.data.parts[part][:rows] for part, rows in ROWS.items()}
        self._work = (
            Census(Scoring(case.network.copy(), case.data, parts)),
            branch,
            case,
            finding_bits,
        )

    def do_a_slice(self) -> bool:
        """True if there was work to do. What it finds goes into the branch's history."""
        if self._work is None:
            return False
        census, branch, case, finding_bits = self._work
        if census.do_a_slice():
            fits = census.measurement.fits()
            reading: Reading = replace(case.reading, is_steady=True, **fits)
            branch.history.add(case.step, reading, finding_bits)
            self._work, self._done_at, self._seconds = None, time.monotonic(), census.seconds
        return True
