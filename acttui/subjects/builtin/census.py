"""Measuring every row of a large set, a slice at a time, between other work."""

import math
import time

from msgspec.structs import replace

from acttui.data.dataset import Dataset
from acttui.net.network import Network
from acttui.observe.diagnosis import Evidence
from acttui.protocol.findings import Finding
from acttui.train.measure import Measurement

_REST_BEFORE_NEWS, _REST_BEFORE_A_REPEAT = 2, 30  # times as long as a census takes


class Census:
    def __init__(self, network: Network, data: Dataset) -> None:
        self.measurement = Measurement(network, data)
        self._slices = self.measurement.slices()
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
        self.census: Census | None = None
        self._case: Evidence | None = None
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

    def begin(self, census: Census, case: Evidence, suspected: list[Finding]) -> None:
        self.census, self._case = census, case
        self._asked = {finding.kind for finding in suspected}

    def exact_case(self) -> Evidence:
        assert self.census and self._case
        return replace(self._case, reading=self.census.measurement.reading())

    def conclude(self, findings: list[Finding]) -> None:
        assert self.census and self._case
        self._step, self._seconds = self._case.step, self.census.seconds
        when = f"At step {self._step:,}: "
        self._findings = [replace(it, message=when + it.message) for it in findings]
        self._checked = self._asked | {finding.kind for finding in findings}
        self.census, self._done_at = None, time.monotonic()
