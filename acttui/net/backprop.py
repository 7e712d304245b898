"""The forward and backward pass through a whole network."""

import numpy as np

from acttui.arrays import Array
from acttui.net.layers.base import Layer, Named, Signal, Training, Wiring
from acttui.net.network import Network


class Pass:
    """Runs batches of a fixed size through a network, in memory that is allocated once."""

    def __init__(
        self,
        network: Network,
        rows: int,
        grads: Named,
        training: Training | None,
        input_delta: bool = False,
    ) -> None:
        first = network.matrices[0]
        shape = (*first.shape[:-2], first.shape[-2] - 1, rows)
        no_batch_yet = np.broadcast_to(np.zeros((), first.dtype), shape)
        delta = np.empty(shape, first.dtype) if input_delta else None
        self.input = signal = Signal(no_batch_yet, delta, no_batch_yet)
        self.wirings: dict[Layer, Wiring] = {}
        for layer in network.layers:
            if layer.is_on:
                self.wirings[layer] = layer.wire(signal, network.params, grads, training)
                signal = self.wirings[layer].output
        wirings = list(self.wirings.values())
        assert signal.delta is not None
        self._output, self.output_delta = signal, signal.delta
        self.sites = [wiring.site for wiring in wirings if wiring.site]
        self._forwards = [wiring.forward for wiring in wirings]
        self._backwards = [wiring.backward for wiring in reversed(wirings)]

    def forward(self, x: Array, logits: Array) -> None:
        """x is (..., inputs + 1, rows). Writes `logits`, (..., outputs, rows)."""
        self.input.with_ones, self._output.values = x, logits
        for forward in self._forwards:
            forward()

    def backward(self) -> None:
        """After `forward`, with ∂loss/∂logits in `output_delta`, writes every gradient."""
        for backward in self._backwards:
            backward()


def input_slopes(network: Network, x: Array) -> Array:
    """(outputs, inputs): how each logit changes with each input, at the one row `x`."""
    outputs = network.sizes[-1]
    backprop = Pass(network, outputs, network.blank(), training=None, input_delta=True)
    backprop.forward(np.tile(x, outputs), np.empty((outputs, outputs), x.dtype))
    backprop.output_delta[...] = np.eye(outputs)  # each copy of the row asks about one logit
    backprop.backward()
    assert backprop.input.delta is not None
    return backprop.input.delta.T
