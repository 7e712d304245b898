"""An activation on a regression's output, which limits what the network can predict."""

import math
from dataclasses import dataclass

import numpy as np

from acttui.arrays import ZERO
from acttui.net.activations import Activation
from acttui.net.layers.base import Layer, Named, Signal, Training, Wiring

OUTPUT_RANGES = {
    "linear": (-math.inf, math.inf),
    "sigmoid": (0, 1),
    "tanh": (-1, 1),
    "relu": (0, math.inf),
    "softplus": (0, math.inf),
}


@dataclass(frozen=True)
class Squashed(Layer):
    function: Activation

    def wire(self, x: Signal, params: Named, grads: Named, training: Training | None) -> Wiring:
        output, delta = x.like(1, ones=False, delta=x.delta)
        slope = np.empty_like(delta)

        def forward() -> None:
            self.function.value(x.values, ZERO, output.values)

        def backward() -> None:
            self.function.slope(x.values, output.values, ZERO, slope)
            np.multiply(delta, slope, delta)

        return Wiring(output, forward, backward)

    def torch_module(self) -> str:
        return self.function.torch
