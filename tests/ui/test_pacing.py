"""The pacer against a simulated link, on a simulated clock."""

import asyncio
from collections import deque

import pytest

from acttui.ui.pacing import Pacer
from tests.support.desk import at_a_desk
from tests.support.made_up import MadeUp


def simulate(bytes_a_second, round_trip, frame_bytes=4000, answers=True, seconds=60):
    """Gives frames a second, and the longest that a frame waited on the link."""
    pacer, replies, link_free, waits = Pacer(15), deque(), 0.0, []
    if pacer.sent(0, 1) and answers:
        replies.append(round_trip)
    for tick in range(seconds * 1000):
        now = tick / 1000
        while replies and replies[0] <= now:
            pacer.answered(replies.popleft())
        if not pacer.delay(now):
            link_free = max(link_free, now) + frame_bytes / bytes_a_second
            waits.append(link_free - now)
            if pacer.sent(now, frame_bytes) and answers:
                replies.append(link_free + round_trip)
    return len(waits) / seconds, max(waits)


@pytest.mark.parametrize("round_trip", [0.001, 0.2])
def test_a_fast_link_gets_every_frame(round_trip):
    assert simulate(1e7, round_trip)[0] > 14


@pytest.mark.parametrize("round_trip", [0.001, 0.2])
def test_a_slow_link_never_builds_a_backlog(round_trip):
    rate, longest_wait = simulate(32_000, round_trip)
    assert rate > 4
    assert longest_wait < 0.45


def test_a_terminal_that_never_answers_still_gets_frames():
    assert simulate(1e7, 0, answers=False)[0] > 14


def test_large_frames_come_less_often():
    assert simulate(1e8, 0.001, frame_bytes=20_000)[0] * 20_000 < 80_000


def test_drawing_goes_on_after_the_shortest_of_waits():
    async def play(desk):
        delays, went_on = [1e-12], asyncio.Event()
        desk.dashboard.pacer.delay = lambda *_, **__: delays.pop() if delays else went_on.set()
        await desk.keys("4", turns=0)
        await asyncio.wait_for(went_on.wait(), 20)
        assert "Output spread" in desk.text

    at_a_desk(MadeUp(), play)
