"""Which rows are held out, for testing and for validation."""

import numpy as np

from acttui.arrays import Array

DEFAULT_SEED, DEFAULT_TEST_FRACTION, DEFAULT_VALIDATION_FRACTION = 0, 0.2, 0.15
FEWEST_VALIDATION_ROWS = 6
FEW_ROWS = 120
"""Under this many, not counting the test rows, a regression does better to train on all."""


def split_rows(
    codes: Array, fraction: float, seed: int, held_out: Array | None = None
) -> tuple[Array, Array]:
    """Training and test rows, each shuffled, with every class in proportion.

    `held_out` settles some rows beforehand: 1 for a test row, 0 for a training row, else −1.
    """
    shuffled = np.random.default_rng([seed, 1]).permutation(len(codes))
    sides = np.full(len(codes), -1) if held_out is None else held_out[shuffled]
    open_rows = sides < 0
    sides[open_rows] = _first_of_each_class(codes[shuffled[open_rows]], fraction)
    return shuffled[sides == 0], shuffled[sides == 1]


def _first_of_each_class(codes: Array, fraction: float) -> Array:
    sizes = np.bincount(codes)
    quota = np.floor(sizes * fraction).astype(int)
    # The rows left by rounding down go to the classes that lost most, if they can spare one.
    lost = np.where(quota + 1 < sizes, sizes * fraction - quota, 0)
    spare = max(0, int(len(codes) * fraction + 1e-9) - int(quota.sum()))
    lucky = np.argsort(-lost, kind="stable")[:spare]
    quota[lucky] += lost[lucky] > 0
    by_class = np.argsort(codes, kind="stable")
    rank = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    chosen = np.empty(len(codes), bool)
    chosen[by_class] = rank < np.repeat(quota, sizes)
    return chosen
