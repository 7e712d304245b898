"""Short ways to build and run scenarios."""

from pathlib import Path

from acttui.scenario.scenario import Scenario
from acttui.scenario.setup import Change
from acttui.store.saver import Saver
from acttui.timeline.session import Session
from acttui.train.replay import Replay, build_trainer, scenario_data
from acttui.train.weights import named_tensors, weights_sha256

FIXTURES = Path(__file__).parents[1] / "fixtures"


def table(name):
    """A made-up table that is awkward in some way."""
    return str(FIXTURES / "tables" / f"{name}.csv")


def event(step, layer=None, **values):
    return Change(step, values, layer)


def scenario(*events, **settings):
    return Scenario(events=events).with_settings(settings)


def on_seeds(plan, seeds):
    return Replay(plan, scenario_data(plan), tuple(seeds)).run()


def outcome(*events, curves=False, **settings):
    plan = scenario(*events, **settings)
    replay = Replay(plan, scenario_data(plan), curves=curves)
    replay.run()
    return replay.outcome()


def result(*events, **settings):
    return outcome(*events, **settings).result


def dataset(**settings):
    return scenario_data(scenario(**settings))


def trainer(**settings):
    plan = scenario(**settings)
    return build_trainer(plan, scenario_data(plan))


def session(*events, **settings):
    plan = scenario(*events, **settings)
    return Session(plan, scenario_data(plan))


def train(a_trainer, steps):
    goal = a_trainer.step + steps
    while a_trainer.step < goal and not a_trainer.stopped:
        a_trainer.advance(goal - a_trainer.step)
    return a_trainer


def go_to(a_session, step):
    for runner in a_session.runners:
        goal = runner.branch.after_changes(step)
        runner.head_for(runner.branch, goal)
        runner.run_to(goal)


def saved(*events, at=20, **settings):
    a_session = session(*events, **{"hidden": [4]} | settings)
    go_to(a_session, at)
    saver = Saver(a_session)
    saver.close(a_session.runner.position)
    return saver.run


def tensors(a_trainer):
    named = named_tensors(a_trainer.network().params, a_trainer.setup)
    return {key: value.copy() for key, value in named.items()}


def sha(a_trainer):
    return weights_sha256(a_trainer.network().params, a_trainer.setup)
