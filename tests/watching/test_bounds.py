"""Time, memory and disk stay within their shares, on a simulated clock and made-up runs."""

import random

import numpy as np
import pytest

from acttui.probe.schedule import Look, Schedule
from acttui.protocol.reading import Fit, Reading
from acttui.store.watched import WatchedFolder
from acttui.subjects.pytorch import printed
from acttui.subjects.pytorch.record import Record, SiteDetail, Snapshot


@pytest.mark.parametrize("seed", range(8))
def test_looking_takes_under_two_percent_whatever_a_look_costs(seed):
    draw = random.Random(seed)
    a_step, rows = 10 ** draw.uniform(-3, 0), draw.choice([1, 32, 8192])
    a_frame = a_step * 10 ** draw.uniform(-2, 0.5)
    costs = {Look.NOTHING: 0, Look.COUNT: a_frame / 2, Look.FRAME: a_frame}
    schedule, now, spent, frames = Schedule(0), 0.0, 0.0, 0
    schedule.note_batch(rows, targets=min(rows, 512))
    for step in range(40_000 if rows > 1 else 300_000):
        look = schedule.plan(step, now)
        schedule.spend(look, costs[look])
        if step % 100 == 0:
            schedule.hurry()
        now, spent, frames = now + a_step + costs[look], spent + costs[look], frames + (look == 2)
    assert spent < 0.02 * now
    assert frames > 50


@pytest.mark.parametrize("targets", [1, 3, 16, 64])
def test_the_latest_steps_always_show_enough_targets_with_no_time_to_spend(targets):
    schedule, seen = Schedule(0), []
    schedule.note_batch(targets, targets)
    for step in range(5000):
        look = schedule.plan(step, 0)
        schedule.spend(look, 1)
        seen.append(targets if look else 0)
    assert all(sum(seen[step * 7 // 10 : step]) >= 32 for step in range(300, 5000))
    assert np.count_nonzero(seen[2500:]) < 200


def test_the_cost_of_the_users_changes_does_not_stop_the_frames():
    schedule, frames = Schedule(0), 0
    for step in range(6000):
        look = schedule.plan(step, step * 0.01)
        schedule.spend(look, 0.002)  # a swap costs this at every step
        frames += look is Look.FRAME
    assert frames > 60


def test_the_frames_of_an_endless_run_are_thinned_and_span_it():
    record, values = Record("train.py"), np.zeros(2048, np.float32)
    details = (SiteDetail(0, values, values, 0.0),) * 50
    for step in range(1, 3000):
        record.add(Snapshot(step, Reading((), Fit()), details=details))
    steps = [snapshot.step for snapshot in record.snapshots]
    assert sum(snapshot.size for snapshot in record.snapshots) <= 24_000_000
    assert (steps[0], steps[-1]) == (1, 2999)
    assert max(np.diff(steps)) < 600


def test_endless_output_is_bounded_and_shown_as_a_terminal_would(monkeypatch):
    monkeypatch.setattr(printed, "_MOST_BYTES", 50_000)
    folder, lines = WatchedFolder.new(), []
    folder.make()
    output = printed.Printed(folder, lines)
    with output.file as file:
        for number in range(20_000):
            file.write(b"\x1b[32m%d\x1b[0m 10%%\r%d done\x07" % (number, number))
            if number % 100 == 0:
                output.catch_up()
            file.write(b"\r\n")
        output.catch_up()
    assert lines == [f"{number} done?" for number in range(18_000, 20_000)]
    assert folder.size() < 3 * 50_000
