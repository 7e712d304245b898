"""The order in which training rows are used."""

import numpy as np

from acttui.arrays import Array
from acttui.streams import BATCH_STREAM, random_stream

_ROWS_IN_A_BLOCK = 8192


class RowOrder:
    """One shuffle of the rows after another, as an endless list that can be read anywhere.

    A batch may span two epochs, so all batches are the same size.
    """

    def __init__(self, rows: int, seeds: tuple[int, ...]) -> None:
        self._seeds = seeds
        epochs = max(1, _ROWS_IN_A_BLOCK // rows)
        self._unshuffled = np.tile(np.arange(rows), (epochs, 1))
        self._block = np.empty((len(seeds), epochs * rows), np.intp)
        self._loaded = -1

    def read(self, start: int, count: int) -> Array:
        """(seeds, count) row numbers."""
        rows = np.empty((len(self._seeds), count), np.intp)
        done = 0
        while done < count:
            block, offset = divmod(start + done, self._block.shape[1])
            part = self._load(block)[:, offset : offset + count - done]
            rows[:, done : done + part.shape[1]] = part
            done += part.shape[1]
        return rows

    def _load(self, block: int) -> Array:
        if block != self._loaded:
            for seed, out in zip(self._seeds, self._block, strict=True):
                rng = random_stream(seed, BATCH_STREAM, block)
                rng.permuted(self._unshuffled, axis=1, out=out.reshape(self._unshuffled.shape))
            self._loaded = block
        return self._block
