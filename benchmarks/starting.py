"""Whole processes, from start to result."""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import as_flags, command_seconds, in_turn, network, row, table
from benchmarks.ours import peer_arguments
from tests.support.terminal import Terminal

ACTTUI = Path(sys.executable).with_name("acttui")


def first_frame():
    with Terminal([ACTTUI]) as terminal:
        terminal.wait_for(r"Loss ─ train \d")
        return terminal.arrived_at - terminal.started_at


def python(*arguments):
    return partial(command_seconds, sys.executable, *arguments)


x, y, *_ = peer_arguments(network("small"))
np.savez("small.npz", x=x, y=y)
Path("switches.toml").write_text(
    'steps = 5000\n[[event]]\nstep = 2000\nactivation = "tanh"\n'
    '[[event]]\nstep = 3500\nactivation = "elu"'
)
times = in_turn(
    {
        "acttui": partial(
            command_seconds, ACTTUI, "replay", "switches.toml", *as_flags(network("small"))
        ),
        "PyTorch": python("-m", "benchmarks.peers", "torch"),
        "JAX jit": python("-m", "benchmarks.peers", "jit"),
        "JAX scan": python("-m", "benchmarks.peers", "scan"),
    }
)
table(
    "From process start to result: 5,000 steps of the small network, two activation switches",
    *times,
    "against the fastest",
)
row(
    *(f"{it:.2f} s" for it in times.values()),
    f"{sorted(list(times.values())[1:])[0] / times['acttui']:.1f}×",
)

table("Start-up", "what", "takes", "importing", "takes", "ratio")
for what, ours, imports in (
    ("first frame with data", first_frame, "textual.app, numpy, plotext, typer"),
    ("`acttui --help`", partial(command_seconds, ACTTUI, "--help"), "typer"),
):
    times = in_turn({"ours": ours, "floor": python("-c", f"import {imports}")}, 9)
    row(
        what,
        f"{times['ours']:.2f} s",
        imports,
        f"{times['floor']:.2f} s",
        f"{times['ours'] / times['floor']:.2f}×",
    )
