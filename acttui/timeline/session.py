"""A run that can be steered, rewound and forked. It has no clock and no terminal."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

from acttui.data.dataset import Dataset
from acttui.errors import InputError
from acttui.observe.history import History
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import Settings
from acttui.scenario.setup import LAYER_KEYS, Change
from acttui.timeline.timeline import START, Branch, Checkpoint, Position, Runner, Timeline
from acttui.train.judge import evidence, examine, make_result
from acttui.train.measure import measure
from acttui.train.replay import Outcome, build_trainer
from acttui.train.trainer import Trainer, check_size
from acttui.train.weights import Tensors

MAX_FUTURES = 6


class Session:
    def __init__(self, scenario: Scenario, data: Dataset, start: Tensors | None = None) -> None:
        """`start` takes the place of the scenario's weights file."""
        trainer = build_trainer(scenario, data, start=start)
        self.scenario, self.data, self.start = scenario, data, trainer.start
        history = History.empty(scenario.settings.hidden)
        trunk = Branch(0, None, START, START, list(scenario.events), history)
        trunk.is_fixed = bool(scenario.pages)
        self.timeline = Timeline(trainer.setup, trainer.snapshot(), [trunk])
        self.runner = Runner(self.timeline, trainer, trunk)
        self.futures: list[Runner] = []
        """During a what-if, the runs that train side by side. `runner` is one of them."""
        self._asked_at: Checkpoint | None = None

    @property
    def runners(self) -> list[Runner]:
        return self.futures or [self.runner]

    def _runner_at(self, checkpoint: Checkpoint, branch: Branch) -> Runner:
        trainer = Trainer(self.scenario.settings, self.data, start=self.start)
        runner = Runner(self.timeline, trainer, branch)
        runner.restore(checkpoint, branch)
        return runner

    def _change(self, values: dict[str, Any], layer: int | None) -> Change:
        """A change for now, refused before it is logged if it cannot apply."""
        trainer = self.runner.trainer
        change = Change(trainer.step, values, layer)
        batch_size = trainer.setup.after(change).batch_size
        check_size(trainer.layout.sizes, batch_size, len(self.data.train))
        return change

    def steer(self, values: dict[str, Any], layer: int | None = None) -> Change:
        change, due = self._change(values, layer), self.runner.due
        if due and replace(due, note="") == change:  # the learner made the lesson's own change
            change = due
        self.runner.steer([change])
        return change

    def leave_undone_changes(self) -> None:
        """Going on from just before a change means going on without it."""
        if self.runner.due:
            self.runner.steer([])

    def restart(self) -> None:
        """From the starting weights, with today's settings."""
        runner = self.runner
        changes = self.timeline.initial_setup.changes_to(runner.trainer.setup)
        runner.restore(self.timeline.origin, self.timeline.fork(runner.branch, START, changes))
        runner.run_to(Position(0, len(changes)))

    def what_if(self, name: str, choices: list[Any], layer: int | None = None) -> None:
        if not 2 <= len(choices) <= MAX_FUTURES:
            raise InputError(f"give from 2 to {MAX_FUTURES} different values to try")
        changes = [self._change({name: choice}, layer) for choice in choices]
        setup, here, parent = (
            self.runner.trainer.setup,
            self.runner.checkpoint(),
            self.runner.branch,
        )
        futures = []
        for change in changes:
            own = [] if setup.already_has(change.values, layer) else [change]
            futures.append(self._runner_at(here, self.timeline.fork(parent, here.position, own)))
            futures[-1].run_to(Position(here.position.step, here.position.made + len(own)))
        self.futures, self.runner, self._asked_at = futures, futures[0], here

    def end_what_if(self, adopt: bool) -> None:
        """Go on with the chosen future, or go back to where they parted. All stay as branches."""
        if self._asked_at and not adopt:
            self.runner.restore(self._asked_at, self.timeline.branches[self._asked_at.branch])
        self.futures, self._asked_at = [], None

    def settings_now(self) -> Settings:
        """The settings that a new run should start from to be like this one is now."""
        setup = self.runner.trainer.setup
        first = setup.layers[0]
        now = {name: getattr(first, name) for name in LAYER_KEYS}
        if not setup.hidden:
            del now["activation"]
        elif any(a.activation != b.activation for a, b in pairwise(setup.hidden)):
            now |= {"activation": tuple(layer.activation for layer in setup.hidden), "alpha": None}
        return replace(self.scenario.settings, batch_size=setup.batch_size, **now)

    def edited(self, values: dict[str, Any]) -> Scenario:
        """A fresh scenario like this run as it is now, but for `values`."""
        settings = self.settings_now()
        if "source" in values:  # these describe the old data
            settings = replace(
                settings,
                target=None,
                ignore=(),
                categorical=(),
                numeric=(),
                header=None,
                encoding=None,
                task="auto",
                classes=None,
                features=(),
            )
        if "hidden" in values and isinstance(settings.activation, tuple):
            settings = replace(settings, activation=settings.activation[0])
        if "activation" in values:
            settings = replace(settings, alpha=None)
        if values.keys() & {"source", "hidden", "features", "classes"}:
            settings = replace(settings, weights=None, refit=False)
        given = {name: value for name, value in values.items() if value is not None}
        cleared: dict[str, Any] = dict.fromkeys(values.keys() - given.keys())
        return Scenario(settings=replace(settings, **cleared)).with_settings(given)

    def outcome(self, seconds: float = 0.0) -> Outcome:
        """Where the run stands, measured exactly."""
        runner, trainer = self.runner, self.runner.trainer
        history = runner.branch.history.until(trainer.step)
        reading = measure(trainer.network(), trainer.setup, self.data)
        findings = examine(evidence(trainer, reading), history, trainer.initial_setup, runner.made)
        result = make_result(self.scenario.name, trainer, reading, findings, seconds)
        return Outcome(self.scenario, result, trainer, history, tuple(runner.made))
