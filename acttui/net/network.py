"""A multilayer perceptron, as views into one flat buffer of parameters."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise

from acttui.arrays import Array
from acttui.net.activations import Activation


@dataclass(frozen=True)
class Parameters:
    """One number for each parameter: the weights themselves, their gradients or their moments."""

    matrices: list[Array]
    """For each layer, (..., inputs + 1, outputs). The last row holds the biases."""
    alphas: list[Array]
    """For each hidden layer, its α, shaped to broadcast over a batch."""

    def copy(self) -> "Parameters":
        return Parameters([it.copy() for it in self.matrices], [it.copy() for it in self.alphas])

    def member(self, index: int) -> "Parameters":
        """One network out of a stack, sharing its memory."""
        if self.matrices[0].ndim == 2:
            return self
        return Parameters(
            [matrix[index] for matrix in self.matrices],
            [alpha[index].reshape(()) for alpha in self.alphas],
        )


@dataclass(frozen=True)
class Network:
    params: Parameters
    activations: list[Activation]


class Layout:
    """Where each layer lies in the flat buffer: every matrix in order, then every α."""

    def __init__(self, sizes: tuple[int, ...], members: int = 1) -> None:
        self.sizes = sizes
        self.lead = (members,) if members > 1 else ()
        self._shapes = [(*self.lead, inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
        layers = len(self._shapes)
        self._shapes += [(members, 1, 1) if self.lead else ()] * (layers - 1)
        ends = [0, *accumulate(math.prod(shape) for shape in self._shapes)]
        self._spans = [slice(start, stop) for start, stop in pairwise(ends)]
        self.matrix_spans, self.alpha_spans = self._spans[:layers], self._spans[layers:]
        self.size = ends[-1]
        names = [f"layer{number}.matrix" for number in range(1, layers + 1)]
        names += [f"layer{number}.alpha" for number in range(1, layers)]
        self.spans = dict(zip(names, self._spans, strict=True))

    def views(self, flat: Array) -> Parameters:
        parts = [
            flat[at].reshape(shape) for at, shape in zip(self._spans, self._shapes, strict=True)
        ]
        layers = len(self.matrix_spans)
        return Parameters(parts[:layers], parts[layers:])
