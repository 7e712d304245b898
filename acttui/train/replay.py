"""Runs a scenario to its end with no terminal, and checks what it expects."""

import os
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from acttui.data.dataset import Dataset
from acttui.errors import about
from acttui.observe.history import BatchLosses, History
from acttui.scenario.file import load_scenario
from acttui.scenario.result import Checked, Result
from acttui.scenario.scenario import Scenario
from acttui.scenario.setup import Change
from acttui.train.judge import conclude, differences, examine, fingerprint, make_result
from acttui.train.measure import measure, slice_rows
from acttui.train.sources import load_data
from acttui.train.trainer import Trainer, blas_threads, check_size

_CURVE_POINTS = 200


@dataclass(frozen=True)
class Outcome:
    """A run where it stands, with what an export needs."""

    scenario: Scenario
    result: Result
    trainer: Trainer
    history: History
    changes: tuple[Change, ...]


def replay(scenario: Scenario | str | os.PathLike[str], **settings: Any) -> Result:
    """Run a scenario, given loaded or by path or name. Keywords replace its settings."""
    if isinstance(scenario, Scenario):
        scenario = scenario.with_settings(settings)
    else:
        scenario = load_scenario(scenario, **settings)
    return Replay(scenario, scenario_data(scenario)).run()[0]


def scenario_data(scenario: Scenario, **options: Any) -> Dataset:
    with about(scenario.origin or None):
        return load_data(scenario.settings, **options)


def build_trainer(scenario: Scenario, data: Dataset, seeds: tuple[int, ...] = ()) -> Trainer:
    with about(scenario.origin or None):
        trainer = Trainer(scenario.settings, data, seeds)
        for event in scenario.events:
            if "batch_size" in event.values:
                check_size(trainer.layout.sizes, event.values["batch_size"], len(data.train))
    return trainer


class Replay:
    """One scenario on one or more seeds. `curves` also measures at regular steps."""

    def __init__(
        self, scenario: Scenario, data: Dataset, seeds: tuple[int, ...] = (), curves: bool = False
    ) -> None:
        self._scenario, self._curves = scenario, curves
        self._trainer = build_trainer(scenario, data, seeds)
        members = len(self._trainer.seeds)
        self.losses = BatchLosses(members)
        self._histories = [
            History.empty(scenario.settings.hidden, self.losses) for _ in range(members)
        ]
        self._checked: list[dict[int, Checked]] = [{} for _ in range(members)]
        self._made: list[Change] = []
        self._results: dict[int, Result] = {}

    def run(self, on_step: Callable[[int], object] | None = None) -> list[Result]:
        scenario, trainer = self._scenario, self._trainer
        events, expected = defaultdict(list), defaultdict(list)
        for event in scenario.events:
            events[event.step].append(event)
        for index, expectation in enumerate(scenario.expectations):
            if expectation.step is not None and expectation.step <= scenario.settings.last_step:
                expected[expectation.step].append(index)
        looks = events.keys() | expected.keys() | self._curve_steps()

        with blas_threads(scenario.settings.threads):
            self._started = time.perf_counter()
            for stop in sorted(looks | {scenario.settings.last_step}):
                self._train_to(stop, on_step)
                if trainer.stopped:
                    break
                for member in self._running() if stop in looks else ():
                    result = self._look(member)
                    for index in expected.get(stop, ()):
                        self._checked[member][index] = result.check(scenario.expectations[index])
                for event in events.get(stop, ()):
                    trainer.apply(event)
                    self._made.append(event)
            for member in self._running():
                self._finish(member)
        return [result for _, result in sorted(self._results.items())]

    def outcome(self) -> Outcome:
        """After `run`, for the first seed."""
        return Outcome(
            self._scenario, self._results[0], self._trainer, self._histories[0], tuple(self._made)
        )

    def _curve_steps(self) -> set[int]:
        if not self._curves:
            return set()
        # On a large set, measure about once an epoch; more would take longer than the training.
        settings, rows = self._scenario.settings, len(self._trainer.data.train)
        epochs = settings.last_step * (settings.batch_size or rows) // rows
        cheap = rows <= 10 * slice_rows(self._trainer.network())
        points = _CURVE_POINTS if cheap else min(max(epochs, 10), _CURVE_POINTS)
        return {settings.last_step * point // points for point in range(points)} - {
            settings.last_step
        }

    def _running(self) -> list[int]:
        return [member for member in range(len(self._histories)) if member not in self._results]

    def _train_to(self, stop: int, on_step: Callable[[int], object] | None) -> None:
        trainer = self._trainer
        while trainer.step < stop and not trainer.stopped:
            self.losses.add(trainer.step, trainer.advance(stop - trainer.step))
            for member in trainer.diverged.keys() - self._results.keys():
                self._finish(member)
            if on_step:
                on_step(trainer.step)

    def _look(self, member: int) -> Result:
        trainer = self._trainer
        reading = measure(trainer.network(member), trainer.setup, trainer.data)
        findings = examine(trainer, reading, self._histories[member], self._made, member=member)
        seconds = time.perf_counter() - self._started
        return make_result(self._scenario.name, trainer, reading, findings, seconds, member)

    def _finish(self, member: int) -> None:
        result = conclude(self._look(member), self._scenario, self._checked[member])
        recorded = self._scenario.recorded
        if recorded and result.seed == self._scenario.settings.seed:
            result = replace(
                result, notes=differences(recorded, fingerprint(self._trainer, member))
            )
        self._results[member] = result
