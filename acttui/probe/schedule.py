"""Which steps to look at, so that looking takes a fixed share of the program's time."""

import math
from enum import IntEnum

ROWS_TO_CONFIRM = 4096
_SHARE, _LEAST_SHARE = 0.009, 0.002  # of what can be timed; cold caches cost about as much again
_SECONDS_A_STEP = 5e-6  # the clock's own
_FRAMES_PART = 0.7
_ALLOWANCE, _CLOSE_ALLOWANCE = 0.005, 0.08  # seconds in each account, for short programs
_BORROWED_ALLOWANCES = 3
_FRAME_SECONDS, _BURST_SECONDS = 0.2, 5.0
_LONGEST_BURST = 1024
_GLANCE_TARGETS, _CLOSE_GLANCE_TARGETS, _FIRST_GLANCE = 32, 128, 200


class Look(IntEnum):
    NOTHING = 0
    COUNT = 1
    """Only which units fire. A burst of these sees enough rows to call a unit dead."""
    FRAME = 2


class Schedule:
    def __init__(self, now: float, closely: bool = False, last_step: int | None = None) -> None:
        self._allowance = _CLOSE_ALLOWANCE if closely else _ALLOWANCE
        self._glance_targets = _CLOSE_GLANCE_TARGETS if closely else _GLANCE_TARGETS
        self._credit = {Look.FRAME: self._allowance, Look.COUNT: self._allowance}
        self._frames_owed = 10 if closely else 2
        self._last_step, self._now, self._step = last_step, now, 0
        self._origin = self._frame_step = self._burst_step = 0
        self._burst_left = self._rows_a_step = 0
        self._glance_step = self._glance_left = self._targets_a_step = 0
        self._frame_at = self._burst_at = now
        self._is_hurried = False

    def spend(self, look: Look, seconds: float) -> None:
        """A step with no look is not charged: the user's changes would leave nothing for frames."""
        is_only_a_glance = look is Look.COUNT and self._glance_left and not self._burst_left
        if look and not is_only_a_glance:
            self._credit[look] -= seconds
        if look is Look.FRAME:  # those that were owed do not pile up a debt
            self._credit[look] = max(self._credit[look], -seconds)

    def start_over(self, step: int) -> None:
        """Another training has begun in the same program, and is young in its turn."""
        self._origin = self._frame_step = self._burst_step = self._glance_step = step
        self.owe_a_frame()

    def note_batch(self, rows: int, targets: int) -> None:
        """What a step shows to the site that sees fewest rows, and to the loss function."""
        self._rows_a_step, self._targets_a_step = rows, targets

    def owe_a_frame(self) -> None:
        self._frames_owed = max(self._frames_owed, 1)

    def hurry(self) -> None:
        """Many units are silent, so the next burst may borrow its time."""
        self._is_hurried = True

    @property
    def is_ending_a_burst(self) -> bool:
        return 1 in (self._burst_left, self._glance_left)

    @property
    def _burst_steps(self) -> int:
        if not self._rows_a_step:
            return 0
        return min(-(-ROWS_TO_CONFIRM // self._rows_a_step), _LONGEST_BURST)

    def _final_stretch(self) -> float:
        """Where the end is known, the step from which every one is looked at."""
        if self._last_step is None:
            return math.inf
        return max(self._last_step - max(self._burst_steps, 4), self._last_step // 2)

    # A young run changes fast, so looks are due each time that it has grown by some share.
    def _next_frame_step(self) -> int:
        return self._frame_step + 1 + (self._frame_step - self._origin) // 8

    def _next_burst_step(self) -> int:
        return self._burst_step + 1 + (self._burst_step - self._origin) * 2 // 5

    def _next_glance_step(self) -> int:
        """A glance is a frame, and as many steps as show enough targets to judge the loss by.

        It is taken whatever time there is, so that no finding rests on the run's youth alone.
        """
        age = self._glance_step - self._origin
        return self._origin + max(age + age // 6, _FIRST_GLANCE)

    def wake_step(self, step: int) -> float:
        """The next step at which `plan` may want a look, if time alone does not bring one."""
        due = [self._next_frame_step(), self._next_burst_step(), self._next_glance_step()]
        return min((it for it in [*due, self._final_stretch()] if it > step), default=math.inf)

    def plan(self, step: int, now: float) -> Look:
        """For the step that follows `step`."""
        seconds, steps = now - self._now, step - self._step
        earned = max(_SHARE * seconds - _SECONDS_A_STEP * steps, _LEAST_SHARE * seconds)
        for look, part in ((Look.FRAME, _FRAMES_PART), (Look.COUNT, 1 - _FRAMES_PART)):
            self._credit[look] = min(self._credit[look] + part * earned, self._allowance)
        self._now, self._step, self._burst_left = now, step, max(self._burst_left - 1, 0)
        if not self._burst_left and self._is_burst_due(step, now):
            self._burst_left = min(self._burst_steps, 1 + (step - self._origin) // 4)
            self._burst_step, self._burst_at, self._is_hurried = step, now, False
        self._glance_left = max(self._glance_left - 1, 0)
        if step >= self._next_glance_step():
            self._glance_step, targets = step, self._targets_a_step
            self._glance_left = math.ceil(self._glance_targets / targets) if targets else 0
            self.owe_a_frame()
        is_due = step >= self._next_frame_step() or now >= self._frame_at + _FRAME_SECONDS
        is_last = self._last_step is not None and step >= self._last_step - 4
        if self._frames_owed or is_last or (is_due and self._credit[Look.FRAME] > 0):
            self._frames_owed = max(self._frames_owed - 1, 0)
            self._frame_step, self._frame_at = step, now
            return Look.FRAME
        is_counting = self._burst_left or self._glance_left or step >= self._final_stretch()
        return Look.COUNT if is_counting else Look.NOTHING

    def _is_burst_due(self, step: int, now: float) -> bool:
        if self._is_hurried:
            return self._credit[Look.COUNT] > -_BORROWED_ALLOWANCES * self._allowance
        is_due = step >= self._next_burst_step() or now >= self._burst_at + _BURST_SECONDS
        return is_due and self._credit[Look.COUNT] > 0
