"""Carries out the user's changes: the rate, an activation, and new weights for dead units."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from .sites import Site


class RateScale:
    """Multiplies the rate for the length of each update, so that schedulers never know."""

    def __init__(self) -> None:
        self.factor = 1.0
        self._changed: list[tuple[dict[str, Any], Any, Any]] = []

    def apply(self, optimizer: Optimizer) -> None:
        self.restore()
        if self.factor == 1:
            return
        for group in optimizer.param_groups:
            if (rate := group.get("lr")) is not None:
                group["lr"] = rate * self.factor
                self._changed.append((group, rate, group["lr"]))

    def restore(self) -> None:
        while self._changed:
            group, rate, scaled = self._changed.pop()
            if group["lr"] is scaled:  # some optimizers set their own
                group["lr"] = rate


def revive(site: Site, units: list[int], optimizers: Iterable[Optimizer], seed: int) -> None:
    """New incoming weights, a zero bias and zero outgoing weights, so the output stays the same."""
    matrix = site.producer.tensor()
    bias = site.producer.bias.tensor() if site.producer.bias else None
    assert matrix is not None
    bound = math.sqrt(6 / matrix[0].numel())
    fresh = torch.empty(len(units), *matrix.shape[1:], device="cpu")
    fresh.uniform_(-bound, bound, generator=torch.Generator().manual_seed(seed))
    # Inputs that are all positive would leave about half of such units dead again.
    flat = fresh.view(len(units), -1)
    flat -= flat.mean(1, keepdim=True) * (flat.shape[1] > 8)
    edits: list[tuple[Tensor, tuple[Any, ...], Tensor | float]] = [
        (matrix, (units,), fresh.to(matrix))
    ]
    if bias is not None:
        edits.append((bias, (units,), 0.0))
    for consumer in site.consumers:
        if (above := consumer.tensor()) is not None:
            each = above.shape[1] // site.units  # a flattened channel has a column for each pixel
            columns = [unit * each + place for unit in units for place in range(each)]
            edits.append((above, (slice(None), columns), 0.0))
    for tensor, where, value in edits:
        tensor.data[where] = value  # a graph that is still to be used must not see a new version
        for optimizer in optimizers:
            for sums in optimizer.state.get(tensor, {}).values():
                if isinstance(sums, Tensor) and sums.shape == tensor.shape:
                    sums[where] = 0
