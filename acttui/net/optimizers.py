"""Optimizers, with the arithmetic and default constants of `torch.optim`.

Each takes a block of parameters and returns its update function. That is given the rate, and the
number of updates since the block's state was fresh (1 for the first). An update works in place,
as `multiply(a, b, out)`, and uses the gradient as scratch, so a block passes through the
processor's cache once. docs/the-maths.md has Adam without those savings.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import add, divide, multiply, sqrt, subtract

from acttui.arrays import Array

Update = Callable[[float, int], None]
MOMENTUM, RMS_DECAY, BETA1, BETA2, EPSILON = 0.9, 0.99, 0.9, 0.999, 1e-8


@dataclass(frozen=True)
class Block:
    """Matching stretches of the flat buffers."""

    params: Array
    grads: Array
    momentum: Array
    """A decaying sum of gradients."""
    power: Array
    """A decaying sum of squared gradients."""

    def constants(self, *values: float) -> list[Array]:
        return [np.array(value, self.params.dtype) for value in values]


def sgd(block: Block) -> Update:
    p, g = block.params, block.grads
    (rate,) = block.constants(0)

    def update(lr: float, age: int) -> None:
        rate[()] = lr
        multiply(g, rate, g)
        subtract(p, g, p)  # p −= lr·g

    return update


def momentum(block: Block) -> Update:
    p, g, m = block.params, block.grads, block.momentum
    rate, decay = block.constants(0, MOMENTUM)

    def update(lr: float, age: int) -> None:
        rate[()] = lr
        multiply(m, decay, m)
        add(m, g, m)  # m = 0.9·m + g
        multiply(m, rate, g)
        subtract(p, g, p)  # p −= lr·m

    return update


def rmsprop(block: Block) -> Update:
    p, g, v = block.params, block.grads, block.power
    # The mean square is (1 − decay)·v. That factor moves into the rate and ε.
    root = math.sqrt(1 - RMS_DECAY)
    rate, decay, epsilon = block.constants(0, RMS_DECAY, EPSILON / root)
    size = np.empty_like(g)

    def update(lr: float, age: int) -> None:
        rate[()] = lr / root
        multiply(v, decay, v)
        multiply(g, g, size)
        add(v, size, v)  # v = 0.99·v + g²
        sqrt(v, size)
        add(size, epsilon, size)
        divide(g, size, g)
        multiply(g, rate, g)
        subtract(p, g, p)  # p −= lr·g / (√v + ε)

    return update


def adam(block: Block) -> Update:
    p, g, m, v = block.params, block.grads, block.momentum, block.power
    rate, epsilon, beta1, beta2 = block.constants(0, 0, BETA1, BETA2)

    def update(lr: float, age: int) -> None:
        # A decaying sum divided by its total weight 1 + β + β² + … is an unbiased mean.
        # Those two divisions move into the rate and ε, which are single numbers.
        weight = (1 - BETA1**age) / (1 - BETA1)
        root = math.sqrt((1 - BETA2**age) / (1 - BETA2))
        rate[()] = lr * root / weight
        epsilon[()] = EPSILON * root

        multiply(m, beta1, m)
        add(m, g, m)  # m = β₁·m + g
        multiply(g, g, g)
        multiply(v, beta2, v)
        add(v, g, v)  # v = β₂·v + g²
        sqrt(v, g)
        add(g, epsilon, g)
        divide(m, g, g)
        multiply(g, rate, g)
        subtract(p, g, p)  # p −= lr·m / (√v + ε)

    return update


@dataclass(frozen=True)
class Optimizer:
    updater: Callable[[Block], Update]
    safe_rate: float
    """One that most networks can take."""
    gain: float | None = None
    """Its steady step over lr·g. None if each weight's step is about lr, whatever g is."""
    shrinks_weights: bool = False
    """Does `weight_decay` act on the weights themselves, and not through the gradient?"""


OPTIMIZERS = {
    "sgd": Optimizer(sgd, 0.03, 1),
    "momentum": Optimizer(momentum, 0.01, 1 / (1 - MOMENTUM)),
    "rmsprop": Optimizer(rmsprop, 0.001),
    "adam": Optimizer(adam, 0.003),
    "adamw": Optimizer(adam, 0.003, shrinks_weights=True),
}


def penalty(weights: Array, grads: Array, l2: float, l1: float) -> Callable[[], None]:
    """A transform of the gradient, before the optimizer: it adds that of ½·l2·Σw² + l1·Σ|w|."""
    pull = np.empty_like(weights)

    def transform() -> None:
        if l2:
            multiply(weights, l2, pull)
            add(grads, pull, grads)
        if l1:
            np.sign(weights, pull)
            multiply(pull, l1, pull)
            add(grads, pull, grads)

    return transform


def clipping(grads: list[Array], most: float) -> Callable[[], None]:
    """A transform that scales the whole gradient down to a norm of `most`, if it is longer.

    Each of `grads` is (networks, values), and each network has a norm of its own.
    """

    def transform() -> None:
        norm = sqrt(np.asarray(sum(np.vecdot(grad, grad) for grad in grads)))
        if (norm + 1e-6 > most).any():
            scale = np.minimum(most / (norm + 1e-6), 1)[:, None]
            for grad in grads:
                multiply(grad, scale, grad)

    return transform


FLUSH_EVERY = 256


def flush_tiny(values: Array) -> None:
    """Zero what could decay into the subnormal range within FLUSH_EVERY steps.

    A dead unit's momentum shrinks for ever, and many processors are tens of times slower on
    subnormal numbers. What is dropped is under 1.2e-25 in float32.
    """
    for start in range(0, values.shape[-1], 2**16):
        part = values[..., start : start + 2**16]
        part *= np.abs(part) >= np.finfo(values.dtype).tiny * 1e13
