"""A network: its layers, and their parameters as views into one flat buffer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from acttui.arrays import Array
from acttui.net.layers.activated import Activated
from acttui.net.layers.base import Layer, Named
from acttui.net.layers.linear import Linear
from acttui.net.layers.norms import Norm
from acttui.net.layers.residual import Join
from acttui.net.layers.squashed import Squashed


@dataclass(frozen=True)
class Network:
    layers: tuple[Layer, ...]
    params: Named

    @property
    def linears(self) -> list[Linear]:
        return [layer for layer in self.layers if isinstance(layer, Linear)]

    @property
    def activations(self) -> list[Activated]:
        return [layer for layer in self.layers if isinstance(layer, Activated)]

    @property
    def norms(self) -> list[Norm]:
        """One for each hidden layer, on or off."""
        return [layer for layer in self.layers if isinstance(layer, Norm)]

    @property
    def residuals(self) -> set[int]:
        """The numbers of the layers that have a way round them."""
        return {layer.number for layer in self.layers if isinstance(layer, Join)}

    @property
    def output(self) -> str:
        last = self.layers[-1]
        return last.function.name if isinstance(last, Squashed) else "linear"

    @property
    def modules(self) -> list[Layer]:
        """The layers that have an index in the matching `torch.nn.Sequential`."""
        return [layer for layer in self.layers if layer.torch_module()]

    @property
    def matrices(self) -> list[Array]:
        """Each (..., inputs + 1, outputs). The last row holds the biases."""
        return [self.params[layer.matrix] for layer in self.linears]

    @property
    def sizes(self) -> tuple[int, ...]:
        return (self.linears[0].inputs, *(layer.outputs for layer in self.linears))

    def copy(self) -> Network:
        return replace(self, params={name: np.copy(it) for name, it in self.params.items()})

    def blank(self) -> Named:
        """Memory for gradients."""
        return {name: np.empty_like(array) for name, array in self.params.items()}


class Layout:
    """Where each parameter lies in the flat buffer, for one network or a stack of them."""

    def __init__(self, layers: Sequence[Layer], members: int = 1) -> None:
        self.lead = (members,) if members > 1 else ()
        slots = {name: slot for layer in layers for name, slot in layer.slots().items()}
        # Like slots lie together, so that one call of an optimizer can cover every matrix.
        sorts = list(dict.fromkeys(name.partition(".")[2] for name in slots))
        names = sorted(slots, key=lambda name: sorts.index(name.partition(".")[2]))
        self._shapes = {name: (*self.lead, *slots[name].shape) for name in names}
        self.spans: dict[str, slice] = {}
        self.size = 0
        for name, shape in self._shapes.items():
            self.spans[name] = slice(self.size, self.size + math.prod(shape))
            self.size += math.prod(shape)

    def views(self, flat: Array, member: int | None = None) -> Named:
        """Of the whole stack, or of one network in it."""
        arrays = {name: flat[span].reshape(self._shapes[name]) for name, span in self.spans.items()}
        if member is None or not self.lead:
            return arrays
        return {name: array[member] for name, array in arrays.items()}
