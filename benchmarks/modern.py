"""Norms, dropout, schedules and formulas on the digits network, on one core."""

from functools import partial
from itertools import pairwise

import torch
from threadpoolctl import threadpool_limits
from torch import nn

from benchmarks import peers
from benchmarks.common import in_turn, network, row, table, use_cores
from benchmarks.ours import peer_arguments, replay_rate

DIGITS, STEPS = network("digits"), 3000
FORMULAS = {
    "relu": "max(z, 0)",
    "leaky_relu": "z if z > 0 else 0.01 * z",
    "elu": "z if z > 0 else exp(z) - 1",
    "silu": "z * sigmoid(z)",
    "gelu": "0.5 * z * (1 + tanh(sqrt(2 / pi) * (z + 0.044715 * z**3)))",
    "mish": "z * tanh(softplus(z))",
    "sigmoid": "1 / (1 + exp(-z))",
    "softplus": "log(1 + exp(z))",
    "tanh": "tanh(z)",
}


def torch_rate(norm):
    x, y, sizes, batch = peer_arguments(DIGITS)
    layers = []
    for inputs, units in pairwise(sizes[:-1]):
        layers += [nn.Linear(inputs, units), norm(units), nn.ReLU(), nn.Dropout(0.2)]
    model = nn.Sequential(*layers, nn.Linear(*sizes[-2:]))
    update = torch.optim.Adam(model.parameters(), 0.001, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(update, STEPS)
    x, y = torch.from_numpy(x), torch.from_numpy(y)

    def train(steps):
        for rows in torch.from_numpy(peers.batches(len(x), batch, steps)):
            update.zero_grad()
            nn.functional.cross_entropy(
                model(x.index_select(0, rows)), y.index_select(0, rows)
            ).backward()
            update.step()
            schedule.step()

    train(20)
    return peers.timed_rate(train, 600)


use_cores(1)
torch.set_num_threads(1)
with threadpool_limits(1):
    table(
        "With dropout of 0.2 and a cosine, in steps a second", "norm", "acttui", "PyTorch", "ratio"
    )
    for name, module in (("batch", nn.BatchNorm1d), ("layer", nn.LayerNorm)):
        ours = partial(replay_rate, STEPS, **DIGITS, norm=name, dropout=0.2, schedule="cosine")
        rates = in_turn({"acttui": ours, "PyTorch": partial(torch_rate, module)}, 5)
        row(
            name,
            *(f"{it:,.0f}" for it in rates.values()),
            f"{rates['acttui'] / rates['PyTorch']:.2f}×",
        )
    table("A formula's step, over the built-in function's", "function", "formula", "ratio")
    for name, formula in FORMULAS.items():
        rates = in_turn(
            {
                it: partial(replay_rate, STEPS, **DIGITS | {"activation": it})
                for it in (name, formula)
            },
            3,
        )
        row(name, f"`{formula}`", f"{rates[name] / rates[formula]:.2f}×")
