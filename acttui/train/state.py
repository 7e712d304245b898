"""The numbers that training changes, in one flat buffer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from acttui.arrays import CACHE_LINE, Array, aligned_zeros
from acttui.net.network import Layout
from acttui.observe.descent import Descent

ROWS = ("value", "momentum", "power")
"""For each parameter: itself, and the optimizer's two running sums."""


@dataclass(frozen=True)
class Snapshot:
    """Everything that changes as a run goes on, but for the settings."""

    step: int
    rows_used: int
    fresh_at: dict[str, int]
    buffer: Array
    descent: Descent


class State:
    def __init__(self, layout: Layout, dtype: DTypeLike, members: int) -> None:
        self.layout = layout
        padded = -(-layout.size // CACHE_LINE) * CACHE_LINE
        self.buffer = aligned_zeros((len(ROWS), padded), dtype)[:, : layout.size]
        self.step = self.rows_used = 0
        self.fresh_at = dict.fromkeys(layout.spans, 0)
        """For each parameter, the step at which its optimizer state was last cleared."""
        self.descent = Descent(members)

    def snapshot(self, is_kept: bool = True) -> Snapshot:
        """One that is not kept shares the buffer, and is good only until the next step."""
        buffer = self.buffer
        if is_kept:
            buffer = np.zeros(buffer.shape, buffer.dtype)
            buffer[: self.rows_in_use] = self.buffer[: self.rows_in_use]
        return Snapshot(self.step, self.rows_used, dict(self.fresh_at), buffer, self.descent.copy())

    @property
    def rows_in_use(self) -> int:
        """The sums are 0 until the first step, and zeros that are never written take no memory."""
        return len(ROWS) if self.step else 1

    def restore(self, snapshot: Snapshot) -> None:
        self.step, self.rows_used = snapshot.step, snapshot.rows_used
        self.fresh_at, self.descent = dict(snapshot.fresh_at), snapshot.descent.copy()
        self.buffer[...] = snapshot.buffer

    def forget(self, name: str) -> None:
        """Clear the optimizer's state for one parameter."""
        self.buffer[1 : self.rows_in_use, self.layout.spans[name]] = 0
        self.fresh_at[name] = self.step

    def not_finite(self, member: int) -> list[str]:
        """One network's parameters whose value or optimizer state has overflowed."""
        rows = [self.layout.views(row, member) for row in self.buffer]
        return [name for name in rows[0] if not all(np.isfinite(row[name]).all() for row in rows)]
