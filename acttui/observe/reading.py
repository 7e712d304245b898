"""Plain, frozen measurements of a network at one step."""

from dataclasses import dataclass
from enum import IntEnum

from acttui.arrays import Array


class UnitState(IntEnum):
    """The most serious state that a unit is in."""

    ALIVE = 0
    DORMANT = 1
    SATURATED = 2
    INACTIVE = 3
    DEAD = 4


@dataclass(frozen=True)
class Divergence:
    step: int
    """The update that would have overflowed. The run stays at the step before."""
    layer: int
    """Counting from 1; the output layer comes after the hidden ones."""


@dataclass(frozen=True)
class LayerReading:
    activation: str
    alpha: float | None
    rectifier: bool
    can_die: bool
    is_linear: bool
    """Is the activation a straight line everywhere?"""
    units: int
    dead: int
    inactive: int
    saturated: int
    dormant: int
    mean: float
    std: float
    signal: float
    """How much a unit's output varies from row to row: the root of the mean variance."""
    zero_share: float
    """The share of outputs that are exactly zero."""
    flat_share: float
    """The share of inputs at which the slope is zero, or in a smooth flat tail."""
    silent_rows: float
    """The share of rows on which no unit has z > 0."""
    identical: bool
    """Do all units compute the same function?"""
    grad_norm: float
    firing: Array
    """For each unit, the share of rows with z > 0."""
    states: Array
    z_quantiles: Array


@dataclass(frozen=True)
class Fit:
    loss: float
    score: float
    """Accuracy, or R² for regression. NaN, like the loss, where there are no rows."""
    confusion: Array | None
    """Counts by true class and predicted class."""


@dataclass(frozen=True)
class Collapse:
    """The single linear layer that a whole network amounts to."""

    weights: Array
    bias: Array
    error: float
    """The largest difference from the network's logits."""


@dataclass(frozen=True)
class Reading:
    exact: bool
    """If not, it is from a sample: figures are estimates, and dead and inactive upper bounds."""
    layers: tuple[LayerReading, ...]
    train: Fit
    test: Fit
    test_rows: int
    baseline_loss: float
    output_range: float
    """Largest minus smallest logit, for the output that varies most."""
    output_grad_norm: float
    collapse: Collapse | None

    def share(self, state: str) -> float:
        """The share of all hidden units that are dead, inactive, saturated or dormant."""
        units = sum(layer.units for layer in self.layers)
        return sum(getattr(layer, state) for layer in self.layers) / units if units else 0.0

    @property
    def gradient_ratio(self) -> float:
        """The first hidden layer's gradient norm over the last one's."""
        if not self.layers or not self.layers[-1].grad_norm:
            return float("nan")
        return self.layers[0].grad_norm / self.layers[-1].grad_norm
