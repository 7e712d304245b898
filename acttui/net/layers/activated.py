"""y = f(z), unit by unit."""

from dataclasses import dataclass

import numpy as np

from acttui.arrays import Array, aligned_zeros
from acttui.net.activations import Activation
from acttui.net.layers.base import Layer, Named, Signal, Site, Slot, Training, Wiring


@dataclass(frozen=True)
class Activated(Layer):
    function: Activation
    given_alpha: float | None
    """None if the function has no α. For one that learns it, where that starts."""

    @property
    def alpha(self) -> str:
        return self.key("alpha")

    def slots(self) -> dict[str, Slot]:
        # Every function has the slot, so that switching one for another moves nothing.
        return {self.alpha: Slot((1, 1), self.function.learns_alpha, self.given_alpha or 0)}

    def alpha_in_use(self, params: Named) -> float | None:
        return params[self.alpha].item() if self.function.learns_alpha else self.given_alpha

    def is_off(self, z: Array, params: Named) -> Array:
        return self.function.is_off(z, self.alpha_in_use(params))

    def wire(self, x: Signal, params: Named, grads: Named, training: Training | None) -> Wiring:
        output, delta = x.like(x.values.shape[-2], ones=True, delta=x.delta)  # one δ serves y and z
        z, y = x.values, output.values
        slope = aligned_zeros(z.shape, z.dtype)
        f, f_slope = self.function.value, self.function.slope
        both = self.function.value_and_slope if training else None
        alpha_slope = self.function.alpha.slope if self.function.alpha else None
        alpha, alpha_grad = params[self.alpha], grads[self.alpha].reshape(-1)
        if alpha.size == 1:  # NumPy is quicker with a plain number than with a 1×1 array
            alpha = alpha.reshape(())

        def forward() -> None:
            if both:
                both(z, alpha, y, slope)
            else:
                f(z, alpha, y)

        def backward() -> None:
            if alpha_slope:  # ∂loss/∂α = Σ ∂loss/∂y · ∂y/∂α
                pulls = delta * alpha_slope(z, alpha)
                pulls.reshape(len(alpha_grad), -1).sum(-1, out=alpha_grad)
            if not both:
                f_slope(z, y, alpha, slope)
            np.multiply(delta, slope, delta)  # ∂loss/∂z = ∂loss/∂y · f′(z)

        return Wiring(output, forward, backward, Site(z, y, slope, x.before_norm))

    def torch_module(self) -> str:
        return self.function.torch.format(alpha=self.given_alpha)

    def torch_class(self) -> str:
        return self.function.torch_class

    def torch_tensors(self, params: Named) -> Named:
        return {"weight": params[self.alpha][..., 0]} if self.function.learns_alpha else {}
