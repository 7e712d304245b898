"""Steps a second on the five networks: Adam, ReLU, float32, one core."""

from functools import partial

from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.common import in_turn, network, row, table, use_cores
from benchmarks.ours import peer_arguments, replay_rate

# Steps for acttui, and for the peers' steady state.
RACES = {
    "tiny": (30_000, 2000),
    "small": (20_000, 2000),
    "digits": (5000, 1000),
    "deep": (3000, 300),
    "wide": (4688, 469),
}

use_cores(1)
names = ("acttui", "PyTorch", "scikit-learn", "JAX jit", "JAX scan", "matmuls alone")
table(
    "Training, in steps a second",
    "network, batch",
    *names,
    "against the faster of PyTorch and scikit-learn",
)
for name, (steps, peer_steps) in RACES.items():
    settings = network(name)
    _, _, sizes, batch = arguments = peer_arguments(settings)
    jaxes = [peers.jax_training(*arguments, scan=scan) for scan in (False, True)]
    for train in jaxes:
        train(peer_steps)  # compiles
    measures = [
        partial(replay_rate, steps, **settings),
        partial(peers.torch_rate, *arguments, peer_steps),
        partial(peers.sklearn_rate, *arguments, peer_steps),
        *(partial(peers.timed_rate, train, peer_steps) for train in jaxes),
        partial(peers.matmuls_rate, sizes, batch, peer_steps),
    ]
    with threadpool_limits(1):
        rates = in_turn(dict(zip(names, measures, strict=True)), 3 if name == "wide" else 5)
    shape = (
        "-".join(map(str, sizes))
        if len(sizes) < 9
        else f"{sizes[0]}-({sizes[1]}×{len(sizes) - 2})-{sizes[-1]}"
    )
    ratio = rates["acttui"] / max(rates["PyTorch"], rates["scikit-learn"])
    row(
        f"{name} {shape}, {batch}",
        *(f"{it:,.0f}" for it in rates.values()),
        f"{ratio:.2f}×",
    )
