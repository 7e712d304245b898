"""Answers to probes of the run so far: curves, changes and branches."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from acttui.arrays import Array
from acttui.protocol.frame import Mark
from acttui.protocol.probes import Curves, CurvesSeen, Moment, Moments, UnitTimeline
from acttui.subjects.builtin.meter import Answers, Scene
from acttui.timeline.timeline import Branch
from acttui.train.trainer import Position

_OTHER_BRANCHES, _RATE_POINTS = 4, 200


def curves(scene: Scene, _: Curves) -> CurvesSeen:
    timeline, branch = scene.run.timeline, scene.run.cursor.branch
    trained = [it for it in timeline.branches if it is not branch and it.end.step > it.start.step]
    others = [it.history.curve(timeline.parting(branch, it)) for it in trained[-_OTHER_BRANCHES:]]
    futures = [cursor.branch.history.curve() for cursor in scene.run.futures]
    return replace(branch.history.curves(), others=others, futures=futures, rates=_rates(scene))


def _rates(scene: Scene) -> tuple[Array, Array] | None:
    cursor = scene.run.cursor
    in_force, events = cursor.initial, cursor.events_made
    if not any(it.is_scheduled for it in (in_force.shared, cursor.in_force.shared)) and not any(
        event.values.keys() & {"schedule", "warmup"} for event in events
    ):
        return None
    steps, rates, made = np.linspace(0, cursor.step, _RATE_POINTS).astype(int), [], 0
    for step in steps.tolist():
        while made < len(events) and events[made].step <= step:
            in_force, made = in_force.after(events[made]), made + 1
        rates.append(max(in_force.values("lr")) * in_force.shared.rate_factor(step))
    return steps, np.array(rates)


def moments(scene: Scene, _: Moments) -> list[Moment]:
    return [row for branch in scene.run.timeline.branches for row in _moments_of(branch, scene)]


def _moments_of(branch: Branch, scene: Scene) -> Iterator[Moment]:
    samples = branch.history.samples
    steps, losses, dead = samples["step"], samples["train_loss"], samples["dead"].sum(1)

    def moment(place: Position, kind: Any, mark: Mark | None = None) -> Moment:
        at = int(steps.searchsorted(place.step))  # the first sample there is from before any change
        is_known = at < len(steps) and steps[at] == place.step
        earlier = branch.events[max(place.made - 2, 0) : max(place.made - 1, 0)]
        if kind == "change" and any(it.step == place.step and it.changes for it in earlier):
            is_known = False
        loss, dead_units, is_exact = math.nan, math.nan, False
        if kind in ("end", "diverged") and (branch.number, place) == scene.place:
            now = scene.reading
            loss, is_exact = now.train.loss, now.exact
            dead_units = sum(layer.dead for layer in now.layers)
        elif is_known:
            loss, is_exact = float(losses[at]), bool(samples["exact"][at])
            dead_units = float(dead[at])
        label, note = (mark.label, mark.note) if mark else ("", "")
        return Moment(
            branch.number, branch.parent, *place, kind, label, note, loss, dead_units, is_exact
        )

    events = list(enumerate(branch.events, 1))
    yield moment(branch.start, "start")
    for made, event in events[branch.start.made : branch.end.made]:
        yield moment(Position(event.step, made), "change", event.mark)
    yield moment(branch.end, "diverged" if branch.diverges else "end")
    if not scene.run.scenario.pages:  # a lesson's coming events are its answers
        for made, event in events[branch.end.made :]:
            yield moment(Position(event.step, made), "to come", event.mark)


def unit_timeline(scene: Scene, probe: UnitTimeline) -> tuple[Array, Array]:
    history = scene.run.cursor.branch.history
    return history.inactive_units(scene.run.scenario.settings.hidden, probe.layer)


ANSWERS: Answers = {Curves: curves, Moments: moments, UnitTimeline: unit_timeline}
