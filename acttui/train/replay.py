"""Runs a scenario to its end with no terminal, and checks what it expects."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate, repeat, takewhile

from acttui.data.dataset import Dataset, Progress, unwatched
from acttui.errors import about
from acttui.observe.history import History
from acttui.protocol.findings import Finding
from acttui.scenario.result import Checked, Result
from acttui.scenario.scenario import Scenario
from acttui.train.case import Case
from acttui.train.judge import conclude, differences, fingerprint, judged, make_result
from acttui.train.length import planned, why_so_long
from acttui.train.limits import blas_threads
from acttui.train.measure import slice_rows
from acttui.train.sources import load_as_format_1, load_data
from acttui.train.trainer import Position, Trainer, after_events, before_events

_CURVE_POINTS, _MOST_LOOKS = 200, 100

StopAfter = Callable[[int], bool | None]
"""Told each step that is reached. It may end the run there."""


@dataclass(frozen=True)
class Outcome:
    """A run where it stands, with what an export needs."""

    scenario: Scenario
    result: Result
    trainer: Trainer
    history: History
    case: Case
    """Of the network that the result is of: the trainer's own, or an earlier and better one."""
    findings: list[Finding]


def scenario_data(scenario: Scenario, progress: Progress = unwatched) -> Dataset:
    settings, recorded = scenario.settings, scenario.recorded
    with about(scenario.origin or None):
        if recorded and recorded.is_from_0_1:
            as_it_was = load_as_format_1(settings, recorded.data_sha256, progress)
            return as_it_was or load_data(settings, progress)
        return load_data(settings, progress)


class Replay:
    """One scenario on one or more seeds. `curves` also measures at regular steps."""

    def __init__(
        self,
        scenario: Scenario,
        data: Dataset,
        seeds: tuple[int, ...] = (),
        curves: bool = False,
        trainer: Trainer | None = None,
    ) -> None:
        self._scenario = scenario = planned(scenario, data)
        self._curves = curves
        self.trainer = trainer = trainer or Trainer(scenario, data, seeds)
        hidden = scenario.settings.hidden
        self._histories = [
            History.empty(hidden, trainer.losses, trainer.checks) for _ in trainer.seeds
        ]
        self._checked: list[dict[int, Checked]] = [{} for _ in trainer.seeds]
        self._results: dict[int, Result] = {}
        self._last_look: tuple[Case, list[Finding]]

    def run(self, stop_after: StopAfter = lambda _: False) -> list[Result]:
        scenario, last = self._scenario, self._scenario.settings.last_step
        expected = defaultdict(list)
        for index, expectation in enumerate(scenario.expectations):
            if expectation.step is not None and expectation.step <= last:
                expected[expectation.step].append(index)
        looks = self._steps_of_changes() | expected.keys() | self._curve_steps()

        with blas_threads(scenario.settings.threads):
            self._started = time.perf_counter()
            for step in sorted(looks):
                if not self._train_to(before_events(scenario.events, step), stop_after):
                    break
                for member in self._running():
                    result = self._look(member)
                    for index in expected[step]:
                        self._checked[member][index] = result.check(scenario.expectations[index])
            else:
                self._train_to(after_events(scenario.events, last), stop_after)
            for member in self._running():
                self._finish(member)
        return [result for _, result in sorted(self._results.items())]

    @property
    def last_step(self) -> int:
        return self._scenario.settings.last_step

    @property
    def was_cut_short(self) -> bool:
        return not self.trainer.stopped and self.trainer.step < self._scenario.settings.last_step

    def outcome(self) -> Outcome:
        """After `run` on one seed."""
        return Outcome(
            self._scenario, self._results[0], self.trainer, self._histories[0], *self._last_look
        )

    def _steps_of_changes(self) -> set[int]:
        """A look before a change lets a finding name it. Of very many, the last matter most."""
        steps = sorted({event.step for event in self._scenario.events})
        return {*steps[:: len(steps) // _MOST_LOOKS + 1], *steps[-_MOST_LOOKS:]}

    def _curve_steps(self) -> set[int]:
        if not self._curves:
            return set()
        if validator := self.trainer.validator:  # so that the best step is among them
            steps = accumulate(repeat(0), lambda step, _: validator.next_step(step))
            return set(takewhile(lambda step: step < self._scenario.settings.last_step, steps))
        # On a large set, measure about once an epoch; more would take longer than the training.
        settings, rows = self._scenario.settings, len(self.trainer.data.train)
        last = settings.last_step
        epochs = last * (settings.batch_size or rows) // rows
        cheap = rows <= 10 * slice_rows(self.trainer.network())
        points = _CURVE_POINTS if cheap else min(max(epochs, 10), _CURVE_POINTS)
        return {last * point // points for point in range(points)} - {last}

    def _running(self) -> list[int]:
        return [member for member in range(len(self._histories)) if member not in self._results]

    def _train_to(self, goal: Position, stop_after: StopAfter) -> bool:
        """False if the run ended on the way."""
        trainer = self.trainer
        while not trainer.reached(goal):
            trainer.stride(goal)
            for member in trainer.diverged.keys() - self._results.keys():
                self._finish(member)
            if stop_after(trainer.step) and trainer.step < goal.step:
                return False
        return not trainer.stopped

    def _look(self, member: int, is_final: bool = False) -> Result:
        trainer, best = self.trainer, is_final and self.trainer.keeps_best
        case, findings = judged(trainer, self._histories[member], member, is_final, best)
        self._last_look = case, findings
        result = make_result(self._scenario.name, case, findings, trainer.seeds[member])
        return replace(result, train_seconds=time.perf_counter() - self._started)

    def _finish(self, member: int) -> None:
        result = conclude(self._look(member, is_final=True), self._scenario, self._checked[member])
        notes, recorded = why_so_long(self._scenario), self._scenario.recorded
        if recorded and result.seed == self._scenario.settings.seed:
            notes += differences(recorded, fingerprint(self.trainer, result))
        self._results[member] = replace(result, notes=notes)
