"""Decides when the terminal is ready for another frame.

SSH buffers megabytes, so a writer feels no back-pressure and the screen falls ever further
behind. So each frame is followed by a question that the terminal answers once it has drawn it.
"""

import math
from collections import deque

ASK_CURSOR_POSITION = "\x1b[6n"
_BYTES_PER_SECOND = 70_000
_SHARE_OF_A_LINK = 0.5  # tmux writes more than it is given
_SLACK = 0.03  # of delay, beyond the link's own, before frames are held
_MOST_IN_FLIGHT = 6
_FIRST_ANSWER_WITHIN = 1.5
_ANSWER_LOST_AFTER = 20.0


class Pacer:
    def __init__(self, fps: float) -> None:
        self._interval = 1 / fps
        self._asked: deque[float] = deque()
        self._round_trip: float | None = None
        """The shortest seen, which is the link's own delay with nothing queued."""
        self._next_frame = self._paid_off = -math.inf
        self._bytes_a_second: float = _BYTES_PER_SECOND
        self._padding = 0
        self._first_answer_at: float | None = None

    def gauge(self, now: float, padding: int) -> None:
        """In place of a question after each frame, two have gone with `padding` between them."""
        self._padding = padding
        self._asked.extend((now, now))

    def _silent(self, now: float) -> bool:
        """Is this a terminal that does not answer?"""
        return (
            self._round_trip is None
            and bool(self._asked)
            and now - self._asked[0] > _FIRST_ANSWER_WITHIN
        )

    def sent(self, now: float, size: int) -> bool:
        """Note a frame of `size` bytes. True if the question should follow it."""
        # Aim at a steady beat, but do not hurry to make up for a long gap.
        self._next_frame = max(self._next_frame + self._interval, now + self._interval / 2)
        self._next_frame = min(self._next_frame, now + self._interval)
        self._paid_off = max(self._paid_off, now) + size / self._bytes_a_second
        if not size or self._padding or (self._round_trip is None and self._asked):
            return False
        self._asked.append(now)
        return True

    def answered(self, now: float) -> None:
        if self._padding and self._asked:
            if self._first_answer_at is not None:
                speed = self._padding / max(now - self._first_answer_at, 1e-6)
                self._bytes_a_second = min(_SHARE_OF_A_LINK * speed, _BYTES_PER_SECOND)
            self._first_answer_at = now
        if self._asked:
            self._round_trip = min(now - self._asked.popleft(), self._round_trip or math.inf)

    def delay(self, now: float, *, for_key: bool = False) -> float:
        """Seconds until a frame may go. If it waits on an answer, that may come sooner."""
        while (
            self._round_trip is not None
            and self._asked
            and now - self._asked[0] > _ANSWER_LOST_AFTER
        ):
            self._asked.popleft()
        if self._round_trip is None:
            held = bool(self._asked) and not for_key and not self._silent(now)
        elif for_key:
            held = len(self._asked) > 2 + self._round_trip / self._interval
        else:
            late = self._asked and now - self._asked[0] > self._round_trip + _SLACK
            held = bool(late) or len(self._asked) >= _MOST_IN_FLIGHT
        if held:
            return 0.25
        return 0.0 if for_key else max(self._next_frame - now, self._paid_off - 0.1 - now, 0.0)

    def awaiting(self, now: float) -> bool:
        """Is an answer on its way? Left unread at exit, it would land on the shell's prompt."""
        return bool(self._asked) and not self._silent(now)
