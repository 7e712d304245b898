"""The loss on all of the validation rows, at steps that depend on nothing but the scenario."""

import math
from typing import NamedTuple

import numpy as np

from acttui.arrays import Array

_IN_A_DOUBLING = 32


def next_check(step: int, least_gap: int) -> int:
    """Gaps grow with the run, so that a long one has only a few hundred checks."""
    gap = max(least_gap, (1 << step.bit_length()) // (2 * _IN_A_DOUBLING))
    return (step // gap + 1) * gap


class Lowest(NamedTuple):
    loss: float
    step: int
    is_now: bool = False
    """If not, these are earlier weights: by steps, or by a change made at the same step."""


class Checks:
    def __init__(self, figures: dict[int, Array] | None = None) -> None:
        self.figures = figures or {}
        """By step, before that step's changes: (members, 2), the loss and the score."""

    def until(self, step: int) -> Checks:
        return Checks({at: it for at, it in self.figures.items() if at <= step})

    def series(self, member: int = 0) -> tuple[Array, Array, Array]:
        """Steps, losses and scores."""
        steps = sorted(self.figures)
        losses, scores = np.reshape([self.figures[step][member] for step in steps], (-1, 2)).T
        return np.array(steps, np.int64), losses, scores

    def best(self, member: int, step: int, loss_now: float) -> Lowest | None:
        """The lowest loss up to a step, whose own counts too, and the earliest step that had it."""
        losses = [(float(it[member, 0]), at) for at, it in self.figures.items() if at <= step]
        known = (it for it in (*losses, (loss_now, step)) if not math.isnan(it[0]))
        if (lowest := min(known, default=None)) is None:
            return None
        loss, at = lowest
        # The same weights, measured twice, may round differently.
        return Lowest(loss, at, is_now=at == step and math.isclose(loss, loss_now, rel_tol=1e-5))
