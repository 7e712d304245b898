"""Plain, frozen measurements of a network at one step."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from msgspec import Struct

from acttui.arrays import Array

PARTS = ("train", "validation", "test")
QUANTILES = np.linspace(0.01, 0.99, 25)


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


class Histogram(Struct, frozen=True):
    low: float
    high: float
    shares: Array
    """The share of the values in each bin."""


class LayerReading(Struct, frozen=True):
    """One site where an activation is applied."""

    name: str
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
    rows_seen: int | None = None
    """Where rows only stream past: in how many of the latest the dead were not seen to fire."""
    source: str = ""
    """The file and line that apply it."""
    has_a_way_round: bool = False
    is_frozen: bool = False
    """Its weights are not trained, so it has no gradient."""

    @property
    def is_not_finite(self) -> bool:
        """Only a watched program goes on with such values, and its units then have no state."""
        return self.rows_seen is not None and math.isnan(self.mean)


class Fit(Struct, frozen=True):
    loss: float = math.nan
    score: float = math.nan
    """Accuracy, or R² for regression. NaN, like the loss, where there are no rows."""
    confusion: Array | None = None
    """Counts by true class and predicted class."""
    rows: int = 0
    guess_loss: float = math.nan
    guess_score: float = math.nan
    """On the same rows, of always giving the training rows' commonest class, or their mean."""

    @property
    def skill(self) -> float:
        """The score, from 0 for guessing to 1 for no error."""
        room = 1 - self.guess_score
        return (self.score - self.guess_score) / room if room else math.nan

    @property
    def is_guessing(self) -> bool:
        """Neither the score nor the loss is much better than guessing's."""
        return self.skill < 0.1 and not self.loss < 0.95 * self.guess_loss

    @property
    def class_scores(self) -> Array:
        """For each class, the share of its rows that were right; NaN if it has none."""
        if self.confusion is None:
            return np.empty(0)
        sizes = self.confusion.sum(1)
        scores: Array = self.confusion.diagonal() / np.where(sizes, sizes, np.nan)
        return scores

    @property
    def balanced_score(self) -> float:
        """The mean of those, in which a rare class counts as much as a common one."""
        return math.nan if self.confusion is None else float(np.nanmean(self.class_scores))

    @property
    def is_uneven(self) -> bool:
        """Has some class twice the rows of another?"""
        sizes = np.zeros(1) if self.confusion is None else self.confusion.sum(1)
        return bool(sizes.any() and sizes.max() >= 2 * sizes[sizes > 0].min())


class Collapse(Struct, frozen=True):
    """The single linear layer that a whole network amounts to."""

    weights: Array
    bias: Array
    error: float
    """The largest difference from the network's logits."""


class Reading(Struct, frozen=True):
    layers: tuple[LayerReading, ...]
    train: Fit
    test: Fit = Fit()
    validation: Fit = Fit()
    exact: bool = True
    """If not, it is from a sample: figures are estimates, and dead and inactive upper bounds."""
    is_steady: bool = False
    """Though not exact, are the fits from thousands of rows?"""
    is_chain: bool = False
    """Does each layer feed the next, and nothing else?"""
    baseline_loss: float = 0.0
    """The loss of ignoring the inputs; 0 if that is not known."""
    output_range: float = math.nan
    """Largest minus smallest logit, for the output that varies most."""
    output_grad_norm: float | None = None
    """None where there is no one output layer."""
    collapse: Collapse | None = None
    measured_at: int | None = None
    """The step that the layers' figures are from, if it may be earlier than the frame's."""

    @property
    def shown(self) -> Fit:
        """The fit to report: on the test rows, if there are any."""
        return self.test if self.test.rows else self.train

    def share(self, state: str) -> float:
        """The share of all hidden units that are dead, inactive, saturated or dormant."""
        units = sum(layer.units for layer in self.layers)
        return sum(getattr(layer, state) for layer in self.layers) / units if units else 0.0

    @property
    def gradient_ratio(self) -> float:
        """The first hidden layer's gradient norm over the last one's."""
        if not self.layers or not self.layers[-1].grad_norm:
            return math.nan
        return self.layers[0].grad_norm / self.layers[-1].grad_norm
