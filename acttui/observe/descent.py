"""Whether the loss is still falling."""

import math

import numpy as np

from acttui.arrays import Array

BUCKETS = 128
STALLED = 0.02


class Descent:
    """The batch losses since a network was last altered, summed in buckets that double in width.

    It is part of a checkpoint, so a step is judged the same however far the run has gone since.
    """

    def __init__(self, members: int = 1, steps: int = 0, sums: Array | None = None) -> None:
        self.steps = steps
        self.sums = np.zeros((BUCKETS, members)) if sums is None else sums

    @property
    def _width(self) -> int:
        return 1 << (max(self.steps - 1, 0) // BUCKETS).bit_length()

    def copy(self) -> Descent:
        return Descent(steps=self.steps, sums=self.sums.copy())

    def add(self, losses: Array) -> None:
        """`losses` is (updates, members)."""
        start, width = self.steps, self._width
        self.steps += len(losses)
        while width < self._width:
            pairs = self.sums[::2] + self.sums[1::2]
            self.sums, width = np.concatenate([pairs, np.zeros_like(pairs)]), 2 * width
        first, last = start // width, (self.steps - 1) // width
        starts = np.maximum(np.arange(first, last + 1) * width - start, 0)
        self.sums[first : last + 1] += np.add.reduceat(np.fmin(losses, np.float64(1e290)), starts)

    def gain(self, member: int = 0, errors: float = 0) -> float:
        """By what share the last quarter of the steps beat the quarter before; 1 if too early.

        So many standard `errors` are taken off, for a gain that is not the batches' luck.
        """
        if self.steps < 100:
            return 1.0
        half, late, end = (self.steps * quarters // 4 // self._width for quarters in (2, 3, 4))
        before, since = self.sums[half:late, member], self.sums[late:end, member]
        if not before.mean():
            return 0.0
        luck = errors * math.hypot(*map(standard_error, (before, since))) if errors else 0.0
        return float(1 - (since.mean() + luck) / before.mean())


def standard_error(values: Array) -> float:
    return float(values.std()) / math.sqrt(len(values))
