"""No activation, head, optimizer or shape falls far behind, and dead units cost nothing."""

from functools import partial

import numpy as np

from acttui.net.activations import ACTIVATIONS
from acttui.net.optimizers import OPTIMIZERS
from acttui.protocol.kinds import show_value
from benchmarks import peers
from benchmarks.common import in_turn, network, row, table, use_cores
from benchmarks.ours import peer_arguments, replay_rate
from tests.support import runs


def against_torch(settings):
    options = {name: settings[name] for name in ("activation", "optimizer") if name in settings}
    task = runs.dataset(**settings).summary.task
    theirs = partial(peers.torch_rate, *peer_arguments(settings), 500, task=task, **options)
    rates = in_turn({"ours": partial(replay_rate, 2000, **settings), "theirs": theirs}, 3)
    return rates["ours"] / rates["theirs"]


def report(label, cases):
    ratios = {name: against_torch(settings) for name, settings in cases.items()}
    ordered = sorted(ratios.items(), key=lambda it: it[1])
    row(label, ", ".join(f"{name} {ratio:.1f}×" for name, ratio in ordered))


use_cores(1)
digits = network("digits")
table("Against PyTorch, slowest first", "varying", "ratios")
report("activation, on digits", {name: digits | {"activation": name} for name in ACTIVATIONS})
report("optimizer, on digits", {name: digits | {"optimizer": name} for name in OPTIMIZERS})
report(
    "head, at 128-128",
    {
        head: digits | {"source": source}
        for head, source in (("sigmoid", "moons"), ("linear", "bumps"))
    },
)
shapes = [
    ("digits", [100], 200),
    ("digits", [57, 91, 13], 37),
    ("digits", [128, 128], 1),
    ("penguins", [300], 16),
    ("spiral", [5] * 12, 100),
    ("sine", [50, 50], 256),
]
report(
    "shape and batch",
    {
        f"{source} [{show_value(tuple(hidden))}] at {batch}": digits
        | {"source": source, "hidden": hidden, "batch_size": batch}
        for source, hidden, batch in shapes
    },
)

x = np.random.default_rng(0).normal(size=(5000, 50))
np.savez("fifty.npz", x=x, y=x[:, :8].argmax(1))
report("50-112-144-8", {"at 64": digits | {"source": "fifty.npz", "hidden": [112, 144]}})

kill = runs.event(100, lr=0.5), runs.event(200, lr=0.001)
rates = in_turn(
    {
        "dead": partial(replay_rate, 10_200, *kill, **digits),
        "healthy": partial(replay_rate, 10_200, **digits),
    },
    3,
)
table(
    "Dead units, for 10,000 steps of the digits network",
    "dead",
    "speed against a healthy run",
)
row(
    f"{runs.result(*kill, **digits, steps=10_200).dead_fraction:.0%}",
    f"{rates['dead'] / rates['healthy']:.0%}",
)
