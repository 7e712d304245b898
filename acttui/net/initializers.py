"""Ways to draw a layer's starting weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from acttui.arrays import Array


@dataclass(frozen=True)
class Fan:
    """What an initializer may know of the layer."""

    inputs: int
    outputs: int
    leak: float = 0.0
    """The slope left of zero, for leaky ReLU and PReLU."""
    first: bool = False


def he_variance(fan: Fan) -> float:
    return 2 / (1 + fan.leak * fan.leak) / fan.inputs


def xavier_variance(fan: Fan) -> float:
    return 2 / (fan.inputs + fan.outputs)


def lecun_variance(fan: Fan) -> float:
    return 1 / fan.inputs


Draw = Callable[[Generator, Fan], Array]


def normal(variance: Callable[[Fan], float]) -> Draw:
    return lambda rng, fan: rng.normal(0, math.sqrt(variance(fan)), (fan.inputs, fan.outputs))


def uniform(variance: Callable[[Fan], float]) -> Draw:
    # A uniform draw on [−1, 1] has variance 1/3.
    return lambda rng, fan: (
        rng.uniform(-1, 1, (fan.inputs, fan.outputs)) * math.sqrt(3 * variance(fan))
    )


def orthogonal(rng: Generator, fan: Fan) -> Array:
    short, long = sorted((fan.inputs, fan.outputs))
    q, r = np.linalg.qr(rng.normal(size=(long, short)))
    q *= np.sign(np.diag(r))  # without this, QR favours some rotations over others
    return q if fan.inputs >= fan.outputs else q.T


def asymmetric(rng: Generator, fan: Fan) -> Array:
    """Lu et al. 2019: one positive entry for each unit, so that it is rarely born dead."""
    if fan.first:
        return normal(he_variance)(rng, fan)
    drawn = rng.normal(0, 0.6007 / math.sqrt(fan.inputs), (fan.inputs + 1, fan.outputs))
    chosen = rng.integers(fan.inputs + 1, size=fan.outputs)
    drawn[chosen, np.arange(fan.outputs)] = rng.beta(2, 1, fan.outputs)
    return drawn


@dataclass(frozen=True)
class Initializer:
    summary: str
    draw: Draw
    """Gives (inputs, outputs) weights, with one more row if it draws the biases too."""

    def matrix(self, rng: Generator, fan: Fan, gain: float, bias: float) -> Array:
        """(inputs + 1, outputs): the weights, with the biases as the last row."""
        matrix = np.zeros((fan.inputs + 1, fan.outputs))
        drawn = self.draw(rng, fan)
        matrix[: len(drawn)] = drawn
        matrix[:-1] *= gain
        matrix[-1] += bias
        return matrix


INITIALIZERS = {
    "he": Initializer("normal, variance 2/fan_in; suits ReLU and its kin", normal(he_variance)),
    "xavier": Initializer(
        "normal, variance 2/(fan_in + fan_out); suits tanh", normal(xavier_variance)
    ),
    "lecun": Initializer("normal, variance 1/fan_in; suits SELU", normal(lecun_variance)),
    "he_uniform": Initializer("uniform, with He's variance", uniform(he_variance)),
    "xavier_uniform": Initializer("uniform, with Xavier's variance", uniform(xavier_variance)),
    "lecun_uniform": Initializer("uniform, with LeCun's variance", uniform(lecun_variance)),
    "orthogonal": Initializer("a random rotation, which keeps lengths", orthogonal),
    "asymmetric": Initializer("one positive entry for each unit (Lu et al. 2019)", asymmetric),
    "normal": Initializer("normal with std init_gain, whatever the width", normal(lambda _: 1)),
    "zeros": Initializer("every weight 0", lambda _, fan: np.zeros((fan.inputs, fan.outputs))),
}
