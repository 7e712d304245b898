"""What watching adds to a PyTorch program's training time and memory, as whole processes."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from acttui.store.watched import WatchedFolder
from acttui.subjects.pytorch.keeper import reopen
from benchmarks.common import row, table
from benchmarks.on_a_pty import Glance
from tests.support.terminal import ACTTUI

STEPS = {"MLP": 16_000, "CNN": 900, "GPT": 170}
ROUNDS = 11
PROGRAM = [sys.executable, str(Path(__file__).with_name("programs.py"))]
os.environ["OMP_NUM_THREADS"] = "1"


def alone(command):
    subprocess.run(command, check=True)


def detached(command):
    subprocess.run([*ACTTUI, "watch", "--", *command], check=True, capture_output=True)


def on_screen(command):
    with Glance([*ACTTUI, "watch", "--", *command]) as terminal:
        while not Path("measured").exists():
            terminal.pump(0.05)
        terminal.wait_for("finished")
        terminal.quit()


def checked(command):
    subprocess.run([*ACTTUI, "check", "--", *command], check=False, capture_output=True)


WAYS = {"`watch`, no dashboard": detached, "`watch`, on screen": on_screen, "`check`": checked}


def measured(way, name):
    Path("measured").unlink(missing_ok=True)
    way([*PROGRAM, name, str(STEPS[name])])
    return [float(word) for word in Path("measured").read_text().split()]


def a_round(name, first):
    """Alone and then each way, though they are run starting from another each time."""
    ways = [alone, *WAYS.values()]
    figures = {way: measured(way, name) for way in np.roll(ways, first)}
    return [figures[way] for way in ways]


def added():
    """The median over the rounds, and its standard error by the bootstrap."""
    table("Added to the training time", "program", "alone", *WAYS, "memory added")
    resamples = np.random.default_rng(0).integers(ROUNDS, size=(1000, ROUNDS))
    for name in STEPS:
        seconds, memory = np.array([a_round(name, at) for at in range(ROUNDS)]).transpose(2, 0, 1)
        shares = seconds[:, 1:] / seconds[:, :1] - 1
        errors = np.median(shares[resamples], 1).std(0)
        cells = (
            f"{it:+.1%} ± {100 * error:.1f}"
            for it, error in zip(np.median(shares, 0), errors, strict=True)
        )
        extra = (np.median(memory[:, 1:], 0) - np.median(memory[:, 0])).max()
        row(name, f"{np.median(seconds[:, 0]):.1f} s", *cells, f"{extra:.0f} MB")


def endless(minutes=(2, 5, 9)):
    table("An endless run of the MLP", "after", "step", "program", "acttui's process", "on disk")
    started = time.monotonic()
    subprocess.run(
        [*ACTTUI, "watch", "--detach", "--", *PROGRAM, "MLP", "10" * 6],
        check=True,
        capture_output=True,
    )
    folder = WatchedFolder.find(None)
    (supervisor,) = (it for it in psutil.process_iter() if str(folder.folder) in it.cmdline())
    for minute in minutes:
        time.sleep(started + 60 * minute - time.monotonic())
        (program,) = supervisor.children()
        sizes = (
            it / 1e6
            for it in (program.memory_info().rss, supervisor.memory_info().rss, folder.size())
        )
        row(f"{minute} min", f"{reopen(folder)[0].step:,}", *(f"{size:.0f} MB" for size in sizes))
    program.kill()
    supervisor.wait()


if __name__ == "__main__":
    added()
    endless()
