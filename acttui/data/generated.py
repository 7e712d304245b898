"""Small sets made from a formula. Each maker gives inputs and targets before noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from acttui.arrays import Array
from acttui.data.dataset import Inputs, Source, Target

Made = tuple[Array, Array]


def _polar(radius: Array | float, angle: Array) -> Array:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def xor(rng: Generator, samples: int, classes: int) -> Made:
    # Each point is mirrored into all four quadrants, so that no line does better than chance.
    corners, labels = xor4(rng, samples, classes)
    points = rng.uniform(0.08, 1, (math.ceil(samples / 4), 1, 2)) * (2 * corners - 1)
    return points.reshape(-1, 2)[:samples], np.resize(labels, samples)


def xor4(rng: Generator, samples: int, classes: int) -> Made:
    return np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]), np.array([0, 1, 1, 0])


def circle(rng: Generator, samples: int, classes: int) -> Made:
    outer = np.arange(samples) % 2
    radius = np.where(outer, rng.uniform(0.7, 1, samples), 0.45 * np.sqrt(rng.random(samples)))
    return _polar(radius, rng.uniform(0, 2 * np.pi, samples)), outer


def gauss(rng: Generator, samples: int, classes: int) -> Made:
    labels = np.arange(samples) % classes
    centres = _polar(0.6, 2 * np.pi * labels / classes + np.pi / 4)
    return centres + rng.normal(0, 0.2 * math.sin(math.pi / classes), (samples, 2)), labels


def moons(rng: Generator, samples: int, classes: int) -> Made:
    labels = np.arange(samples) % 2
    arc = _polar(0.66, rng.uniform(0, np.pi, samples)) - [0.33, 0.17]
    return arc * (1 - 2 * labels)[:, None], labels


def spiral(rng: Generator, samples: int, classes: int) -> Made:
    labels = np.arange(samples) % classes
    along = np.sqrt(rng.uniform(0.01, 1, samples))
    return _polar(along, 2 * np.pi * (labels / classes + 2.7 * along / classes)), labels


def sine(rng: Generator, samples: int, classes: int) -> Made:
    x = rng.uniform(-np.pi, np.pi, (samples, 1))
    return x, 2 * np.sin(2 * x[:, 0])


def absolute(rng: Generator, samples: int, classes: int) -> Made:
    x = np.linspace(-math.sqrt(3), math.sqrt(3), samples)[:, None]  # variance 1
    return x, np.abs(x[:, 0])


def plane(rng: Generator, samples: int, classes: int) -> Made:
    x = rng.uniform(-1, 1, (samples, 2))
    return x, x.sum(1)


def bumps(rng: Generator, samples: int, classes: int) -> Made:
    x = rng.uniform(-1, 1, (samples, 2))
    centres = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
    distance = np.square(x[:, None] - centres).sum(-1)
    return x, np.exp(-distance / 0.15) @ np.array([1.0, -1.0, 1.0, -1.0])


@dataclass(frozen=True)
class Generated:
    summary: str
    make: Callable[[Generator, int, int], Made]
    noise: float = 0.0
    classes: int | None = 2
    """None for regression."""
    any_classes: bool = False

    def source(self, samples: int, noise: float | None, classes: int | None, seed: int) -> Source:
        rng = np.random.default_rng(seed)
        x, y = self.make(rng, samples, classes or self.classes or 0)
        spread = self.noise if noise is None else noise
        if self.classes is None:
            y = y + spread * rng.normal(size=y.shape)
        else:
            x = x + spread * rng.normal(size=x.shape)
        target = Target(y, task="classes" if self.classes else "regression")
        return Source(lambda *_: Inputs(x), target)


GENERATED = {
    "xor": Generated("four quadrants, two classes", xor),
    "xor4": Generated("the four points of XOR", xor4),
    "circle": Generated("a disc inside a ring", circle, 0.02),
    "gauss": Generated("round blobs, any number of classes", gauss, any_classes=True),
    "moons": Generated("two interlocking arcs", moons, 0.06),
    "spiral": Generated("spiral arms, any number of classes", spiral, 0.025, any_classes=True),
    "sine": Generated("regression: 2·sin 2x", sine, classes=None),
    "abs": Generated("regression: |x| on [−√3, √3]", absolute, classes=None),
    "plane": Generated("regression: x₁ + x₂", plane, classes=None),
    "bumps": Generated("regression: two hills and two hollows", bumps, classes=None),
}
