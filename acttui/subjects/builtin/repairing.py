"""A search for a cure while it is on screen. The run stands still until it is left."""

import time
from dataclasses import replace

import numpy as np

from acttui.errors import InputError
from acttui.protocol.frame import Attempt, Repair
from acttui.repair.search import Search
from acttui.repair.trial import Trial
from acttui.repair.words import in_order, nothing_to_fix, outcome_of, verdict
from acttui.subjects.builtin.meter import Scene
from acttui.train.causes import explain

_STEPS_A_SECOND, _PACED_SECONDS = 2000, 2.5  # or it would be over before it could be seen


class Repairing:
    def __init__(self, scene: Scene) -> None:
        case, findings = scene.case, scene.findings or scene.suspected
        if not findings and case.reading.train.is_guessing:
            findings = explain(replace(case, is_final=True))
        if not findings:
            raise InputError(nothing_to_fix(case) if case.step else "it has not trained yet")
        only_overfits = [it.kind for it in findings] == ["overfitting"]
        if only_overfits and case.best and case.is_past_its_best:
            raise InputError(
                f"it has only gone on too long, and did better at step {case.best.step:,}; "
                "`B` goes to its best step"
            )
        self.search, self._began = Search(scene.run, case, findings), time.monotonic()
        self._chosen: Trial | None = None
        self.turns = 0

    def work(self) -> float:
        search, seconds = self.search, time.monotonic() - self._began
        if search.is_over:
            return 0.5
        if seconds < _PACED_SECONDS and search.spent > seconds * _STEPS_A_SECOND:
            return 0.01
        search.do_a_slice()
        self.turns += 1
        return 0

    @property
    def _listed(self) -> list[Trial]:
        if self.search.is_over:
            return in_order(self.search)
        return sorted(self.search.trials, key=lambda trial: trial.is_over and not trial.works)

    @property
    def chosen(self) -> Trial | None:
        return self._chosen or self.search.winner or next(iter(self._listed), None)

    def choose(self, index: int, is_relative: bool) -> None:
        if (chosen := self.chosen) is not None:
            listed = self._listed
            start = listed.index(chosen) if is_relative else 0
            self._chosen = listed[(start + index) % len(listed)]

    def adopted(self) -> Trial:
        trial = self.chosen
        if trial is None or not (self._chosen or self.search.winner):
            if not self.search.is_over:
                raise InputError("no cure has worked yet; `esc` stops the race")
            raise InputError("none is known to work; choose one with `↑↓` to take it anyway")
        self.search.stop()
        return trial

    def read(self) -> Repair:
        search, listed, chosen = self.search, self._listed, self.chosen
        attempts = (
            Attempt(
                trial.cure.label,
                trial.last_step - trial.began if trial.is_over else trial.steps,
                trial.score,
                outcome_of(trial, search),
                np.reshape(trial.curve, (-1, 2)).T.copy(),
            )
            for trial in listed
        )
        return Repair(
            attempts=tuple(attempts),
            chosen=listed.index(chosen) if chosen else 0,
            judged_on=chosen.judged_on if chosen else "training",
            spent=min(int(search.spent), search.budget),
            budget=search.budget,
            verdict=verdict(search) if search.is_over else "",
        )
