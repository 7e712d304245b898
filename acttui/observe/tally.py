"""Statistics gathered a slice of rows at a time, so that no set is too large to measure."""

import math

import numpy as np

from acttui.arrays import Array
from acttui.protocol.reading import QUANTILES, Collapse, Fit, LayerReading, UnitState

_SAMPLE_VALUES = 8192


def norm(values: Array) -> float:
    with np.errstate(over="ignore"):  # in float64, weights can be too large to square
        return float(np.linalg.norm(values.astype(np.float64, copy=False)))


def _all_alike(z: Array) -> bool:
    # Rounding differs from one place in a matrix product to the next.
    return bool(np.ptp(z, axis=0).max() <= 1e-5 * np.abs(z).max() < np.inf)


class LayerTally:
    """Takes z, f(z) and f′(z), each (units, rows)."""

    def __init__(
        self,
        name: str,
        activation: str,
        alpha: float | None,
        *,
        rectifier: bool,
        can_die: bool,
        is_linear: bool,
        flat_below: float | None,
    ) -> None:
        self._name, self._activation, self._alpha = name, activation, alpha
        self._rectifier, self._can_die, self._flat_below = rectifier, can_die, flat_below
        self._is_linear = is_linear
        self._rows = self._zeros = self._silent = 0
        self.straight = True
        """Has each unit had the same slope on every row?"""

    def _begin(self, z: Array, y: Array, slope: Array) -> None:
        self._off, self._flat, self._size, self._sum, self._squares = np.zeros((5, len(z)))
        self._first_y, self._first_slope = y[:, :1].astype(np.float64), slope[:, :1].copy()
        columns = max(8, _SAMPLE_VALUES // len(z))
        self.z_sample, self.y_sample = z[:, :columns].flatten(), y[:, :columns].flatten()
        self._identical = len(z) > 1 and _all_alike(z[:, :8])  # a quick no, for most layers

    def add(self, z: Array, y: Array, slope: Array, off: Array | None = None) -> None:
        """`off` marks where a unit does not fire, if that is not z ≤ 0."""
        if not self._rows:
            self._begin(z, y, slope)
        self._rows += z.shape[1]
        self._identical = self._identical and _all_alike(z)
        off = z <= 0 if off is None else off
        self._off += off.sum(1, dtype=np.int32)
        self._silent += int(np.count_nonzero(off.all(0)))
        self._zeros += int(np.count_nonzero(y == 0))
        if self._flat_below is not None:
            is_flat = np.abs(slope) < self._flat_below
            self._flat += (is_flat & ~off if self._can_die else is_flat).sum(1, dtype=np.int32)
        self.straight = self.straight and bool((slope == self._first_slope).all())
        wide = y.astype(np.float64)
        self._size += np.abs(wide).sum(1)
        wide -= self._first_y  # sums about the first row lose nothing to a large mean
        self._sum += wide.sum(1)
        self._squares += np.vecdot(wide, wide)

    def reading(self, grad_norm: float, seen_firing: Array | None = None) -> LayerReading:
        """`seen_firing` marks units that are known to fire on rows not tallied here."""
        firing = 1 - self._off / self._rows
        if seen_firing is not None:
            firing = np.maximum(firing, seen_firing * 1e-9)
        inactive = firing == 0
        saturated = self._flat >= 0.75 * self._rows
        dormant = self._size <= 0.1 * self._size.mean()
        states = np.zeros(len(firing), np.uint8)
        states[dormant] = UnitState.DORMANT
        states[saturated] = UnitState.SATURATED
        if self._rectifier:
            states[inactive] = UnitState.DEAD if self._can_die else UnitState.INACTIVE

        offsets = self._sum / self._rows
        means = self._first_y[:, 0] + offsets
        within = max(float((self._squares / self._rows - offsets**2).mean()), 0.0)
        values = self._rows * len(firing)
        ordered = np.sort(self.z_sample)
        return LayerReading(
            name=self._name,
            activation=self._activation,
            alpha=self._alpha,
            rectifier=self._rectifier,
            can_die=self._can_die,
            is_linear=self._is_linear,
            units=len(firing),
            dead=int(inactive.sum()) if self._can_die else 0,
            inactive=int(inactive.sum()),
            saturated=int(saturated.sum()),
            dormant=int(dormant.sum()),
            mean=float(means.mean()),
            std=math.sqrt(within + means.var()),
            signal=math.sqrt(within),
            zero_share=self._zeros / values,
            flat_share=float(self._flat.sum() + (self._off.sum() if self._can_die else 0)) / values,
            silent_rows=self._silent / self._rows,
            identical=bool(self._identical),
            grad_norm=grad_norm,
            firing=firing,
            states=states,
            z_quantiles=ordered[(QUANTILES * len(ordered)).astype(int)],
        )


def predicted_classes(logits: Array) -> Array:
    """From (outputs, rows). One output is a binary logit."""
    classes: Array = (logits[0] > 0).astype(np.intp) if len(logits) == 1 else logits.argmax(0)
    return classes


class FitTally:
    """Takes logits and targets, each (outputs, rows), and each row's loss."""

    def __init__(self, classes: int, target_variance: float, guessing: tuple[float, float]) -> None:
        self._confusion = np.zeros((classes, classes), int) if classes else None
        self._variance, self._guessing = target_variance, guessing
        self._rows, self._loss = 0, 0.0
        self._low: Array | float = math.inf
        self._high: Array | float = -math.inf

    def add(self, logits: Array, targets: Array, losses: Array) -> None:
        self._rows += len(losses)
        self._loss += float(losses.sum())
        self._low = np.minimum(self._low, logits.min(1))
        self._high = np.maximum(self._high, logits.max(1))
        if self._confusion is not None:
            np.add.at(self._confusion, (predicted_classes(targets), predicted_classes(logits)), 1)

    @property
    def output_range(self) -> float:
        return float(np.max(self._high - self._low))

    def fit(self) -> Fit:
        if not self._rows:
            return Fit()
        loss = self._loss / self._rows
        if self._confusion is None:
            score = 1 - loss / self._variance if self._variance else math.nan
        else:
            score = math.nan if math.isnan(loss) else float(self._confusion.trace() / self._rows)
        return Fit(loss, score, self._confusion, self._rows, *self._guessing)


def find_collapse(weights: Array, x: Array, logits: Array) -> Collapse | None:
    """Is a network the one linear layer with these weights, on the rows `x` that gave `logits`?

    `weights` are (outputs, inputs): the logits' slopes on any one of the rows.
    """
    if not weights.any():  # constant, which is another fault
        return None
    remainders = logits - weights @ x
    bias = remainders.mean(1)
    difference = np.abs(remainders - bias[:, None]).max()
    if not difference < 1e-3 * np.ptp(logits, axis=1).max() + 1e-4:
        return None
    return Collapse(weights, bias, float(difference))
