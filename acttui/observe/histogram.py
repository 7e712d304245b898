"""Histograms on round ranges, which any values can be put into."""

import numpy as np

from acttui.arrays import Array
from acttui.protocol.reading import Histogram
from acttui.rounding import round_range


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


def inputs_span(inputs: Array) -> tuple[float, float]:
    """Keeps both sides of an activation's bend in view, wherever the data is."""
    finite = inputs[np.isfinite(inputs)]
    low, high = float(finite.min(initial=-1)), float(finite.max(initial=1))
    return round_range(min(low, -high / 4), max(high, -low / 4))
