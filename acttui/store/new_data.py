"""Going on from a saved run with other data, which only the user can ask for."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from acttui.data.dataset import Progress
from acttui.errors import InputError, about
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import Settings
from acttui.scenario.setup import INIT_KEYS, Change, Setup
from acttui.store.format_1 import read_format_1
from acttui.store.reopen import rebuild, reopen
from acttui.store.runs import SavedRun
from acttui.store.saver import Saver
from acttui.timeline.session import Session
from acttui.timeline.timeline import START, Position
from acttui.train.sources import load_more_data
from acttui.train.weights import named_tensors


def with_new_data(run: SavedRun, values: dict[str, Any], progress: Progress) -> SavedRun:
    """A new run from this one's weights and preprocessing. `values` name the new `source`."""
    reopened = None
    if run.journal().is_format_1:
        source = Scenario().with_settings(values).settings.source
        with suppress(InputError):  # it may be the run's own data, in a new place
            moved = rebuild(read_format_1(run.folder, progress, source))
            return _saved(moved.session, moved.goal, run)
        if values.get("refit"):
            with about(run.label):
                reopened = rebuild(read_format_1(run.folder, progress, source, any_data=True))
    session = (reopened or reopen(run, progress)).caught_up(progress)

    trainer = session.runner.trainer
    # These said how the old file was written.
    settings = replace(
        session.settings_now(),
        weights=None,
        refit=False,
        target=None,
        encoding=None,
        decimal="auto",
    )
    events = _by_layer(settings, trainer.setup)
    scenario = Scenario(session.scenario.name, settings=settings, events=events).with_settings(
        values
    )
    data = load_more_data(scenario.settings, session.data, progress)
    start = named_tensors(trainer.network().params, trainer.setup)
    return _saved(Session(scenario, data, start), START)


def _by_layer(settings: Settings, wanted: Setup) -> tuple[Change, ...]:
    """What single layers had of their own, but for what would replace a trained value."""
    events = []
    for change in Setup.initial(settings).changes_to(wanted):
        values = {key: value for key, value in change.values.items() if key not in INIT_KEYS}
        if wanted.layers[(change.layer or 1) - 1].learns_alpha:
            values.pop("alpha", None)
        if values:
            events.append(replace(change, values=values))
    return tuple(events)


def _saved(session: Session, position: Position, resumed: SavedRun | None = None) -> SavedRun:
    saver = Saver(session, resumed)
    saver.close(max(position, session.runner.branch.after_changes(0)))
    if saver.problem:
        raise InputError(f"the run could not be saved: {saver.problem}")
    return saver.run
