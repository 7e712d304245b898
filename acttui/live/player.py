"""Moves a session through time at a pace, and carries out the commands that steer it."""

import math
import time
from collections import deque
from typing import Any

from acttui.data.dataset import Dataset
from acttui.errors import InputError
from acttui.live import commands
from acttui.live.frame import State
from acttui.live.ladders import SPEEDS, next_rung, nudged, watchable_speed
from acttui.live.watcher import Watcher
from acttui.observe.histogram import round_up
from acttui.observe.reading import Reading
from acttui.scenario.settings import MAX_STEPS, show_value
from acttui.scenario.setup import GESTURE_STEPS, last_gesture
from acttui.text import number, percent
from acttui.timeline.session import Session
from acttui.timeline.timeline import START, Branch, Position, Runner

_STRIDE_SECONDS = 0.008  # how long a key may wait for the training loop
_LESSON_SECONDS = 3
_GESTURE_SECONDS = 3  # presses this close together are undone as one


class Player:
    def __init__(self, session: Session, speed: float | None, paused: bool) -> None:
        self.session, self.watcher = session, Watcher(session)
        self.speed = speed or watchable_speed(session.scenario.settings.steps)
        self.paused = paused
        self.goal: Position | None = None
        """Where the run is on its way to, when that is not simply onward."""
        self._goal_speed, self.set_out_at = math.inf, 0.0
        self._goal_paused = self.held = False
        self._shown_from = 0
        self.future_labels: list[str] = []
        self.seconds_training = 0.0
        self._step_seconds = 0.001
        self._credit, self._credited_at = 0.0, time.monotonic()
        self._progress: deque[tuple[float, int]] = deque()
        self._steps_made = 0

    @property
    def state(self) -> State:
        runner = self.session.runner
        if self._seeking:
            return "seeking"
        if runner.trainer.stopped:
            return "diverged"
        if self.moving:
            return "running"
        return (
            "finished" if runner.position.step == self.session.scenario.settings.steps else "paused"
        )

    @property
    def _seeking(self) -> bool:
        return self.goal is not None and math.isinf(self._pace)

    @property
    def moving(self) -> bool:
        if self._seeking:
            return bool(self._able())
        wants_to = not self._goal_paused if self.goal else not self.paused
        return wants_to and not self.held and bool(self._able())

    @property
    def flat_out(self) -> bool:
        """Would time spent on anything else be taken from training?"""
        return self.moving and self._pace * self._step_seconds * len(self._able()) > 0.5

    @property
    def bookmark(self) -> Position:
        """The place to save: a seek that is cut short is finished on resuming."""
        return self.goal if self.goal and self.state == "seeking" else self.session.runner.position

    @property
    def rate(self) -> float | None:
        if not self.moving or len(self._progress) < 2:
            return None
        (then, before), (now, after) = self._progress[0], self._progress[-1]
        return (after - before) / (now - then) if now - then > 0.3 else None

    @property
    def _pace(self) -> float:
        if self.goal is None:
            return self.speed
        return (
            self._goal_speed if self.session.runner.trainer.step >= self._shown_from else math.inf
        )

    def _able(self) -> list[Runner]:
        return [runner for runner in self.session.runners if not runner.trainer.stopped]

    def advance(self) -> float:
        """Train a little, if any steps are due. Gives the seconds until more will be."""
        now, runners, pace = time.monotonic(), self._able(), self._pace
        most = max(1, int(_STRIDE_SECONDS / self._step_seconds / len(runners)))
        if not math.isinf(pace):
            self._credit = min(self._credit + (now - self._credited_at) * pace, 1 + pace / 4)
            self._credited_at = now
            if self._credit < 1:
                return max((1 - self._credit) / pace, 0.015)
            most = min(most, int(self._credit))

        step, last = runners[0].trainer.step, self.session.scenario.settings.steps
        stop = (
            self.goal.step if self.goal else last if last is not None and step < last else MAX_STEPS
        )
        if self.goal and step < self._shown_from:
            most = min(most, self._shown_from - step)
        target = min(step + most, stop, *map(self._next_landmark, runners))
        for runner in runners:
            self._train(runner, target)
        made = max(runner.trainer.step for runner in runners) - step
        took = time.monotonic() - now
        if made:
            self._step_seconds = max(1e-6, min(took / made / len(runners), 4 * self._step_seconds))
        self._count(made, took)
        if target == stop or not self._able():
            self._arrive()
        return 0.0

    def _next_landmark(self, runner: Runner) -> int:
        """Most happens just after a change, so that is measured closely at any speed."""
        branch, position = runner.branch, runner.position
        if position < branch.end:
            return max(branch.end.step, position.step + 1)
        changed = branch.changes[position.made - 1].step if position.made else 0
        last = branch.history.last_step
        return max(position.step + 1, last + max(4, (last - changed) // 3))

    def _train(self, runner: Runner, step: int) -> None:
        goal = runner.branch.after_changes(step)
        goal = min(goal, self.goal) if self.goal else goal
        landmark = self._next_landmark(runner) == step and runner.position >= runner.branch.end
        while not runner.reached(goal):
            if runner.due and runner.position >= runner.branch.end:
                self.watcher.scene(runner, landmark=True)
            runner.stride(goal, goal.step)
        if landmark or runner.trainer.stopped:
            self.watcher.scene(runner, landmark=True)

    def _count(self, steps: int, seconds: float) -> None:
        self._credit -= 0 if math.isinf(self._pace) else steps
        self.seconds_training += seconds
        self._steps_made += steps
        now = time.monotonic()
        self._progress.append((now, self._steps_made))
        while now - self._progress[0][0] > 2 and len(self._progress) > 2:
            self._progress.popleft()

    def _arrive(self) -> None:
        runner = self.session.runner
        runner.recall_divergence()
        self.paused = self.paused or self.goal is None
        self.goal = None
        self._restart_clock()
        self.watcher.scene(runner, landmark=True)

    def _restart_clock(self) -> None:
        self._credit, self._credited_at = 0.0, time.monotonic()
        self._progress.clear()

    def seek(self, branch: Branch, goal: Position, *, watched: bool = False) -> None:
        runner = self.session.runner
        self.watcher.scene(runner, landmark=True)
        # Reaching another branch may take steps that have been seen already. Those are hurried.
        self._shown_from = min(runner.trainer.step, goal.step)
        runner.head_for(branch, goal, skip_ahead=not watched)
        distance = goal.step - self._shown_from
        self.goal, self._goal_paused, self.set_out_at = goal, False, time.monotonic()
        self._goal_speed = max(10, distance / _LESSON_SECONDS) if watched and distance else math.inf
        self._restart_clock()

    def carry_out(self, command: object) -> str | None:
        """Gives a notice to show, if there is anything to say."""
        session = self.session
        match command:
            case commands.TogglePause():
                self._toggle_pause()
            case commands.Hold(on):
                self.held = on
                self._restart_clock()
            case commands.ChangeSpeed(direction):
                self.speed = next_rung(SPEEDS, self.speed, direction, "the speed")
                self._restart_clock()
            case commands.StepOnce():
                self._go_on()
                self.paused = True
                for runner in self._able():
                    self._train(runner, runner.trainer.step + 1)
            case commands.ChooseFuture(index) if session.futures:
                session.runner = session.futures[index % len(session.futures)]
            case commands.NextFuture(direction) if session.futures:
                self.carry_out(
                    commands.ChooseFuture(session.futures.index(session.runner) + direction)
                )
            case commands.EndWhatIf(adopt) if session.futures:
                return self._end_what_if(adopt)
            case commands.ChooseFuture() | commands.NextFuture() | commands.EndWhatIf():
                pass
            case commands.Jump(branch, step, made, watched):
                branches, goal = session.timeline.branches, Position(step, made)
                # A click may have been aimed at the run before this one.
                if branch < len(branches) and branches[branch].has(goal):
                    session.end_what_if(adopt=True)
                    self.paused = True
                    self.seek(branches[branch], goal, watched=watched)
            case _ if session.futures:
                raise InputError("first adopt one future with `enter`, or go back with `esc`")
            case commands.Travel(direction, distance):
                return self._travel(direction, distance)
            case commands.Undo():
                return self._undo()
            case _:
                notice = self._change(command)
                self.goal = None  # a change that is refused leaves the run on its way
                return notice
        return None

    def _change(self, command: object) -> str | None:
        session, runner = self.session, self.session.runner
        before = self.watcher.scene(runner, landmark=True).reading
        match command:
            case commands.Nudge(name, direction, layer):
                value = nudged(name, direction, layer, runner.trainer.setup, before)
                return self._steer({name: value}, layer)
            case commands.Steer(values, layer):
                return self._steer(values, layer)
            case commands.Restart():
                stood_still = runner.trainer.stopped or self.state == "finished"
                session.restart()
                self.paused = self.paused and not stood_still
                self._restart_clock()
                return "Restarted from the same weights, with the current settings."
            case commands.WhatIf(name, choices, layer):
                session.what_if(name, choices, layer)
                prefix = "" if name in ("activation", "optimizer") else f"{name} "
                self.future_labels = [prefix + show_value(choice) for choice in choices]
                self.paused = False
                self._restart_clock()
                return None
        raise TypeError(f"not a command: {command!r}")

    def _steer(self, values: dict[str, Any], layer: int | None) -> str | None:
        runner = self.session.runner
        branch, before = runner.branch, self.watcher.scene(runner).reading
        chosen = before.layers if layer is None else before.layers[layer - 1 : layer]
        asleep = sum(it.inactive for it in chosen if it.rectifier)
        if values.keys() == {"revive"} and chosen and not asleep:
            if any(layer.inactive for layer in chosen):
                raise InputError(
                    "under this activation inactive units are no fault; none is revived"
                )
            raise InputError("no unit is dead or inactive, so there is nothing to revive")
        had_future = runner.position.step < branch.end.step
        self.session.steer(values, layer)
        self.watcher.scene(runner, landmark=True)
        if "revive" in values:
            return _revival_notice(before, self.watcher.scene(runner).reading, self.session.data)
        if runner.branch is not branch and had_future:
            then = " `space` goes on." if self.paused else ""
            return f"A new branch. The old future stays as a dim curve, and in view `5`.{then}"
        return None

    def _go_on(self) -> None:
        if not self._able():
            raise InputError("the run has diverged: go back with `u`, or change a setting")
        if not self.session.futures:
            self.session.leave_undone_changes()
        self.goal = None
        self._restart_clock()

    def _toggle_pause(self) -> None:
        if self.goal:
            self._goal_paused = not self._goal_paused
            self._restart_clock()
        elif self.moving:
            self.paused = True
        else:
            self._go_on()
            self.paused = False
        self.watcher.scene(self.session.runner, landmark=True)

    def _travel(self, direction: int, distance: str) -> str | None:
        branch, here = self.session.runner.branch, self.bookmark
        end = branch.end.step
        stride = {"step": 1, "stride": max(1, int(round_up(end / 60))), "end": end + 1}[distance]
        step = (
            (here.step // stride + 1) * stride
            if direction > 0
            else (here.step - 1) // stride * stride
        )
        self.paused = True
        self.seek(branch, branch.after_changes(min(max(step, 0), end)))
        if direction > 0 and here >= branch.end:
            return "This is the latest step. `space` goes on."
        return None

    def _undo(self) -> str:
        branch, here = self.session.runner.branch, self.bookmark
        trainer = self.session.runner.trainer
        in_a_row = max(GESTURE_STEPS, _GESTURE_SECONDS * min(self.speed, 1 / self._step_seconds))
        first = last_gesture(trainer.initial_setup, branch.changes[: here.made], in_a_row)
        if first is None and not trainer.stopped:
            raise InputError("there is no change to go back to; `←` moves through time")
        self.paused = True
        if first is None:
            self.seek(branch, START)
            return "Back at the start. Change a setting, then `space`."
        undone = [change for change in branch.changes[first : here.made] if change.values]
        self.seek(branch, Position(undone[0].step, first))
        if len(undone) == 1:
            return f"Just before {undone[0].label}. `space` goes on without it; `→` redoes it."
        return (
            f"Just before the {len(undone)} presses that led to {undone[-1].label}. "
            "`space` goes on without them; `→` redoes them."
        )

    def _end_what_if(self, adopt: bool) -> str:
        session = self.session
        label = self.future_labels[session.futures.index(session.runner)]
        for runner in session.futures:
            self.watcher.scene(runner, landmark=True)
        session.end_what_if(adopt)
        self.paused = self.paused or not adopt
        if adopt:
            return f"Going on with {label}. The other futures stay as branches in view `5`."
        return "Back where the futures parted. They stay as branches in view `5`."


def _revival_notice(before: Reading, after: Reading, data: Dataset) -> str:
    """What was measured, as no promise holds for every activation."""
    about = "" if before.exact and after.exact else "≈"
    was, now = (sum(it.inactive for it in seen.layers if it.rectifier) for seen in (before, after))
    name, show = ("accuracy", percent) if data.summary.classes else ("R²", number)
    scores = f"{about}{show(before.train.score)} → {about}{show(after.train.score)}"
    told = f"Dead or inactive units: {about}{was} → {about}{now}. Training {name}: {scores}."
    return told if now < was else f"{told} `ctrl+r` redraws them whatever it costs."
