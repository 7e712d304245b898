"""The same training in PyTorch, scikit-learn and JAX. Each `*_rate` gives steps a second.

The peers only train: they keep no losses and measure nothing.
"""

import math
import sys
import time
import warnings
from itertools import pairwise

import numpy as np


def batches(rows, batch, steps):
    epochs = math.ceil(steps * batch / rows)
    rng = np.random.default_rng(0)
    return np.concatenate([rng.permutation(rows) for _ in range(epochs)])[: steps * batch].reshape(
        steps, batch
    )


def torch_training(x, y, sizes, batch, activation="relu", optimizer="adam", task="multiclass"):
    """The model, and a function that trains it for some steps."""
    import torch
    from torch import nn

    class Sine(nn.Module):
        def forward(self, z):
            return z.sin()

    torch.set_num_threads(1)
    modules = {
        "relu": nn.ReLU, "leaky_relu": nn.LeakyReLU, "prelu": nn.PReLU, "elu": nn.ELU,
        "selu": nn.SELU, "gelu": lambda: nn.GELU("tanh"), "silu": nn.SiLU, "softplus": nn.Softplus,
        "mish": nn.Mish,
        "sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "sine": Sine, "linear": nn.Identity,
    }  # fmt: skip
    layers = [
        part for pair in pairwise(sizes) for part in (nn.Linear(*pair), modules[activation]())
    ]
    model, optim = nn.Sequential(*layers[:-1]), torch.optim
    update = {
        "adam": lambda it: optim.Adam(it, 0.001, fused=True),
        "adamw": lambda it: optim.AdamW(it, 0.001, fused=True),
        "sgd": lambda it: optim.SGD(it, 0.001, fused=True),
        "momentum": lambda it: optim.SGD(it, 0.001, momentum=0.9, fused=True),
        "rmsprop": lambda it: optim.RMSprop(it, 0.001, foreach=True),
    }[optimizer](model.parameters())
    loss = {
        "multiclass": nn.CrossEntropyLoss,
        "binary": nn.BCEWithLogitsLoss,
        "regression": nn.MSELoss,
    }[task]()
    x, y = torch.from_numpy(x), torch.from_numpy(y)

    def train(steps):
        for rows in torch.from_numpy(batches(len(x), batch, steps)):
            update.zero_grad()
            loss(model(x.index_select(0, rows)), y.index_select(0, rows)).backward()
            update.step()

    return model, train


def timed_rate(train, steps):
    started = time.perf_counter()
    train(steps)
    return steps / (time.perf_counter() - started)


def torch_rate(x, y, sizes, batch, steps, **options):
    _, train = torch_training(x, y, sizes, batch, **options)
    train(20)
    return timed_rate(train, steps)


def sklearn_rate(x, y, sizes, batch, steps, seed=0):
    from sklearn.neural_network import MLPClassifier

    in_an_epoch = math.ceil(len(x) / batch)
    epochs = math.ceil(steps / in_an_epoch)
    model = MLPClassifier(
        sizes[1:-1],
        batch_size=batch,
        alpha=0,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore"):
        return timed_rate(lambda _: model.fit(x, y), epochs * in_an_epoch)


def jax_training(x, y, sizes, batch, scan):
    """A function that trains for some steps, with an activation that it compiles for."""
    import jax
    import optax

    rng, adam = np.random.default_rng(0), optax.adam(0.001)
    params = [
        (rng.normal(0, math.sqrt(2 / a), (a, b)).astype("f4"), np.zeros(b, "f4"))
        for a, b in pairwise(sizes)
    ]
    state, data = (params, adam.init(params)), (jax.numpy.asarray(x), jax.numpy.asarray(y))

    def step(state, rows, data, f):
        def loss(params):
            h = data[0][rows]
            for w, b in params[:-1]:
                h = f(h @ w + b)
            logits = h @ params[-1][0] + params[-1][1]
            return optax.softmax_cross_entropy_with_integer_labels(logits, data[1][rows]).mean()

        updates, moments = adam.update(jax.grad(loss)(state[0]), state[1])
        return optax.apply_updates(state[0], updates), moments

    def steps_in_one(state, order, data, f):
        return jax.lax.scan(lambda it, rows: (step(it, rows, data, f), None), state, order)[0]

    compiled = jax.jit(steps_in_one if scan else step, static_argnums=3, donate_argnums=0)

    def train(steps, f=jax.nn.relu):
        nonlocal state
        order = batches(len(x), batch, steps)
        for rows in [order] if scan else order:
            state = compiled(state, rows, data, f)
        jax.block_until_ready(state)

    return train


def matmuls_rate(sizes, batch, steps):
    """The matrix products of a step and nothing else: the most that NumPy could do."""
    products = []
    for index, (inputs, outputs) in enumerate(pairwise(sizes)):
        w, h, delta = (
            np.ones(it, "f4") for it in ((inputs, outputs), (inputs, batch), (outputs, batch))
        )
        products += [
            (w.T, h, delta.copy()),
            (h, delta.T, w.copy()),
            *[(w, delta, h.copy())] * (index > 0),
        ]

    def multiply(steps):
        for _ in range(steps):
            for a, b, out in products:
                a.dot(b, out)

    return timed_rate(multiply, steps)


def two_switches(peer):
    """For timing a whole process: 5,000 steps of the small network, ReLU to tanh to ELU."""
    data, sizes = np.load("small.npz"), (2, 32, 32, 32, 3)
    if peer == "torch":
        from torch import nn

        model, train = torch_training(data["x"], data["y"], sizes, 32)
        for steps, module in ((2000, nn.ReLU), (1500, nn.Tanh), (1500, nn.ELU)):
            model[1] = model[3] = model[5] = module()
            train(steps)
    else:
        from jax import nn

        train = jax_training(data["x"], data["y"], sizes, 32, scan=peer == "scan")
        for steps, f in ((2000, nn.relu), (1500, nn.tanh), (1500, nn.elu)):
            train(steps, f)


if __name__ == "__main__":
    two_switches(sys.argv[1])
