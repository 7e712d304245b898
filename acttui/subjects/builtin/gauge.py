"""Steady figures for the curves of a large set, from a copy of the network, a slice at a time."""

import math
import time

from msgspec.structs import replace

from acttui.protocol.reading import Reading
from acttui.subjects.builtin.census import Census
from acttui.timeline.timeline import Branch
from acttui.train.case import Case
from acttui.train.measure import Scoring

_ROWS = {"train": 2000, "test": 5000}
_PERIOD, _LONGEST_PERIOD = 2, 12  # times as long as a measurement takes


class Gauge:
    def __init__(self) -> None:
        self._work: tuple[Census[Scoring], Branch, Case, int] | None = None
        self._began_at, self._seconds, self._period = -math.inf, 0.0, _PERIOD

    def is_due(self) -> bool:
        return (
            self._work is None and time.monotonic() - self._began_at > self._period * self._seconds
        )

    def begin(self, branch: Branch, case: Case, finding_bits: int, flat_out: bool) -> None:
        parts = {part: case.data.parts[part][:rows] for part, rows in _ROWS.items()}
        scoring = Scoring(case.network.copy(), case.data, parts)
        self._work, self._began_at = (Census(scoring), branch, case, finding_bits), time.monotonic()
        # Where it takes time from training, it backs off as the curves settle.
        self._period = min(_PERIOD + case.age // 200, _LONGEST_PERIOD) if flat_out else _PERIOD

    def do_a_slice(self) -> bool:
        """True if there was work to do. What it finds goes into the branch's history."""
        if self._work is None:
            return False
        census, branch, case, finding_bits = self._work
        if any(census.do_a_slice() for _ in range(3)):  # with no backward pass, they are short
            fits = census.measurement.fits()
            reading: Reading = replace(case.reading, is_steady=True, **fits)
            branch.history.add(case.step, reading, finding_bits)
            self._work, self._seconds = None, census.seconds
        return True
