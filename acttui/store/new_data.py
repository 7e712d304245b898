"""Going on from a saved run with other data, which only the user can ask for."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from acttui.data.dataset import Progress
from acttui.errors import InputError, about
from acttui.scenario.changes import Event, Redraw
from acttui.scenario.in_force import InForce
from acttui.scenario.scenario import Scenario, name_for_data
from acttui.scenario.settings import Settings
from acttui.store.format_1 import read_format_1
from acttui.store.reopen import rebuild, reopen
from acttui.store.runs import SavedRun
from acttui.store.saver import Saver
from acttui.timeline.branching_run import BranchingRun
from acttui.train.sources import load_more_data
from acttui.train.trainer import START, Position
from acttui.train.weights import named_tensors


def with_new_data(run: SavedRun, values: dict[str, Any], progress: Progress) -> SavedRun:
    """A new run from this one's weights and preprocessing. `values` name the new `source`."""
    reopened = None
    if run.journal().is_format_1:
        source = Scenario().with_settings(values).settings.source
        with suppress(InputError):  # it may be the run's own data, in a new place
            moved = rebuild(read_format_1(run.folder, progress, source))
            return _saved(moved.run, moved.goal, run)
        if values.get("refit"):
            with about(run.label):
                reopened = rebuild(read_format_1(run.folder, progress, source, any_data=True))
    live = (reopened or reopen(run, progress)).caught_up(progress)

    trainer = live.cursor
    # These said how the old file was written.
    settings = replace(
        live.settings_now(),
        weights=None,
        refit=False,
        target=None,
        table=None,
        encoding=None,
        decimal="auto",
    )
    events = _by_layer(settings, trainer.in_force)
    scenario = Scenario(live.scenario.name, settings=settings, events=events).with_settings(values)
    scenario = replace(scenario, name=name_for_data(scenario.settings.source))
    data = load_more_data(scenario.settings, live.data, progress)
    start = named_tensors(trainer.network())
    return _saved(BranchingRun(scenario, data, start), START)


def _by_layer(settings: Settings, wanted: InForce) -> tuple[Event, ...]:
    """What single layers had of their own, but for an init, which would redraw them."""
    events = []
    for event in InForce.at_the_start(settings).events_to(wanted):
        if changes := tuple(it for it in event.changes if not isinstance(it, Redraw)):
            events.append(replace(event, changes=changes))
    return tuple(events)


def _saved(live: BranchingRun, position: Position, resumed: SavedRun | None = None) -> SavedRun:
    saver = Saver(live, resumed)
    saver.close(max(position, live.cursor.branch.after_events(0)))
    if saver.problem:
        raise InputError(f"the run could not be saved: {saver.problem}")
    return saver.run
