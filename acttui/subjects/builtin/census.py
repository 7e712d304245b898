"""Measuring every row of a large set, a slice at a time, between other work."""

import math
import time
from dataclasses import replace

from msgspec import structs

from acttui.protocol.findings import Finding
from acttui.train.case import Case
from acttui.train.measure import Measurement, Scoring

_REST_BEFORE_NEWS, _REST_BEFORE_A_REPEAT = 2, 30  # times as long as a census takes


class Census[Work: Scoring]:
    def __init__(self, measurement: Work) -> None:
        self.measurement = measurement
        self._slices = measurement.slices()
        self.seconds = 0.0

    def do_a_slice(self) -> bool:
        """True once every row is in."""
        started = time.monotonic()
        done = next(self._slices, "done") == "done"
        self.seconds += time.monotonic() - started
        return done


class SecondOpinion:
    """What every row says of the faults that a sample suggests, while the run goes on.

    It holds for one stretch of a branch: after a change, the run needs another.
    """

    def __init__(self, stretch: tuple[int, int]) -> None:
        self.stretch = stretch
        self.census: Census[Measurement] | None = None
        self._case: Case | None = None
        self._asked: set[str] = set()
        self._checked: set[str] = set()
        self._findings: list[Finding] = []
        self._step, self._done_at, self._seconds = 0, -math.inf, 0.0

    def confirmed(self, suspected: list[Finding], step: int) -> list[Finding]:
        kinds = {finding.kind for finding in suspected}
        return [it for it in self._findings if it.kind in kinds and self._step <= step]

    def has_checked(self, suspected: list[Finding]) -> bool:
        return all(finding.kind in self._checked for finding in suspected)

    def is_due(self, suspected: list[Finding]) -> bool:
        rest = _REST_BEFORE_A_REPEAT if self.has_checked(suspected) else _REST_BEFORE_NEWS
        return bool(suspected) and time.monotonic() - self._done_at > rest * self._seconds

    def begin(self, case: Case, suspected: list[Finding]) -> None:
        self._case = replace(case, network=case.network.copy())
        self.census = Census(Measurement(self._case.network, case.data))
        self._asked = {finding.kind for finding in suspected}

    def exact_case(self) -> Case:
        assert self.census and self._case
        return replace(self._case, reading=self.census.measurement.reading())

    def conclude(self, findings: list[Finding]) -> None:
        assert self.census and self._case
        self._step, self._seconds = self._case.step, self.census.seconds
        when = f"At step {self._step:,}: "
        self._findings = [structs.replace(it, message=when + it.message) for it in findings]
        self._checked = self._asked | {finding.kind for finding in findings}
        self.census, self._done_at = None, time.monotonic()
