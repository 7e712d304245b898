"""What counts as a learner's repair. The dashboard and the grader go by the same rules."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from acttui.data.dataset import Dataset
from acttui.errors import InputError
from acttui.scenario.changes import Event
from acttui.scenario.file import event_table, read_event
from acttui.scenario.hand_in import Repair
from acttui.scenario.lessons import repairs
from acttui.scenario.result import Expectation, Result
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import CHANGEABLE, SETTINGS, Settings
from acttui.train.limits import count_parameters, layer_sizes

_MAY_START_OTHERWISE = {*CHANGEABLE, "hidden", "seed", "dtype", "steps"} - {"revive"}
_MOST_EVENTS = 1000
_TIMES_THE_LESSON, _WORK_ALWAYS_ALLOWED = 10, 5e10


def meets(result: Result, goal: Expectation) -> bool:
    return (goal.layer or 0) <= len(result.layers) and result.check(goal).passed


def repair_by(
    part: Scenario, place: tuple[int, int], settings: Settings, events: Sequence[Event], steps: int
) -> Repair:
    """`place` is the part's number and the repair's."""
    values = {name: getattr(settings, name) for name in SETTINGS if name != "threads"}
    own = {name: it for name, it in values.items() if it != getattr(part.settings, name)}
    if settings.first_init == part.settings.first_init:
        own.pop("init", None)
    pairs = zip(events, [*events[1:], None], strict=False)
    kept = [it for it, following in pairs if not (following and following.supersedes(it))]
    given = {name: it for name, it in own.items() if it is not None}
    return Repair(*place, steps, given, [event_table(it) for it in kept if it.changes])


def as_scenario(part: Scenario, repair: Repair, data: Dataset) -> Scenario:
    """Refuses one that breaks a rule. No setting of its own can name a file."""
    if other := sorted(repair.settings.keys() - _MAY_START_OTHERWISE):
        raise InputError(f"it changes {other[0]}, and a repair must keep to the lesson's data")
    if len(repair.event) > _MOST_EVENTS:
        raise InputError(f"it has over {_MOST_EVENTS:,} changes")
    events = [read_event(table, number) for number, table in enumerate(repair.event, 1)]
    events.sort(key=lambda event: event.step)
    set_at = part.pages[repairs(part)[repair.number - 1]].step
    before = [it for it in part.events if it.step < set_at]
    own_changes = [it for it in events if not (it.step > set_at and it in part.events)]
    for name in part.lock:
        theirs, ours = _changes_to(name, own_changes), _changes_to(name, before)
        if theirs == ours[: len(theirs)] != ours or any(at > repair.steps for at, *_ in ours):
            raise InputError(f"{name} is locked, and it does without the lesson's own change to it")
        if name in repair.settings or theirs != ours:
            raise InputError(f"it changes {name}, which is locked")
    cleared: dict[str, Any] = {}
    if "activation" in repair.settings:
        cleared["alpha"] = None
    if "hidden" in repair.settings:
        cleared["weights"] = None
    settings = replace(part.settings, **cleared | SETTINGS.checked(repair.settings))
    settings = replace(settings, schedule_steps=settings.schedule_end, steps=repair.steps)
    scenario = Scenario(part.name, settings=settings, events=tuple(events)).validated()
    most = max(_TIMES_THE_LESSON * _work(part, data), _WORK_ALWAYS_ALLOWED)
    if _work(scenario, data) > most:
        raise InputError("it takes far more training than the lesson")
    return scenario


def _changes_to(name: str, events: Sequence[Event]) -> list[tuple[int, int | None, object]]:
    return [(it.step, it.layer, it.values[name]) for it in events if name in it.values]


def _work(scenario: Scenario, data: Dataset) -> float:
    """Roughly, in multiplications. A change may take a pass over every row."""
    settings, rows = scenario.settings, len(data.train)
    sizes = layer_sizes(settings, data)
    batches = [settings.batch_size, *(it.values.get("batch_size", 1) for it in scenario.events)]
    batch = max(min(it or rows, rows) for it in batches)
    for_a_row = count_parameters(sizes) + 150 * sum(sizes[1:])
    a_step = for_a_row * (batch + 8) + 1e5 * len(sizes)
    return a_step * settings.last_step + (len(scenario.events) + 4) * (
        for_a_row * rows + 30 * a_step
    )
