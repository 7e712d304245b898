"""Optimizers, with the arithmetic and default constants of `torch.optim`.

Each takes a block of parameters and returns its update function, which is given the number of
updates since the block's state was fresh (1 for the first). An update works in place and uses
the gradient array as scratch, so a block passes through the processor's cache once.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import add, divide, multiply, sqrt, subtract

from acttui.arrays import Array

Update = Callable[[int], None]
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


def sgd(block: Block, lr: float) -> Update:
    p, g = block.params, block.grads
    (rate,) = block.constants(lr)

    def update(age: int) -> None:
        subtract(p, multiply(g, rate, g), p)  # p −= lr·g

    return update


def momentum(block: Block, lr: float) -> Update:
    p, g, m = block.params, block.grads, block.momentum
    rate, decay = block.constants(lr, MOMENTUM)

    def update(age: int) -> None:
        add(multiply(m, decay, m), g, m)  # m = 0.9·m + g
        subtract(p, multiply(m, rate, g), p)  # p −= lr·m

    return update


def rmsprop(block: Block, lr: float) -> Update:
    p, g, v = block.params, block.grads, block.power
    # The mean square is (1 − decay)·v. That factor moves into the two constants.
    root = math.sqrt(1 - RMS_DECAY)
    rate, decay, epsilon = block.constants(lr / root, RMS_DECAY, EPSILON / root)
    size = np.empty_like(g)

    def update(age: int) -> None:
        add(multiply(v, decay, v), multiply(g, g, size), v)  # v = 0.99·v + g²
        divide(g, add(sqrt(v, size), epsilon, size), g)
        subtract(p, multiply(g, rate, g), p)  # p −= lr·g / (√v + ε)

    return update


def adam(block: Block, lr: float) -> Update:
    p, g, m, v = block.params, block.grads, block.momentum, block.power
    rate, epsilon, beta1, beta2 = block.constants(0, 0, BETA1, BETA2)

    def update(age: int) -> None:
        # A decaying sum divided by its total weight 1 + β + β² + … is an unbiased mean.
        # Those two divisions move into the rate and ε, which are single numbers.
        weight = (1 - BETA1**age) / (1 - BETA1)
        root = math.sqrt((1 - BETA2**age) / (1 - BETA2))
        rate[()] = lr * root / weight
        epsilon[()] = EPSILON * root

        add(multiply(m, beta1, m), g, m)  # m = β₁·m + g
        add(multiply(v, beta2, v), multiply(g, g, g), v)  # v = β₂·v + g²
        divide(m, add(sqrt(v, g), epsilon, g), g)
        subtract(p, multiply(g, rate, g), p)  # p −= lr·m / (√v + ε)

    return update


OPTIMIZERS: dict[str, Callable[[Block, float], Update]] = {
    "sgd": sgd,
    "momentum": momentum,
    "rmsprop": rmsprop,
    "adam": adam,
}


def penalty(weights: Array, grads: Array, l2: float, l1: float) -> Update:
    """Adds the gradient of ½·l2·Σw² + l1·Σ|w| to `grads`."""
    pull = np.empty_like(weights)

    def update(age: int) -> None:
        if l2:
            add(grads, multiply(weights, l2, pull), grads)
        if l1:
            add(grads, multiply(np.sign(weights, pull), l1, pull), grads)

    return update


FLUSH_EVERY = 256


def flush_tiny(values: Array) -> None:
    """Zero what could decay into the subnormal range within FLUSH_EVERY steps.

    A dead unit's momentum shrinks for ever, and many processors are tens of times slower on
    subnormal numbers. What is dropped is under 1.2e-25 in float32.
    """
    values *= np.abs(values) >= np.finfo(values.dtype).tiny * 1e13
