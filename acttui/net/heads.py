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
    formula: str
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
            np.subtract(out, targets, out)
            np.multiply(out, share, out)

        return differentiate


class Sigmoid(Head):
    name, formula, loss_name = "sigmoid", "p = 1 / (1 + exp(−logit))", "cross-entropy"

    def predictor(self, out: Array) -> Callable[[Array], object]:
        def sigmoid(logits: Array) -> None:
            np.negative(logits, out)
            np.exp(out, out)
            np.add(ONE, out, out)
            np.reciprocal(out, out)  # 1 / (1 + e⁻ᶻ)

        return sigmoid

    def losses(self, logits: Array, targets: Array) -> Array:
        # −t·ln σ(z) − (1 − t)·ln(1 − σ(z)), arranged so that no exponent is positive.
        loss: Array = np.maximum(logits, ZERO) - logits * targets
        loss += np.log1p(np.exp(-np.abs(logits)))
        return loss[..., 0, :]


class Softmax(Head):
    name, formula, loss_name = "softmax", "p = exp(logit) / Σ exp(logits)", "cross-entropy"

    def predictor(self, out: Array) -> Callable[[Array], object]:
        largest, total = np.empty((2, *out.shape[:-2], 1, out.shape[-1]), out.dtype)
        ones, matmul = np.ones((1, out.shape[-2]), out.dtype), matmul_for(out)

        def softmax(logits: Array) -> None:
            # Taking off the largest logit changes nothing, and exp can no longer overflow.
            np.maximum.reduce(logits, -2, out=largest, keepdims=True)
            np.subtract(logits, largest, out)
            np.exp(out, out)
            matmul(ones, out, total)  # the sum over the classes, quicker than `sum`
            np.divide(out, total, out)  # eᶻ / Σ eᶻ

        return softmax

    def losses(self, logits: Array, targets: Array) -> Array:
        shifted = logits - logits.max(-2, keepdims=True)
        loss: Array = np.log(np.exp(shifted).sum(-2)) - (shifted * targets).sum(-2)
        return loss


class Identity(Head):
    name, formula, loss_name = "linear", "no activation", "mean squared error"
    error_scale = 2.0
    classifies = False

    def predictor(self, out: Array) -> Callable[[Array], object]:
        return lambda logits: np.copyto(out, logits)

    def losses(self, logits: Array, targets: Array) -> Array:
        loss: Array = np.square(logits - targets)
        return loss[..., 0, :]


HEADS: dict[str, Head] = {"binary": Sigmoid(), "multiclass": Softmax(), "regression": Identity()}
