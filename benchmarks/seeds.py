"""`acttui compare` on 64 seeds of the tiny network, as a whole process."""

import sys

from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.common import (
    as_flags,
    command_seconds,
    in_turn,
    network,
    row,
    seconds,
    table,
    use_cores,
)
from benchmarks.ours import peer_arguments
from tests.support import runs

STEPS, PEER_SEEDS = 20_000, 2
tiny = network("tiny") | {"steps": STEPS}


def compare(cores):
    use_cores(cores)
    return command_seconds(
        sys.executable, "-m", "acttui", "compare", "--json", "--seeds", 64, *as_flags(tiny)
    )


def in_process(seeds):
    use_cores(1)
    return seconds(runs.on_seeds, runs.scenario(**tiny), range(seeds))


def scikit_learn():
    """The loop's cost is the same for each seed, so a few are timed and scaled up."""
    use_cores(1)
    with threadpool_limits(1):
        rates = [
            peers.sklearn_rate(*peer_arguments(tiny), STEPS, seed) for seed in range(PEER_SEEDS)
        ]
    return sum(STEPS / rate for rate in rates) * 64 / PEER_SEEDS


times = in_turn(
    {
        "one core": lambda: compare(1),
        "two cores": lambda: compare(2),
        "peer": scikit_learn,
        "1 seed": lambda: in_process(1),
        "64 seeds": lambda: in_process(64),
    },
    3,
)
table(
    f"64 seeds of the tiny network, {STEPS:,} steps each",
    "what",
    "takes",
    "against",
    "takes",
    "ratio",
)
for what, ours, against, theirs in (
    (
        "`compare`, one core",
        "one core",
        f"scikit-learn, scaled up from {PEER_SEEDS} seeds",
        "peer",
    ),
    ("`compare`, two cores", "two cores", "one core", "one core"),
    ("one seed, without start-up", "1 seed", "64 seeds", "64 seeds"),
):
    row(
        what,
        f"{times[ours]:.2f} s",
        against,
        f"{times[theirs]:.2f} s",
        f"{times[theirs] / times[ours]:.2f}×",
    )
