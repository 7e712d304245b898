"""Short ways to build and run scenarios."""

from pathlib import Path

from acttui.scenario.changes import Event
from acttui.scenario.scenario import Scenario
from acttui.store.saver import Saver
from acttui.timeline.branching_run import BranchingRun
from acttui.train.replay import Replay, scenario_data
from acttui.train.trainer import Trainer
from acttui.train.weights import named_tensors, weights_sha256

FIXTURES = Path(__file__).parents[1] / "fixtures"


def table(name):
    """A made-up table that is awkward in some way."""
    return str(FIXTURES / "tables" / f"{name}.csv")


def event(step, layer=None, **values):
    return Event.of(step, values, layer)


def scenario(*events, **settings):
    return Scenario(events=events).with_settings(settings)


def on_seeds(plan, seeds):
    return Replay(plan, scenario_data(plan), tuple(seeds)).run()


def outcome(*events, curves=False, **settings):
    return played(scenario(*events, **settings), curves)


def played(plan, curves=False):
    replay = Replay(plan, scenario_data(plan), curves=curves)
    replay.run()
    return replay.outcome()


def result(*events, **settings):
    return outcome(*events, **settings).result


def dataset(**settings):
    return scenario_data(scenario(**settings))


def trainer(**settings):
    plan = scenario(**settings)
    return Trainer(plan, scenario_data(plan))


def branching(*events, **settings):
    plan = scenario(*events, **settings)
    return BranchingRun(plan, scenario_data(plan))


def train(a_trainer, steps):
    goal = a_trainer.step + steps
    while a_trainer.step < goal and not a_trainer.stopped:
        a_trainer.advance(goal - a_trainer.step)
    return a_trainer


def go_to(run, step):
    for cursor in run.cursors:
        goal = cursor.branch.after_events(step)
        cursor.head_for(cursor.branch, goal)
        cursor.run_to(goal)


def saved(*events, at=20, **settings):
    run = branching(*events, **{"hidden": [4]} | settings)
    go_to(run, at)
    saver = Saver(run)
    saver.close(run.cursor.position)
    return saver.run


def tensors(a_trainer):
    named = named_tensors(a_trainer.network())
    return {key: value.copy() for key, value in named.items()}


def sha(a_trainer):
    return weights_sha256(a_trainer.network())
