"""The networks, and ways to time and print."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

NETWORKS = {
    "tiny": {"source": "moons", "task": "multiclass", "hidden": [8, 8], "batch_size": 16},
    "small": {"source": "spiral", "classes": 3, "hidden": [32] * 3, "batch_size": 32},
    "digits": {"source": "digits", "hidden": [128, 128], "batch_size": 64},
    "deep": {"source": "digits", "hidden": [64] * 20, "batch_size": 64},
    "wide": {"source": "images.npz", "hidden": [256, 256], "batch_size": 128, "test_fraction": 0},
}


def network(name):
    """Its settings. The wide one gets 60,000 made-up 28×28 images, ten noisy classes."""
    if name == "wide" and not Path("images.npz").exists():
        rng = np.random.default_rng(0)
        y, classes = rng.integers(10, size=60_000), rng.integers(0, 16, (10, 28, 28), np.uint8)
        np.savez("images.npz", x=classes[y] + rng.integers(0, 240, (60_000, 28, 28), np.uint8), y=y)
    return NETWORKS[name] | {"lr": 0.001}


def as_flags(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def use_cores(count):
    """Hold this process and its children to so many cores. Linux only, like the benchmarks."""
    os.sched_setaffinity(0, range(count))


def in_turn(contenders, rounds=5):
    """The median of each one's figure, taking turns so that all see the same machine."""
    figures = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            figures[name].append(measure())
    return {name: statistics.median(values) for name, values in figures.items()}


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def command_seconds(*command):
    return seconds(
        lambda: subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)
    )


def table(title, *heading):
    print(f"\n### {title}\n")
    row(*heading)
    row(*["---"] * len(heading))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def seconds_and_megabytes(command):
    """Of a whole process, and its peak memory."""
    peak = "import resource, subprocess, sys, time; start = time.perf_counter(); "
    peak += "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    peak += "print(time.perf_counter() - start, resource.getrusage(-1).ru_maxrss / 1000)"
    command = [sys.executable, "-S", "-c", peak, *map(str, command)]
    return [*map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split())]


def race(name, ours, theirs, rounds=3):
    """Prints a row for two commands that take turns."""
    figures = [[*map(seconds_and_megabytes, (ours, theirs))] for _ in range(rounds)]
    medians = np.median(figures, 0)
    cells = (f"{time:.2f} s, {memory:,.0f} MB" for time, memory in medians)
    row(name, *cells, f"{medians[1, 0] / medians[0, 0]:.2f}×")
