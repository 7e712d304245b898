"""z = Wᵀx + b.

The input carries a last row of ones, and the matrix a last row of biases. So the layer is one
matrix product, and so is the gradient of its weights and biases together.
"""

from dataclasses import dataclass

import numpy as np

from acttui.arrays import Array, matmul_for
from acttui.crew import partner
from acttui.net.layers.base import Layer, Named, Signal, Slot, Training, Wiring

_WORTH_TWO_CORES = 6_000_000
_ROWS_IN_A_TILE = 48  # cut between OpenBLAS's tiles, the halves give the bits of the whole


def _matmul_in_halves(a: Array, b: Array, out: Array) -> Array:
    """It is cut alike on any number of cores, so that the bits are the same."""
    half = round(a.shape[-2] / 2 / _ROWS_IN_A_TILE) * _ROWS_IN_A_TILE
    partner.both(
        lambda: np.matmul(a[..., :half, :], b, out[..., :half, :]),
        lambda: np.matmul(a[..., half:, :], b, out[..., half:, :]),
    )
    return out


@dataclass(frozen=True)
class Linear(Layer):
    inputs: int
    outputs: int

    @property
    def matrix(self) -> str:
        return self.key("matrix")

    def slots(self) -> dict[str, Slot]:
        return {self.matrix: Slot((self.inputs + 1, self.outputs))}

    def wire(self, x: Signal, params: Named, grads: Named, training: Training | None) -> Wiring:
        z, delta = x.like(self.outputs, ones=False)
        matrix_t, weights = params[self.matrix].mT, params[self.matrix][..., :-1, :]
        grad, delta_t, x_delta = grads[self.matrix], delta.mT, x.delta
        is_large = self.inputs * self.outputs * delta.shape[-1] >= _WORTH_TWO_CORES
        matmul = _matmul_in_halves if is_large else matmul_for(delta)

        def forward() -> None:
            matmul(matrix_t, x.with_ones, z.values)  # z = Wᵀx + b

        def backward() -> None:
            matmul(x.with_ones, delta_t, grad)  # ∂loss/∂W = x·δᵀ
            if x_delta is not None:
                matmul(weights, delta, x_delta)  # ∂loss/∂x = W·δ

        return Wiring(z, forward, backward)

    def penalized(self, arrays: Named) -> list[Array]:
        return [arrays[self.matrix][..., :-1, :]]

    def torch_module(self) -> str:
        return f"nn.Linear({self.inputs}, {self.outputs})"

    def torch_tensors(self, params: Named) -> Named:
        matrix = params[self.matrix]
        return {"weight": matrix[..., :-1, :].mT, "bias": matrix[..., -1, :]}
