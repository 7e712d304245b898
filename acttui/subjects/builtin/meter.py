"""Measures a live run often enough to watch, however large its data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import Rows
from acttui.net.network import Network
from acttui.observe.monitor import finding_bits
from acttui.protocol.findings import Finding
from acttui.protocol.probes import Probe
from acttui.protocol.reading import Reading
from acttui.scenario.result import Result
from acttui.subjects.builtin.census import Census, SecondOpinion
from acttui.subjects.builtin.gauge import Gauge
from acttui.timeline.branching_run import BranchingRun
from acttui.timeline.cursor import Cursor
from acttui.train.case import Case
from acttui.train.judge import case_of, findings_of, make_result
from acttui.train.measure import Measurement, slice_rows, trace, work_per_row
from acttui.train.trainer import Position

_WORK_FOR_EXACT = 200_000_000  # past this, a running network is measured on a sample


@dataclass(frozen=True)
class Scene:
    """A cursor as it was last measured. Probes take what they need from it."""

    run: BranchingRun
    place: tuple[int, Position]
    diverged: bool
    case: Case
    measurement: Measurement
    findings: list[Finding]
    """Those that rest on every row."""
    suspected: list[Finding]
    """Those that a sample suggests."""

    @property
    def network(self) -> Network:
        return self.case.network

    @property
    def reading(self) -> Reading:
        return self.case.reading

    def result(self) -> Result:
        scenario = self.run.scenario
        return make_result(scenario.name, self.case, self.findings, scenario.settings.seed)


Answers = dict[type[Probe[Any]], Callable[[Scene, Any], object]]


class Witnesses:
    """Rows that have been seen to fire rarely firing units.

    A sample alone would call those units dead. Any row that fires one proves that it is not.
    """

    def __init__(self, train: Rows, hidden: tuple[int, ...]) -> None:
        self._train, self._next = train, 0
        self._rows = [np.full(units, -1) for units in hidden]

    def seen_firing(self, network: Network, sample: Reading) -> list[Array] | None:
        silent = [layer.firing == 0 for layer in sample.layers]
        if not any(units.any() for units in silent):
            return None
        size = slice_rows(network)
        known = np.unique(np.concatenate([r[s] for r, s in zip(self._rows, silent, strict=True)]))
        roving = (self._next + np.arange(size)) % len(self._train)
        self._next = int(roving[-1]) + 1
        rows = np.concatenate([known[known >= 0][: 2 * size], roving])
        seen: list[Array] = []
        sites = trace(network, self._train.x[rows]).sites
        for witness, site, layer in zip(self._rows, sites, network.activations, strict=True):
            on = ~layer.is_off(site.z, network.params)
            fires = np.asarray(on.any(1))
            witness[fires] = rows[np.where(on, np.abs(site.z), -1).argmax(1)[fires]]
            seen.append(fires)
        return seen


class Meter:
    def __init__(self, run: BranchingRun) -> None:
        self._run = run
        self._witnesses = Witnesses(run.data.train, run.scenario.settings.hidden)
        self._scenes: dict[Cursor, Scene] = {}
        self._census: tuple[Scene, Census[Measurement]] | None = None
        self._gauge = Gauge()
        self._opinions: dict[Cursor, SecondOpinion] = {}
        self.censuses_done = 0

    def mark(self, cursor: Cursor) -> Scene:
        """The cursor as it is now, which goes into the history however lately that grew."""
        return self.scene(cursor, landmark=True)

    def scene(self, cursor: Cursor, *, landmark: bool = False) -> Scene:
        scene, place = self._scenes.get(cursor), (cursor.branch.number, cursor.position)
        if scene and (scene.place, scene.diverged) == (place, cursor.stopped):
            if landmark and cursor.branch.history.last_step < cursor.step:
                return self._keep(cursor, scene.measurement, scene.reading, landmark)
            return scene
        network, data = cursor.network(), cursor.data
        affordable = work_per_row(network) * sum(map(len, data.parts.values())) <= _WORK_FOR_EXACT
        most_rows = None if affordable else slice_rows(network)
        measurement = Measurement(network, data, most_rows).finish()
        reading = measurement.reading()
        if not reading.exact and (seen := self._witnesses.seen_firing(network, reading)):
            reading = measurement.reading(seen)
        if not reading.exact:
            reading = self._gauge.steadied(reading, cursor)
        return self._keep(cursor, measurement, reading, landmark)

    def _keep(
        self, cursor: Cursor, measurement: Measurement, reading: Reading, landmark: bool
    ) -> Scene:
        history = cursor.branch.history
        gap = 0 if landmark else cursor.step // 400
        record = cursor.position >= cursor.branch.end and cursor.step >= history.last_step + gap
        case = case_of(cursor, reading, is_final=cursor.step == self._run.scenario.settings.steps)
        findings = findings_of(cursor, case, history, record)
        suspected = [] if reading.exact else [it for it in findings if it.kind != "diverged"]
        if suspected:
            findings = [finding for finding in findings if finding not in suspected]
            findings += self._opinion(cursor).confirmed(suspected, cursor.step)
        scene = Scene(
            run=self._run,
            place=(cursor.branch.number, cursor.position),
            diverged=cursor.stopped,
            case=case,
            measurement=measurement,
            findings=findings,
            suspected=suspected,
        )
        cursors = self._run.cursors
        self._scenes = {it: kept for it, kept in self._scenes.items() if it in cursors}
        self._opinions = {it: kept for it, kept in self._opinions.items() if it in cursors}
        self._scenes[cursor] = scene
        return scene

    def _opinion(self, cursor: Cursor) -> SecondOpinion:
        stretch = cursor.branch.number, cursor.made
        if cursor not in self._opinions or self._opinions[cursor].stretch != stretch:
            self._opinions[cursor] = SecondOpinion(stretch)
        return self._opinions[cursor]

    def is_checking(self, cursor: Cursor) -> bool:
        return not self._opinion(cursor).has_checked(self.scene(cursor).suspected)

    def check_a_slice(self, cursor: Cursor) -> bool:
        """While the run goes on, check what is suspected. True if there was work to do."""
        opinion, scene = self._opinion(cursor), self._scenes.get(cursor)
        if opinion.census is None:
            if not scene or not opinion.is_due(scene.suspected):
                return False
            scene = self.scene(cursor)
            opinion.begin(scene.case, scene.suspected)
        elif opinion.census.do_a_slice():
            case = opinion.exact_case()
            opinion.conclude(findings_of(cursor, case, cursor.branch.history, record=False))
        return True

    def steady_a_slice(self, cursor: Cursor, flat_out: bool) -> bool:
        """While the run goes on, measure more rows for its curves. True if there was work to do."""
        last = self._scenes.get(cursor)
        is_needed = last and not last.reading.exact and cursor.position >= cursor.branch.end
        if is_needed and self._gauge.is_due():
            scene = self.scene(cursor)
            self._gauge.begin(cursor, scene.case, finding_bits(scene.suspected), flat_out)
        return self._gauge.do_a_slice()

    def confirm_a_slice(self) -> bool:
        """While the run stands still, work towards exact figures. True if there was work to do."""
        if self._gauge.do_a_slice():
            return True
        cursor = next((it for it in self._run.cursors if not self.scene(it).reading.exact), None)
        if cursor is None:
            return False
        scene = self.scene(cursor)
        if not self._census or self._census[0] is not scene:
            self._census = scene, Census(Measurement(scene.network, cursor.data))
        census = self._census[1]
        if census.do_a_slice():
            self._keep(cursor, census.measurement, census.measurement.reading(), landmark=True)
            self._census = None
            self.censuses_done += 1
        return True
