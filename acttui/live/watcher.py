"""Measures a live run often enough to watch, however large its data."""

from dataclasses import dataclass, replace

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import Rows
from acttui.live.census import Census, SecondOpinion
from acttui.net.network import Network
from acttui.observe.diagnosis import Finding
from acttui.observe.reading import Reading
from acttui.scenario.result import Result
from acttui.timeline.session import Session
from acttui.timeline.timeline import Position, Runner
from acttui.train.judge import evidence, examine, make_result
from acttui.train.measure import Measurement, slice_rows, trace, work_per_row

_WORK_FOR_EXACT = 200_000_000  # past this, a running network is measured on a sample


@dataclass(frozen=True)
class Scene:
    """A runner as it was last measured. Probes take what they need from it."""

    session: Session
    place: tuple[int, Position]
    diverged: bool
    network: Network
    measurement: Measurement
    reading: Reading
    findings: list[Finding]
    """Those that rest on every row."""
    suspected: list[Finding]
    """Those that a sample suggests."""

    def result(self, seconds: float = 0.0) -> Result:
        trainer = self.session.runner.trainer
        return make_result(
            self.session.scenario.name, trainer, self.reading, self.findings, seconds
        )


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
        seen = []
        for witness, layer in zip(
            self._rows, trace(network, self._train.x[rows]).layers, strict=True
        ):
            fires = (layer.z > 0).any(1)
            witness[fires] = rows[layer.z.argmax(1)[fires]]
            seen.append(fires)
        return seen


class Watcher:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._witnesses = Witnesses(session.data.train, session.scenario.settings.hidden)
        self._scenes: dict[Runner, Scene] = {}
        self._census: tuple[Scene, Census] | None = None
        self._opinions: dict[Runner, SecondOpinion] = {}

    def scene(self, runner: Runner, *, landmark: bool = False) -> Scene:
        """The runner as it is now. A `landmark` always goes into the history."""
        scene, trainer = self._scenes.get(runner), runner.trainer
        now = (runner.branch.number, runner.position), trainer.stopped
        if scene and (scene.place, scene.diverged) == now:
            if landmark and runner.branch.history.last_step < trainer.step:
                return self._keep(runner, scene.measurement, scene.reading, landmark)
            return scene
        network, data = trainer.network(), trainer.data
        affordable = work_per_row(network) * (len(data.train) + len(data.test)) <= _WORK_FOR_EXACT
        most_rows = None if affordable else slice_rows(network)
        measurement = Measurement(network, trainer.setup, data, most_rows).finish()
        reading = measurement.reading()
        if not reading.exact and (seen := self._witnesses.seen_firing(network, reading)):
            reading = measurement.reading(seen)
        return self._keep(runner, measurement, reading, landmark)

    def _keep(
        self, runner: Runner, measurement: Measurement, reading: Reading, landmark: bool
    ) -> Scene:
        trainer, history = runner.trainer, runner.branch.history
        gap = 0 if landmark else trainer.step // 400
        record = runner.position >= runner.branch.end and trainer.step >= history.last_step + gap
        case = evidence(trainer, reading)
        findings = examine(case, history, trainer.initial_setup, runner.made, record)
        suspected = [] if reading.exact else [it for it in findings if it.kind != "diverged"]
        if suspected:
            findings = [finding for finding in findings if finding not in suspected]
            findings += self._opinion(runner).confirmed(suspected, trainer.step)
        scene = Scene(
            session=self._session,
            place=(runner.branch.number, runner.position),
            diverged=trainer.stopped,
            network=trainer.network(),
            measurement=measurement,
            reading=reading,
            findings=findings,
            suspected=suspected,
        )
        runners = self._session.runners
        self._scenes = {it: kept for it, kept in self._scenes.items() if it in runners}
        self._opinions = {it: kept for it, kept in self._opinions.items() if it in runners}
        self._scenes[runner] = scene
        return scene

    def _opinion(self, runner: Runner) -> SecondOpinion:
        stretch = runner.branch.number, runner.position.made
        if runner not in self._opinions or self._opinions[runner].stretch != stretch:
            self._opinions[runner] = SecondOpinion(stretch)
        return self._opinions[runner]

    def is_checking(self, runner: Runner) -> bool:
        return not self._opinion(runner).has_checked(self.scene(runner).suspected)

    def check_a_slice(self, runner: Runner) -> bool:
        """While the run goes on, check what is suspected. True if there was work to do."""
        trainer, opinion, scene = runner.trainer, self._opinion(runner), self._scenes.get(runner)
        if opinion.census is None:
            if not scene or not opinion.is_due(scene.suspected):
                return False
            scene = self.scene(runner)
            frozen = replace(scene.network, params=scene.network.params.copy())
            census = Census(frozen, trainer.setup, trainer.data)
            opinion.begin(census, evidence(trainer, scene.reading), scene.suspected)
        elif opinion.census.do_a_slice():
            history, initial = runner.branch.history, trainer.initial_setup
            opinion.conclude(examine(opinion.exact_case(), history, initial, runner.made, False))
        return True

    def unconfirmed(self) -> Runner | None:
        return next((it for it in self._session.runners if not self.scene(it).reading.exact), None)

    def confirm_a_slice(self, runner: Runner) -> bool:
        """While the run stands still, work towards exact figures. True once they are in."""
        scene, trainer = self.scene(runner), runner.trainer
        if not self._census or self._census[0] is not scene:
            self._census = scene, Census(scene.network, trainer.setup, trainer.data)
        census = self._census[1]
        if not census.do_a_slice():
            return False
        self._keep(runner, census.measurement, census.measurement.reading(), landmark=True)
        self._census = None
        return True
