"""Output layers: how logits become predictions, a loss, and the first gradient.

Logits and targets are (..., outputs, rows). For all three heads the gradient of the mean loss
with respect to the logits is a multiple of (prediction − target) / rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from acttui.arrays import ONE, ZERO, Array, matmul_for


class Head(ABC):
    name: str
    loss_name: str
    error_scale = 1.0
    classifies = True

    @abstractmethod
    def predictor(self, out: Array) -> Callable[[Array], object]:
        """A function that writes the prediction for given logits into `out`."""

    @abstractmethod
    def losses(self, logits: Array, targets: Array) -> Array:
        """(..., rows): each example's loss."""

    def predict(self, logits: Array) -> Array:
        out = np.empty(logits.shape, logits.dtype)
        with np.errstate(over="ignore"):
            self.predictor(out)(logits)
        return out

    def differentiator(self, out: Array) -> Callable[[Array, Array], None]:
        """A function that writes ∂(mean loss)/∂logits into `out`."""
        predict = self.predictor(out)
        share = np.array(self.error_scale / out.shape[-1], out.dtype)

        def differentiate(logits: Array, targets: Array) -> None:
            predict(logits)
            np.multiply(np.subtract(out, targets, out), share, out)

        return differentiate


class Sigmoid(Head):
    name, loss_name = "sigmoid", "cross-entropy"

    def predictor(self, out: Array) -> Callable[[Array], object]:
        def sigmoid(logits: Array) -> None:
            np.exp(np.negative(logits, out), out)
            np.reciprocal(np.add(ONE, out, out), out)

        return sigmoid

    def losses(self, logits: Array, targets: Array) -> Array:
        # −t·ln σ(z) − (1 − t)·ln(1 − σ(z)), arranged so that no exponent is positive.
        loss: Array = np.maximum(logits, ZERO) - logits * targets
        loss += np.log1p(np.exp(-np.abs(logits)))
        return loss[..., 0, :]


class Softmax(Head):
    name, loss_name = "softmax", "cross-entropy"

    def predictor(self, out: Array) -> Callable[[Array], object]:
        per_row = np.empty((*out.shape[:-2], 1, out.shape[-1]), out.dtype)
        ones = np.ones((1, out.shape[-2]), out.dtype)
        matmul, largest = matmul_for(out), np.maximum.reduce

        def softmax(logits: Array) -> None:
            # Taking off the largest logit changes nothing, and exp can no longer overflow.
            np.exp(np.subtract(logits, largest(logits, -2, out=per_row, keepdims=True), out), out)
            np.divide(out, matmul(ones, out, per_row), out)  # ones @ out is the sum over classes

        return softmax

    def losses(self, logits: Array, targets: Array) -> Array:
        shifted = logits - logits.max(-2, keepdims=True)
        loss: Array = np.log(np.exp(shifted).sum(-2)) - (shifted * targets).sum(-2)
        return loss


class Linear(Head):
    name, loss_name = "linear", "mean squared error"
    error_scale = 2.0
    classifies = False

    def predictor(self, out: Array) -> Callable[[Array], object]:
        return lambda logits: np.copyto(out, logits)

    def losses(self, logits: Array, targets: Array) -> Array:
        loss: Array = np.square(logits - targets)
        return loss[..., 0, :]


HEADS: dict[str, Head] = {"binary": Sigmoid(), "multiclass": Softmax(), "regression": Linear()}
