"""Extra inputs computed from a set's two coordinates."""

from collections.abc import Callable

import numpy as np

from acttui.arrays import Array

FEATURES: dict[str, Callable[[Array], Array]] = {
    "squares": lambda x: x**2,
    "product": lambda x: x[:, :1] * x[:, 1:],
    "sines": lambda x: np.sin(np.pi * x),
}
_NAMES = {
    "squares": ("x1²", "x2²"),
    "product": ("x1·x2",),
    "sines": ("sin πx1", "sin πx2"),
}


def feature_names(features: tuple[str, ...]) -> list[str]:
    return [name for feature in features for name in _NAMES[feature]]


def expand(raw: Array, features: tuple[str, ...]) -> Array:
    x = np.asarray(raw, np.float64)
    return np.hstack([x, *(FEATURES[name](x) for name in features)]) if features else x
