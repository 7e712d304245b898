"""The run that is to be repaired, and the runs that cures make of it."""

import math
from collections.abc import Iterator
from dataclasses import replace

from acttui.data.dataset import Dataset
from acttui.net.layers.base import Named
from acttui.repair.cures import Cure, Start
from acttui.scenario.changes import Event
from acttui.scenario.in_force import last_gesture
from acttui.scenario.scenario import Scenario
from acttui.timeline.branching_run import BranchingRun
from acttui.timeline.timeline import Checkpoint
from acttui.train.sources import data_key, load_data, until
from acttui.train.trainer import Position, Trainer

_MOST_UNDONE = 3
_STRIDE = 256


class Patient:
    def __init__(self, run: BranchingRun, has_learned: bool) -> None:
        self.run, cursor = run, run.cursor
        self._branch, self._has_learned = cursor.branch, has_learned
        self.here = Start(cursor.position, 0)
        self.afresh = Start(None, 1.25 if has_learned else 0.5)
        self.must_start_afresh = run.scenario.is_length_chosen
        """On few rows, only a new run has its length chosen so that it stops in time."""
        self.backs = [] if self.must_start_afresh else list(self._before_changes())
        self._checkpoints: dict[Position, Checkpoint] = {cursor.position: cursor.checkpoint()}
        self._loaded = {data_key(run.scenario.as_asked().settings): run.data}

    def _before_changes(self) -> Iterator[Start]:
        """The last few gestures, each undone with all that came after it."""
        cursor = self.run.cursor
        events = cursor.events_made
        for count in range(_MOST_UNDONE):
            first = last_gesture(cursor.initial, events)
            if first is None:
                return
            last = next(it for it in reversed(events) if it.changes)
            yield Start(Position(events[first].step, first), 0.9 + count / 20, last.mark.label)
            events = events[:first]

    def go_back(self) -> Iterator[None]:
        """Finds the state at each start, a little at a time."""
        for place in (start.place for start in self.backs if start.place):
            twin = self.run.cursor.twin()
            twin.head_for(self._branch, place)
            while not twin.reached(place):
                twin.stride(min(place, Position(twin.step + _STRIDE, place.made)))
                yield
            self._checkpoints[place] = twin.checkpoint()

    def _events(self, cure: Cure) -> list[Event]:
        assert cure.start.place
        return [Event.of(cure.start.place.step, cure.values)] if cure.moves else []

    def _afresh(self, cure: Cure) -> tuple[Scenario, Dataset, Named | None]:
        values, old = cure.values, self.run.scenario
        scenario = replace(self.run.edited(values), name=old.name, title=old.title)
        key = data_key(scenario.settings)
        if key not in self._loaded:
            self._loaded[key] = load_data(scenario.settings)
        is_redrawn = bool(values.keys() & {"weights", "hidden"})
        return scenario, self._loaded[key], None if is_redrawn else self.run.start

    def trainer_for(self, cure: Cure) -> Trainer:
        """One that stands where the cure sets out, on no timeline."""
        place = cure.start.place
        if place is None:
            scenario, data, start = self._afresh(cure)
            return Trainer(scenario, data, start=start)
        trainer = Trainer(self.run.scenario, self.run.data, start=self.run.start)
        trainer.events = [*self._branch.events[: place.made], *self._events(cure)]
        in_force = self.run.timeline.in_force_at(self._branch, place.made)
        trainer.restore(self._checkpoints[place].snapshot, in_force)
        # Made here, a cure that cannot apply is refused, and none is judged by the weights before.
        for event in self._events(cure):
            trainer.apply(event)
        trainer.made = len(trainer.events)
        return trainer

    def loss_to_beat(self, start: Start) -> float:
        """Unless a cure's validation loss gets under this, the run keeps its sick weights."""
        if start.place is None or self._has_learned:
            return math.inf
        best = self._branch.history.checks.best(0, start.place.step, math.nan)
        return best.loss if best else math.inf

    def treated(self, cure: Cure, step: int) -> tuple[BranchingRun, Position]:
        """A run with the cure on its current branch, and the place on that to train to."""
        place, run = cure.start.place, self.run
        if place is None:
            scenario, data, start = self._afresh(cure)
            settings = scenario.settings
            if settings.steps is not None and settings.steps < step:
                longer = until(step, settings, (), data, settings.keeps_best)
                scenario = replace(scenario, settings=longer)
            fresh = BranchingRun(scenario, data, start)
            if fresh.scenario.is_length_chosen:
                step = fresh.scenario.settings.last_step
            return fresh, Position(step, 0)
        branch = run.timeline.fork(self._branch, place, self._events(cure), only=True)
        run.cursor.go_to(self._checkpoints[place], branch)
        return run, branch.after_events(step)


def as_scenario(run: BranchingRun, step: int) -> Scenario:
    """The one that replays a treated run."""
    scenario, cursor = run.scenario, run.cursor
    settings = until(step, scenario.settings, cursor.events, run.data, cursor.keeps_best)
    return Scenario(scenario.name, scenario.title, settings, tuple(cursor.events))
