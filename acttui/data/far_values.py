"""Finds the few values that lie far from the rest of their column, such as a −9999 for a gap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from acttui.arrays import Array

_SAMPLE_ROWS, _FEWEST_ROWS = 2000, 30
_FAR = 15  # in widths of the range that holds the middle nine tenths
_FEW = 0.04
_MOST_COLUMNS, _MOST_ROWS = 8, 1000


@dataclass(frozen=True)
class FarValues:
    """Those of one column."""

    column: str
    is_target: bool
    count: int
    rows: tuple[int, ...]
    """Of the first thousand, counting through the training, validation and test rows."""
    furthest: float
    place: str
    """Where the furthest is in the file."""
    usual: tuple[float, float]
    squeeze: float
    """The training rows' spread without these values, over their spread with them."""


def find_far_values(
    raw: Array, names: Sequence[str], order: Array, train_rows: int, lines: Array | None
) -> list[FarValues]:
    """`raw` is in the file's order, and `order` lists its training rows first."""
    if len(raw) < _FEWEST_ROWS:
        return []
    sample = raw[order[:_SAMPLE_ROWS]].astype(np.float64)
    low, lower_middle, upper_middle, high = np.quantile(sample, (0.05, 0.25, 0.75, 0.95), axis=0)
    # A column that is mostly one value has no range to be far from.
    width = np.where(upper_middle > lower_middle, high - low, np.inf)
    reach = np.maximum(low - raw.min(0), raw.max(0) - high) / width
    found = []
    for index in np.argsort(-reach)[:_MOST_COLUMNS]:
        if not reach[index] > _FAR:
            break
        values = raw[order, index].astype(np.float64)
        distance = np.maximum(low[index] - values, values - high[index]) / width[index]
        is_far, worst = distance > _FAR, int(distance.argmax())
        if is_far.sum() > max(1, _FEW * len(values)):
            continue
        trained, near = values[:train_rows], values[~is_far]
        row = int(order[worst])
        found.append(
            FarValues(
                column=names[index],
                is_target=False,
                count=int(is_far.sum()),
                rows=tuple(np.flatnonzero(is_far)[:_MOST_ROWS].tolist()),
                furthest=float(values[worst]),
                place=f"row {row + 1:,}" if lines is None else f"line {lines[row]:,}",
                usual=(float(near.min()), float(near.max())),
                squeeze=float(near.std() / trained.std()) if is_far[:train_rows].any() else 1.0,
            )
        )
    return found
