"""What every kind of layer provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from msgspec import Struct

from acttui.arrays import Array, aligned_zeros

Named = dict[str, Array]
"""One array for each parameter of a network: the values, their gradients or their moments."""


class Slot(Struct, frozen=True):
    """A parameter's place in the flat buffer."""

    shape: tuple[int, ...]
    trained: bool = True
    initial: float = 0.0


class Signal(Struct):
    """What passes between two layers, each array (..., units, rows)."""

    values: Array
    delta: Array | None
    """∂loss/∂values. None where no layer below needs it."""
    with_ones: Array
    """The values above a last row of ones, which carries a linear layer's bias."""
    skipped: Signal | None = None
    """Inside a residual connection, its input."""
    before_norm: Array | None = None

    def like(self, units: int, ones: bool, delta: Array | None = None) -> tuple[Signal, Array]:
        """Memory for a layer's output, and for the δ that will come back, unless that is given."""
        *lead, _, rows = self.values.shape
        memory = aligned_zeros((*lead, units + ones, rows), self.values.dtype)
        memory[..., units:, :] = 1
        if delta is None:
            delta = aligned_zeros((*lead, units, rows), self.values.dtype)
        return Signal(memory[..., :units, :], delta, memory, self.skipped), delta


class Training(Struct):
    """What a layer that draws at random must key its draws by, so that a run can be replayed."""

    seeds: tuple[int, ...]
    """One for each network in the stack."""
    step: int = 0
    """The update that is being made, counting from 1."""


class Site(Struct, frozen=True):
    """Where an activation is applied. The slope is known after the backward pass."""

    z: Array
    y: Array
    slope: Array
    before_norm: Array | None


class Wiring(Struct, frozen=True):
    """A layer joined to its memory, for batches of one size. Both passes work in place."""

    output: Signal
    forward: Callable[[], None]
    backward: Callable[[], None]
    """From the output's δ, writes the parameters' gradients and the input's δ."""
    site: Site | None = None


@dataclass(frozen=True)
class Layer(ABC):
    number: int
    """Counting from 1. A linear map shares its number, and its settings, with what follows it."""

    @property
    def is_on(self) -> bool:
        """One that is off is passed by, and is there only to keep its slots."""
        return True

    def key(self, slot: str) -> str:
        return f"layer{self.number}.{slot}"

    def slots(self) -> dict[str, Slot]:
        """By `key`."""
        return {}

    @abstractmethod
    def wire(self, x: Signal, params: Named, grads: Named, training: Training | None) -> Wiring:
        """`training` is None in measuring and predicting, whose passes must change no state."""

    def penalized(self, arrays: Named) -> list[Array]:
        """The parts that L1 and L2 apply to."""
        return []

    def torch_module(self) -> str:
        """The matching PyTorch module, as source text. With none, it takes no index in the keys."""
        return ""

    def torch_statement(self) -> str:
        """For a layer with no module, what it does to `x` in a `forward`."""
        return ""

    def torch_class(self) -> str:
        """Source text that defines that module, if PyTorch has none."""
        return ""

    def torch_tensors(self, params: Named) -> Named:
        """Views of the parameters, with the module's names and shapes."""
        return {}
