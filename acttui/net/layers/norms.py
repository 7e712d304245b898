"""y = gain · (z − mean) / √(variance + ε) + shift, as torch's BatchNorm1d and LayerNorm.

Batch norm takes each unit's mean and variance over the rows; layer norm, each row's over the
units. With u for the normalized z, and means taken the same way, both have the gradient

    ∂loss/∂z = (g − mean(g) − u · mean(g·u)) / √(variance + ε),   where g = gain · ∂loss/∂y.
"""

from dataclasses import dataclass

import numpy as np
from numpy import add, divide, multiply, sqrt, subtract

from acttui.arrays import ONE, Array, matmul_for
from acttui.net.layers.base import Layer, Named, Signal, Slot, Training, Wiring

EPSILON, MOMENTUM = 1e-5, 0.1


@dataclass(frozen=True)
class Norm(Layer):
    """No norm, which holds the place of the others."""

    units: int

    @property
    def is_on(self) -> bool:
        return type(self) is not Norm

    def slots(self) -> dict[str, Slot]:
        column = (self.units, 1)
        return {
            self.key("gain"): Slot(column, self.is_on, initial=1),
            self.key("shift"): Slot(column, self.is_on),
            self.key("mean"): Slot(column, trained=False),
            self.key("variance"): Slot(column, trained=False, initial=1),
            self.key("batches"): Slot((1, 1), trained=False),
        }

    def parts(self, arrays: Named, *names: str) -> list[Array]:
        return [arrays[self.key(name)] for name in names]

    def wire(self, x: Signal, params: Named, grads: Named, training: Training | None) -> Wiring:
        return Wiring(x, lambda: None, lambda: None)

    def _output(self, x: Signal) -> tuple[Signal, Array]:
        y, delta = x.like(self.units, ones=False, delta=x.delta)  # one δ serves y and z
        y.before_norm = x.values
        return y, delta

    def torch_tensors(self, params: Named) -> Named:
        gain, shift = self.parts(params, "gain", "shift")
        return {"weight": gain[..., 0], "bias": shift[..., 0]}


class BatchNorm(Norm):
    def wire(self, x: Signal, params: Named, grads: Named, training: Training | None) -> Wiring:
        return self._in_training(x, params, grads) if training else self._in_use(x, params)

    def _in_use(self, x: Signal, params: Named) -> Wiring:
        """The running figures stand in for a batch's, so that rows do not affect each other."""
        output, delta = self._output(x)
        gain, shift, mean, variance = self.parts(params, "gain", "shift", "mean", "variance")

        def forward() -> None:
            output.values[...] = (x.values - mean) * (gain / sqrt(variance + EPSILON)) + shift

        def backward() -> None:
            multiply(delta, gain / sqrt(variance + EPSILON), delta)

        return Wiring(output, forward, backward)

    def _in_training(self, x: Signal, params: Named, grads: Named) -> Wiring:
        output, delta = self._output(x)
        z, y, rows = x.values, output.values, x.values.shape[-1]
        gain, shift, batches = self.parts(params, "gain", "shift", "batches")
        running_mean, running_variance = self.parts(params, "mean", "variance")
        gain_grad, shift_grad = self.parts(grads, "gain", "shift")
        mean, variance, deviation, scale, part = np.empty((5, *gain.shape), z.dtype)
        ones, matmul = np.ones((rows, 1), z.dtype), matmul_for(z)
        share, epsilon, kept, taken, unbiased = (
            np.array(it, z.dtype)
            for it in (
                1 / rows,
                EPSILON,
                1 - MOMENTUM,
                MOMENTUM,
                MOMENTUM * rows / max(rows - 1, 1),
            )
        )
        variances, gain_grads = variance[..., 0], gain_grad[..., 0]

        def forward() -> None:
            multiply(matmul(z, ones, mean), share, mean)
            subtract(z, mean, z)  # z is centred from here on
            np.vecdot(z, z, variances)
            multiply(variance, share, variance)
            sqrt(add(variance, epsilon, deviation), deviation)
            multiply(z, divide(gain, deviation, scale), y)
            add(y, shift, y)

            add(
                multiply(running_mean, kept, running_mean),
                multiply(mean, taken, part),
                running_mean,
            )
            multiply(running_variance, kept, running_variance)
            add(running_variance, multiply(variance, unbiased, part), running_variance)
            add(batches, ONE, batches)

        def backward() -> None:
            matmul(delta, ones, shift_grad)  # Σ δ
            np.vecdot(delta, z, gain_grads)
            divide(gain_grad, deviation, gain_grad)  # Σ δ·u
            # The gain is the same on every row, so it comes out of the means.
            multiply(z, multiply(divide(gain_grad, deviation, part), share, part), z)
            subtract(delta, z, delta)  # − u·mean(δ·u)
            subtract(delta, multiply(shift_grad, share, part), delta)  # − mean(δ)
            multiply(delta, scale, delta)

        return Wiring(output, forward, backward)

    def torch_module(self) -> str:
        return f"nn.BatchNorm1d({self.units})"

    def torch_tensors(self, params: Named) -> Named:
        mean, variance, batches = self.parts(params, "mean", "variance", "batches")
        return super().torch_tensors(params) | {
            "running_mean": mean[..., 0],
            "running_var": variance[..., 0],
            "num_batches_tracked": batches[..., 0, 0],
        }


class LayerNorm(Norm):
    def wire(self, x: Signal, params: Named, grads: Named, training: Training | None) -> Wiring:
        output, delta = self._output(x)
        z, y, matmul = x.values, output.values, matmul_for(delta)
        gain, shift = self.parts(params, "gain", "shift")
        gain_grad, shift_grad = self.parts(grads, "gain", "shift")
        u, scratch = np.empty((2, *z.shape), z.dtype)
        mean, deviation = np.empty((2, *z.shape[:-2], 1, z.shape[-1]), z.dtype)
        averager, ones = (
            np.full((1, self.units), 1 / self.units, z.dtype),
            np.ones((z.shape[-1], 1), z.dtype),
        )
        epsilon = np.array(EPSILON, z.dtype)

        def over_the_units(values: Array) -> Array:
            return matmul(averager, values, mean)

        def forward() -> None:
            subtract(z, over_the_units(z), u)
            sqrt(add(over_the_units(multiply(u, u, scratch)), epsilon, mean), deviation)
            divide(u, deviation, u)
            add(multiply(u, gain, y), shift, y)

        def backward() -> None:
            matmul(delta, ones, shift_grad)  # Σ δ
            matmul(multiply(delta, u, scratch), ones, gain_grad)  # Σ δ·u
            g = multiply(delta, gain, delta)
            multiply(u, over_the_units(multiply(g, u, scratch)), scratch)
            subtract(g, over_the_units(g), delta)
            divide(subtract(delta, scratch, delta), deviation, delta)

        return Wiring(output, forward, backward)

    def torch_module(self) -> str:
        return f"nn.LayerNorm({self.units})"


NORMS = {"none": Norm, "batch": BatchNorm, "layer": LayerNorm}
