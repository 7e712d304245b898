"""The clock of a live run: its pace, pausing, and moving through time."""

import math
import time
from collections import deque

from acttui.errors import InputError
from acttui.protocol.commands import (
    ChangeSpeed,
    GoTo,
    Hold,
    Jump,
    StepOnce,
    TogglePause,
    Travel,
    Undo,
)
from acttui.protocol.controls import next_rung
from acttui.protocol.frame import State
from acttui.rounding import round_up
from acttui.scenario.in_force import GESTURE_STEPS, last_gesture
from acttui.scenario.settings import MAX_STEPS
from acttui.subjects.builtin.meter import Meter
from acttui.subjects.subject import Commands
from acttui.timeline.branching_run import BranchingRun
from acttui.timeline.cursor import Cursor
from acttui.timeline.timeline import Branch
from acttui.train.trainer import START, Position

SPEEDS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, math.inf)
_STRIDE_SECONDS = 0.008  # how long a key may wait for the training loop
_LESSON_SECONDS = 3
_GESTURE_SECONDS = 3  # presses this close together are undone as one


def watchable_speed(steps: int | None) -> float:
    """A pace at which a run takes about half a minute."""
    wanted = min(max((steps or 1500) / 30, 10), 1000)
    return min(SPEEDS[:-1], key=lambda speed: abs(math.log(speed / wanted)))


