"""Runs a scenario to its end with no terminal, and checks what it expects."""

import os
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from acttui.data import prepared_file
from acttui.data.dataset import Dataset, Progress, unwatched
from acttui.errors import InputError, about
from acttui.observe.history import BatchLosses, History
from acttui.scenario.file import load_scenario
from acttui.scenario.result import Checked, Result
from acttui.scenario.scenario import Scenario
from acttui.scenario.setup import Change
from acttui.train.judge import conclude, differences, evidence, examine, fingerprint, make_result
from acttui.train.measure import measure, slice_rows
from acttui.train.sources import load_as_format_1, load_data
from acttui.train.trainer import Trainer, blas_threads, check_size
from acttui.train.weights import Tensors, read_weights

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


def scenario_data(scenario: Scenario, progress: Progress = unwatched) -> Dataset:
    settings, recorded = scenario.settings, scenario.recorded
    with about(scenario.origin or None):
        if recorded and recorded.is_from_0_1:
            as_it_was = load_as_format_1(settings, recorded.data_sha256, progress)
            return as_it_was or load_data(settings, progress)
        return load_data(settings, progress)


def build_trainer(
    scenario: Scenario, data: Dataset, seeds: tuple[int, ...] = (), start: Tensors | None = None
) -> Trainer:
    """`start` takes the place of the scenario's weights file."""
    with about(scenario.origin or None):
        settings = scenario.settings
        file = read_weights(settings.weights) if settings.weights and not start else None
        trainer = Trainer(settings, data, seeds, file.tensors if file else start)
        if file and not file.preprocessing and not _says_how_to_scale(scenario):
            raise InputError(
                f"weights: {settings.weights}: the file does not say how its inputs were scaled; "
                "set standardize=false for the raw values, or standardize=true to scale them"
            )
        for event in scenario.events:
            if "batch_size" in event.values:
                check_size(trainer.layout.sizes, event.values["batch_size"], len(data.train))
    return trainer


def _says_how_to_scale(scenario: Scenario) -> bool:
    settings = scenario.settings
    is_prepared = settings.source.endswith(prepared_file.SUFFIX)
    is_old_recording = bool(scenario.recorded and scenario.recorded.is_from_0_1)
    return settings.standardize is not None or settings.refit or is_prepared or is_old_recording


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

    def run(self, stop_after: Callable[[int], bool | None] | None = None) -> list[Result]:
        """`stop_after` is told each step that is reached, and may end the run there."""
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
                self._train_to(stop, stop_after)
                if trainer.stopped or trainer.step < stop:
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

    @property
    def was_cut_short(self) -> bool:
        return not self._trainer.stopped and self._trainer.step < self._scenario.settings.last_step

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

    def _train_to(self, stop: int, stop_after: Callable[[int], bool | None] | None) -> None:
        trainer = self._trainer
        while trainer.step < stop and not trainer.stopped:
            self.losses.add(trainer.step, trainer.advance(stop - trainer.step))
            for member in trainer.diverged.keys() - self._results.keys():
                self._finish(member)
            if stop_after and stop_after(trainer.step):
                return

    def _look(self, member: int) -> Result:
        trainer = self._trainer
        reading = measure(trainer.network(member), trainer.setup, trainer.data)
        case = evidence(trainer, reading, member)
        findings = examine(case, self._histories[member], trainer.initial_setup, self._made)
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
