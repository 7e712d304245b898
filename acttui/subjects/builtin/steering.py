"""Changes that the user makes to a live run, and what is said of each."""

import math
from typing import Any

from acttui.data.dataset import Dataset
from acttui.errors import InputError
from acttui.net.network import Network
from acttui.observe.monitor import finding_bits
from acttui.protocol.commands import (
    ChooseFuture,
    EndWhatIf,
    NextFuture,
    Nudge,
    NudgeWeight,
    Restart,
    SetWeights,
    Steer,
    WeightValue,
    WhatIf,
)
from acttui.protocol.kinds import show_value
from acttui.protocol.reading import Reading
from acttui.scenario.changes import Edit, Event
from acttui.scenario.settings import CHANGEABLE
from acttui.subjects.builtin.nudging import nudged
from acttui.subjects.builtin.playback import Playback
from acttui.subjects.subject import Commands
from acttui.text import estimate_mark, number, percent
from acttui.timeline.cursor import Cursor


class Steering:
    def __init__(self, playback: Playback) -> None:
        self._playback, self._run, self._meter = playback, playback.run, playback.meter
        self.future_labels: list[str] = []

    @property
    def commands(self) -> Commands:
        return {
            Nudge: self._nudge,
            Steer: self.steer,
            SetWeights: self._set_weights,
            NudgeWeight: self._nudge_weight,
            Restart: self._restart,
            WhatIf: self._what_if,
            ChooseFuture: self._choose_future,
            NextFuture: self._next_future,
            EndWhatIf: self._end_what_if,
        }

    def _before_a_change(self) -> tuple[Cursor, Reading]:
        cursor = self._run.only_cursor()
        return cursor, self._meter.mark(cursor).reading

    def _nudge(self, command: Nudge) -> str | None:
        cursor, reading = self._before_a_change()
        value = nudged(command, cursor.in_force, reading)
        return self.steer(Steer({command.setting: value}, command.layer))

    def steer(self, command: Steer) -> str | None:
        return self._make(CHANGEABLE.checked(command.values), command.layer)

    def _set_weights(self, command: SetWeights) -> str | None:
        return self._make({"edit": command.weights}, None)

    def _nudge_weight(self, command: NudgeWeight) -> str | None:
        """To the next tenth."""
        cursor, it = self._run.only_cursor(), command.weight
        Edit((WeightValue(*it.place, 0),)).check(cursor.sizes)
        now = float(cursor.network().matrices[it.layer - 1][it.input - 1, it.unit - 1])
        tenths = math.floor(round(10 * now * command.direction, 3)) + 1
        value = min(tenths / 10, 1e30) * command.direction
        return self._set_weights(SetWeights((WeightValue(*it.place, value + 0),)))

    def _make(self, values: dict[str, Any], layer: int | None) -> str | None:
        cursor, before = self._before_a_change()
        if values.keys() == {"revive"}:
            _check_there_is_one_to_revive(before, layer)
        was_wrong = self._meter.scene(cursor).findings
        branch, had_future = cursor.branch, cursor.step < cursor.branch.end.step
        event = Event.of(cursor.step, values, layer)
        _check_it_would_apply(event, cursor)
        cursor.steer(event)
        if cursor.branch.history.last_step < cursor.step:  # or the curve would climb to the change
            cursor.branch.history.add(cursor.step, before, finding_bits(was_wrong))
        self._playback.goal = None  # only now: a change that is refused leaves the run on its way
        after = self._meter.mark(cursor).reading
        if "revive" in values:
            return _revival_notice(before, after, self._run.data)
        if cursor.branch is not branch and had_future:
            then = " `space` goes on." if self._playback.paused else ""
            return f"A new branch. The old future stays as a dim curve, and in view `5`.{then}"
        return None

    def _restart(self, _: Restart) -> str:
        cursor, _reading = self._before_a_change()
        stood_still = cursor.stopped or self._playback.state == "finished"
        self._run.restart()
        self._set_off(paused=self._playback.paused and not stood_still)
        return "Restarted from the same weights, with the current settings."

    def _what_if(self, command: WhatIf) -> None:
        self._before_a_change()
        control = CHANGEABLE.find(command.setting)
        choices: list[Any] = [control.kind.checked(control.name, it) for it in command.choices]
        self._run.what_if(control.name, choices, command.layer)
        prefix = "" if control.name in ("activation", "optimizer") else f"{control.name} "
        self.future_labels = [prefix + show_value(choice) for choice in choices]
        self._set_off(paused=False)

    def _set_off(self, paused: bool) -> None:
        self._playback.goal, self._playback.paused = None, paused
        self._playback.restart_clock()

    def _choose_future(self, command: ChooseFuture) -> None:
        if futures := self._run.futures:
            self._run.cursor = futures[command.index % len(futures)]

    def _next_future(self, command: NextFuture) -> None:
        self._choose_future(ChooseFuture(self._run.chosen + command.direction))

    def _end_what_if(self, command: EndWhatIf) -> str | None:
        run = self._run
        if not run.futures:
            return None
        label = self.future_labels[run.chosen]
        for cursor in run.futures:
            self._meter.mark(cursor)
        run.end_what_if(command.adopt)
        if command.adopt:
            return f"Going on with {label}. The other futures stay as branches in view `5`."
        self._playback.paused = True
        return "Back where the futures parted. They stay as branches in view `5`."


def _check_it_would_apply(event: Event, cursor: Cursor) -> None:
    """A file may set these for layers that have no use for them. A key should not do nothing."""
    wants_a_residual, wants_to_learn = (event.values.get(it) for it in ("residual", "learn_alpha"))
    if not (wants_a_residual or wants_to_learn):
        return
    in_force = cursor.checked(event)
    network = Network(in_force.network_layers(cursor.sizes), {})
    chosen = [it for it in network.activations if event.layer in (None, it.number)]
    if wants_a_residual is True and not any(it.number in network.residuals for it in chosen):
        raise InputError("a residual needs a hidden layer that is as wide as the one before it")
    if wants_to_learn is True and not any(it.function.learns_alpha for it in chosen):
        raise InputError("learn_alpha needs a formula with alpha in it; prelu learns its own")


def _check_there_is_one_to_revive(reading: Reading, layer: int | None) -> None:
    chosen = reading.layers if layer is None else reading.layers[layer - 1 : layer]
    if not chosen or any(it.inactive and it.rectifier for it in chosen):
        return
    if any(it.inactive for it in chosen):
        raise InputError("under this activation inactive units are no fault; none is revived")
    raise InputError("no unit is dead or inactive, so there is nothing to revive")


def _revival_notice(before: Reading, after: Reading, data: Dataset) -> str:
    """What was measured, as no promise holds for every activation."""
    about = estimate_mark(before.exact and after.exact)
    was, now = (sum(it.inactive for it in seen.layers if it.rectifier) for seen in (before, after))
    name, show = ("accuracy", percent) if data.summary.classes else ("R²", number)
    scores = f"{about}{show(before.train.score)} → {about}{show(after.train.score)}"
    told = f"Dead or inactive units: {about}{was} → {about}{now}. Training {name}: {scores}."
    return told if now < was else f"{told} `ctrl+r` redraws them whatever it costs."