class Playback:
    def __init__(self, run: BranchingRun, speed: float | None, paused: bool) -> None:
        self.run, self.meter = run, Meter(run)
        self.speed = speed or watchable_speed(run.scenario.settings.steps)
        self.paused = paused
        self.goal: Position | None = None
        """Where the run is on its way to, when that is not simply onward."""
        self.seconds_training = 0.0
        self._goal_speed, self._shown_from = math.inf, 0
        self._goal_paused = self._held = False
        self._step_seconds, self._steps_made = 0.001, 0
        self._credit, self._credited_at = 0.0, time.monotonic()
        self._progress: deque[tuple[float, int]] = deque()

    @property
    def commands(self) -> Commands:
        return {
            TogglePause: self.toggle_pause,
            Hold: self._hold,
            ChangeSpeed: self._change_speed,
            StepOnce: self._step_once,
            Jump: self._jump,
            GoTo: self._go_to,
            Travel: self._travel,
            Undo: self._undo,
        }

    @property
    def state(self) -> State:
        if self._seeking:
            return "seeking"
        if self.run.cursor.stopped:
            return "diverged"
        if self.moving:
            return "running"
        return "finished" if self.run.cursor.step == self.run.scenario.settings.steps else "paused"

    @property
    def moving(self) -> bool:
        is_paused = self._goal_paused if self.goal else self.paused
        wants_to = self._seeking or not (is_paused or self._held)
        return wants_to and bool(self._able())

    @property
    def flat_out(self) -> bool:
        return self.moving and self._pace * self._step_seconds * len(self._able()) > 0.5

    @property
    def bookmark(self) -> Position:
        """The place to save: a seek that is cut short is finished on resuming."""
        return self.goal if self.goal and self._seeking else self.run.cursor.position

    @property
    def rate(self) -> float | None:
        if not self.moving or len(self._progress) < 2:
            return None
        (then, before), (now, after) = self._progress[0], self._progress[-1]
        return (after - before) / (now - then) if now - then > 0.3 else None

    @property
    def _seeking(self) -> bool:
        return self.goal is not None and math.isinf(self._pace)

    @property
    def _pace(self) -> float:
        if self.goal is None:
            return self.speed
        return self._goal_speed if self.run.cursor.step >= self._shown_from else math.inf

    def _able(self) -> list[Cursor]:
        return [cursor for cursor in self.run.cursors if not cursor.stopped]

    def advance(self) -> float:
        """Train a little, if any steps are due. Gives the seconds until more will be."""
        now, cursors, pace = time.monotonic(), self._able(), self._pace
        most = max(1, int(_STRIDE_SECONDS / self._step_seconds / len(cursors)))
        if not math.isinf(pace):
            self._credit = min(self._credit + (now - self._credited_at) * pace, 1 + pace / 4)
            self._credited_at = now
            if self._credit < 1:
                return max((1 - self._credit) / pace, 0.015)
            most = min(most, int(self._credit))

        step = cursors[0].step
        stop = self._next_stop(step)
        if self.goal and step < self._shown_from:
            most = min(most, self._shown_from - step)
        target = min(step + most, stop, *map(_next_landmark, cursors))
        for cursor in cursors:
            self._train(cursor, target)
        made = max(cursor.step for cursor in cursors) - step
        took = time.monotonic() - now
        if made:
            self._step_seconds = max(1e-6, min(took / made / len(cursors), 4 * self._step_seconds))
        self._count(made, took)
        if target == stop or not self._able():
            self._arrive()
        return 0.0

    def _next_stop(self, step: int) -> int:
        last = self.run.scenario.settings.steps
        if self.goal:
            return self.goal.step
        stop = last if last is not None and step < last else MAX_STEPS
        return min(stop, max([step, *map(_end_of_the_rate, self._able())]))

    @property
    def remark(self) -> str:
        if any(_end_of_the_rate(it) > it.step for it in self.run.cursors):
            return ""
        is_locked = "schedule" in self.run.scenario.lock
        way_on = "`←` goes back" if is_locked else "`:` schedule=constant trains on"
        return f"The schedule has brought the rate to 0. {way_on}."

    def _train(self, cursor: Cursor, step: int) -> None:
        goal = cursor.branch.after_events(step)
        if self.goal:
            goal = min(goal, self.goal)
        is_landmark = _next_landmark(cursor) == step and cursor.position >= cursor.branch.end
        while not cursor.reached(goal):
            if cursor.due and cursor.position >= cursor.branch.end:
                self.meter.mark(cursor)
            cursor.stride(goal)
        if is_landmark or cursor.stopped:
            self.meter.mark(cursor)

    def _count(self, steps: int, seconds: float) -> None:
        self._credit -= 0 if math.isinf(self._pace) else steps
        self.seconds_training += seconds
        self._steps_made += steps
        now = time.monotonic()
        self._progress.append((now, self._steps_made))
        while now - self._progress[0][0] > 2 and len(self._progress) > 2:
            self._progress.popleft()

    def _arrive(self) -> None:
        self.run.cursor.recall_divergence()
        self.paused = self.paused or self.goal is None
        self.goal = None
        self.restart_clock()
        self.meter.mark(self.run.cursor)

    def restart_clock(self) -> None:
        self._credit, self._credited_at = 0.0, time.monotonic()
        self._progress.clear()

    def seek(self, branch: Branch, goal: Position, *, watched: bool = False) -> None:
        """A seek that is `watched` takes a few seconds, and shows the steps on the way."""
        cursor = self.run.cursor
        self.meter.mark(cursor)
        # Reaching another branch may take steps that have been seen already. Those are hurried.
        self._shown_from = min(cursor.step, goal.step)
        cursor.head_for(branch, goal, skip_ahead=not watched)
        distance = goal.step - self._shown_from
        self.goal, self._goal_paused = goal, False
        self._goal_speed = max(10, distance / _LESSON_SECONDS) if watched and distance else math.inf
        self.restart_clock()

    def stop_at(self, branch: Branch, goal: Position, *, watched: bool = False) -> None:
        self.run.end_what_if(adopt=True)
        self.paused = True
        self.seek(branch, goal, watched=watched)

    def _go_on(self) -> None:
        if not self._able():
            raise InputError("the run has diverged: go back with `u`, or change a setting")
        if not self.run.futures:
            self.run.cursor.leave_undone_events()
        if self.remark:
            raise InputError(self.remark)
        self.goal = None
        self.restart_clock()

    def toggle_pause(self, _: TogglePause) -> None:
        if self.goal:
            self._goal_paused = not self._goal_paused
            self.restart_clock()
        elif self.moving:
            self.paused = True
        else:
            self._go_on()
            self.paused = False
        self.meter.mark(self.run.cursor)

    def _hold(self, command: Hold) -> None:
        self._held = command.on
        self.restart_clock()

    def _change_speed(self, command: ChangeSpeed) -> None:
        self.speed = next_rung(SPEEDS, self.speed, command.direction, "the speed")
        self.restart_clock()

    def _step_once(self, _: StepOnce) -> None:
        self._go_on()
        self.paused = True
        for cursor in self._able():
            self._train(cursor, cursor.step + 1)

    def _jump(self, command: Jump) -> None:
        branches, goal = self.run.timeline.branches, Position(command.step, command.made)
        # A click may have been aimed at the run before this one.
        if command.branch < len(branches) and branches[command.branch].has(goal):
            self.stop_at(branches[command.branch], goal)

    def _go_to(self, command: GoTo) -> str | None:
        branch, goal = self.run.only_cursor().branch, self.run.place_of(command.step)
        self.stop_at(branch, goal)
        if command.step is None:
            kind = "cross-validated" if self.run.scenario.is_length_chosen else "validation"
            best = f"Of the steps checked, {goal.step:,} has the lowest {kind} loss."
            return f"{best} `w` writes its weights."
        return None

    def _travel(self, command: Travel) -> str | None:
        branch, here = self.run.only_cursor().branch, self.bookmark
        end, forward = branch.end.step, command.direction > 0
        strides = {"step": 1, "stride": max(1, int(round_up(end / 60))), "end": end + 1}
        stride = strides[command.distance]
        strides_from_start = here.step // stride + 1 if forward else (here.step - 1) // stride
        step = min(max(strides_from_start * stride, 0), end)
        self.stop_at(branch, branch.after_events(step))
        if forward and here >= branch.end:
            return "This is the latest step. `space` goes on."
        return None

    def _undo(self, _: Undo) -> str:
        cursor, made = self.run.only_cursor(), self.bookmark.made
        branch = cursor.branch
        in_a_row = max(GESTURE_STEPS, _GESTURE_SECONDS * min(self.speed, 1 / self._step_seconds))
        first = last_gesture(cursor.initial, branch.events[:made], in_a_row)
        if first is None:
            if not cursor.stopped:
                raise InputError("there is no change to go back to; `←` moves through time")
            self.stop_at(branch, START)
            return "Back at the start. Change a setting, then `space`."
        undone = [event.mark for event in branch.events[first:made] if event.changes]
        self.stop_at(branch, Position(undone[0].step, first))
        if len(undone) == 1:
            return f"Just before {undone[0].label}. `space` goes on without it; `→` redoes it."
        return (
            f"Just before the {len(undone)} presses that led to {undone[-1].label}. "
            "`space` goes on without them; `→` redoes them."
        )


def _end_of_the_rate(cursor: Cursor) -> int:
    """The step from which a schedule leaves nothing to watch, unless a change is still to come."""
    shared = cursor.in_force.shared
    goes_on = shared.schedule == "constant" or cursor.made < len(cursor.events)
    return MAX_STEPS if goes_on else shared.schedule_end


def _next_landmark(cursor: Cursor) -> int:
    """Most happens just after a change, so that is measured closely at any speed."""
    branch, position = cursor.branch, cursor.position
    if position < branch.end:
        return max(branch.end.step, position.step + 1)
    changed = branch.events[position.made - 1].step if position.made else 0
    last = branch.history.last_step
    return max(position.step + 1, last + max(4, (last - changed) // 3))
