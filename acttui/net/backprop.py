"""The forward and backward pass.

Every layer's input carries a last row of ones, so z = Wᵀx + b is one matrix product, and so is
the gradient of the weights and biases together.
"""

import numpy as np

from acttui.arrays import ZERO, Array, aligned_zeros, matmul_for
from acttui.net.activations import Activation
from acttui.net.heads import Head
from acttui.net.network import Network, Parameters


class HiddenLayer:
    """One layer's working memory, each (..., units, rows), and views of what it reads."""

    def __init__(self, activation: Activation, matrix: Array, alpha: Array, rows: int) -> None:
        *lead, _, units = matrix.shape
        self.f, self.f_slope = activation.value, activation.slope
        self.learns_alpha = activation.alpha is not None and activation.alpha.learned
        self.matrix_t, self.alpha = matrix.mT, alpha
        self.z, self.slope, self.delta = aligned_zeros((3, *lead, units, rows), matrix.dtype)
        self.delta_t = self.delta.mT
        self.y_and_ones = aligned_zeros((*lead, units + 1, rows), matrix.dtype)
        self.y_and_ones[..., -1, :] = 1
        self.y = self.y_and_ones[..., :-1, :]


class Pass:
    """Runs batches of a fixed size through a network, in memory that is allocated once."""

    def __init__(self, network: Network, head: Head, rows: int, grads: Parameters) -> None:
        matrices = network.params.matrices
        self.hidden = [
            HiddenLayer(*layer, rows)
            for layer in zip(network.activations, matrices[:-1], network.params.alphas, strict=True)
        ]
        self._output_t = matrices[-1].mT
        self._delta = np.empty((*self._output_t.shape[:-1], rows), self._output_t.dtype)
        self._delta_t = self._delta.mT
        self._differentiate = head.differentiator(self._delta)
        self._matmul = matmul_for(self._delta)
        self._first_grad = grads.matrices[0]
        weights_above = [matrix[..., :-1, :] for matrix in matrices[1:]]
        self._top_down = [
            *zip(self.hidden, weights_above, grads.matrices[1:], grads.alphas, strict=True)
        ][::-1]

    def forward(self, x: Array, logits: Array) -> None:
        """x is (..., inputs + 1, rows). Writes `logits`, (..., outputs, rows)."""
        matmul = self._matmul
        for layer in self.hidden:
            layer.f(matmul(layer.matrix_t, x, layer.z), layer.alpha, layer.y)  # y = f(Wᵀx + b)
            x = layer.y_and_ones
        matmul(self._output_t, x, logits)

    def backward(self, x: Array, logits: Array, targets: Array) -> None:
        """After `forward`, writes the gradient of the mean loss. δ stands for ∂loss/∂z."""
        matmul = self._matmul
        self._differentiate(logits, targets)
        delta, delta_t = self._delta, self._delta_t
        for layer, weights_above, grad_above, alpha_grad in self._top_down:
            matmul(layer.y_and_ones, delta_t, grad_above)  # ∂loss/∂W = y·δᵀ
            delta = matmul(weights_above, delta, layer.delta)  # ∂loss/∂y = W·δ
            if layer.learns_alpha:  # ∂y/∂α = min(z, 0)
                pulls = delta * np.minimum(layer.z, ZERO)
                pulls.reshape(alpha_grad.size, -1).sum(-1, out=alpha_grad.reshape(-1))
            layer.f_slope(layer.z, layer.y, layer.alpha, layer.slope)
            np.multiply(delta, layer.slope, delta)  # δ = ∂loss/∂y · f′(z)
            delta_t = layer.delta_t
        matmul(x, delta_t, self._first_grad)
