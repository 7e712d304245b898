"""A run that can be rewound and forked. It has no clock and no terminal."""

import math
from dataclasses import fields, replace
from typing import Any

from acttui.data.dataset import Dataset
from acttui.data.table_options import TableOptions
from acttui.errors import InputError
from acttui.net.layers.base import Named
from acttui.scenario.changes import Event
from acttui.scenario.in_force import HIDDEN_KEYS, LAYER_KEYS, as_one_setting
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import Settings
from acttui.timeline.cursor import Cursor
from acttui.timeline.timeline import Branch, Checkpoint
from acttui.train.judge import judged, make_result
from acttui.train.length import planned
from acttui.train.measure import Scoring
from acttui.train.replay import Outcome
from acttui.train.trainer import Position, before_events

MAX_FUTURES = 6
_ABOUT_ONE_SOURCE = (*(it.name for it in fields(TableOptions)), "task", "classes", "features")


class BranchingRun:
    def __init__(self, scenario: Scenario, data: Dataset, start: Named | None = None) -> None:
        """`start` takes the place of the scenario's weights file."""
        scenario = planned(scenario, data, start)
        self.scenario, self.data, self.cursor = scenario, data, Cursor(scenario, data, start)
        self.timeline, self.start = self.cursor.timeline, self.cursor.start
        self.futures: list[Cursor] = []
        """During a what-if, those that train side by side. `cursor` is one of them."""
        self._parted_at: Checkpoint | None = None

    @property
    def cursors(self) -> list[Cursor]:
        return self.futures or [self.cursor]

    @property
    def chosen(self) -> int:
        return self.cursors.index(self.cursor)

    @property
    def trunk(self) -> Branch:
        return self.timeline.branches[0]

    def only_cursor(self) -> Cursor:
        if self.futures:
            raise InputError("first adopt one future with `enter`, or go back with `esc`")
        return self.cursor

    def restart(self) -> None:
        """From the starting weights, with today's settings."""
        cursor = self.cursor
        cursor.fork(self.timeline.origin, cursor.branch, cursor.initial.events_to(cursor.in_force))

    def what_if(self, name: str, choices: list[Any], layer: int | None = None) -> None:
        if not 2 <= len(choices) <= MAX_FUTURES:
            raise InputError(f"give from 2 to {MAX_FUTURES} different values to try")
        now, here = self.cursor, self.cursor.checkpoint()
        events = [Event.of(now.step, {name: choice}, layer) for choice in choices]
        for event in events:
            now.checked(event)
        futures = [now.twin() for _ in events]
        for future, event in zip(futures, events, strict=True):
            future.fork(here, now.branch, [] if now.in_force.already_has(event) else [event])
        self.futures, self.cursor, self._parted_at = futures, futures[0], here

    def end_what_if(self, adopt: bool) -> None:
        """Go on with the chosen future, or go back to where they parted. All stay as branches."""
        if self._parted_at and not adopt:
            self.cursor.go_to(self._parted_at, self.timeline.branches[self._parted_at.branch])
        self.futures, self._parted_at = [], None

    def settings_now(self) -> Settings:
        """The settings that a new run should start from to be like this one is now."""
        in_force = self.cursor.in_force
        now = {name: getattr(in_force.layers[0], name) for name in LAYER_KEYS}
        for name in HIDDEN_KEYS:
            now[name] = as_one_setting(in_force.values(name) or [getattr(in_force.shared, name)])
        return replace(in_force.shared, **now, steps=self.scenario.as_asked().settings.steps)

    def edited(self, values: dict[str, Any]) -> Scenario:
        """A fresh scenario like this run as it is now, but for `values`. None clears one."""
        settings = self.settings_now()
        cleared = [name for name, value in values.items() if value is None]
        if "source" in values:
            cleared += [*_ABOUT_ONE_SOURCE, "output"]
        if "activation" in values:
            cleared.append("alpha")
        if values.keys() & {"source", "hidden", "features", "classes"}:
            cleared += ["weights", "refit"]
        for name in HIDDEN_KEYS:
            if "hidden" in values and isinstance(each := getattr(settings, name), tuple):
                settings = replace(settings, **{name: each[0]})
        settings = replace(settings, **{name: getattr(Settings(), name) for name in cleared})
        given = {name: value for name, value in values.items() if value is not None}
        return Scenario(settings=settings).with_settings(given)

    def place_of(self, step: int | None) -> Position:
        """On the current branch. None is the step with the lowest validation loss."""
        cursor, branch = self.cursor, self.cursor.branch
        if step is None and self.scenario.is_length_chosen:
            step = self.scenario.settings.steps
        if step is not None:
            if step > branch.end.step:
                raise InputError(f"the run has only reached step {branch.end.step:,}")
            return branch.after_events(step)
        if not len(self.data.validation):
            raise InputError(
                "the run has no validation rows to find its best step by; set keep=best"
            )
        at_the_end = cursor.twin()
        at_the_end.head_for(branch, branch.end)
        at_the_end.run_to(branch.end)
        parts = {"validation": self.data.validation}
        last = Scoring(at_the_end.network(), self.data, parts).finish().fits()["validation"]
        best = branch.history.checks.best(0, branch.end.step, last.loss)
        if best and best.is_now:
            return branch.end
        return before_events(branch.events, best.step if best else 0)

    @property
    def is_at_its_last_step(self) -> bool:
        return self.cursor.step == self.scenario.settings.steps

    @property
    def gives_its_best(self) -> bool:
        """One that has been rewound stands where the user wants it."""
        return self.cursor.keeps_best and self.cursor.step >= self.cursor.branch.end.step

    @property
    def why_not_its_best(self) -> str:
        """Where a user would expect the best weights, and gets others."""
        cursor, end = self.cursor, self.cursor.branch.end.step
        best = cursor.checks.best(0, end, math.nan)
        if not cursor.keeps_best or self.gives_its_best or not best or best.step == cursor.step:
            return ""
        return (
            f"The run is rewound, so the weights are those of step {cursor.step:,} of {end:,}; "
            f"its best check was at step {best.step:,}."
        )

    def outcome(self, seconds: float = 0.0, best: bool | None = None) -> Outcome:
        """Where the run stands, or its best weights up to there, measured exactly."""
        cursor, best = self.cursor, self.gives_its_best if best is None else best
        history = cursor.branch.history.until(cursor.step)
        case, findings = judged(cursor, history, is_final=self.is_at_its_last_step, best=best)
        result = make_result(self.scenario.name, case, findings, self.scenario.settings.seed)
        result = replace(result, train_seconds=seconds)
        return Outcome(self.scenario, result, cursor, history, case, findings)
