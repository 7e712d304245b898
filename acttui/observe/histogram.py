"""Histograms on round ranges, which any values can be put into."""

import math
from dataclasses import dataclass

import numpy as np

from acttui.arrays import Array


def round_up(value: float, steps: tuple[float, ...] = (1, 2, 5)) -> float:
    """The next round number, such as 0.2 or 50. Zero stays zero."""
    if not value > 1e-300:
        return 0.0
    power = 10.0 ** math.floor(math.log10(min(value, 1e300)))
    return next((step * power for step in steps if step * power >= value * (1 - 1e-6)), 10 * power)


def round_range(low: float, high: float) -> tuple[float, float]:
    """Round limits that hold zero and both values, so that axes seldom move."""
    below, above = (round_up(side, (1, 2, 3, 5)) for side in (-low, high))
    if not below and not above:
        return 0.0, 1.0
    least = round_up(max(below, above) / 20)
    return -(below and max(below, least)), above and max(above, least)


@dataclass(frozen=True)
class Histogram:
    low: float
    high: float
    shares: Array
    """The share of the values in each bin."""


def histogram(
    values: Array, bins: int, *, skip_zeros: bool = False, span: tuple[float, float] | None = None
) -> Histogram:
    """`skip_zeros` keeps ReLU's spike at zero from flattening the rest."""
    wanted = np.isfinite(values)
    if skip_zeros:
        wanted &= values != 0
    kept = values[wanted].astype(np.float64)
    low, high = span or round_range(kept.min(initial=0), kept.max(initial=0))
    with np.errstate(over="ignore"):
        places = np.clip((kept - low) / (high - low) * bins, 0, bins - 1).astype(np.intp)
    return Histogram(low, high, np.bincount(places, minlength=bins) / max(values.size, 1))
