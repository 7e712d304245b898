"""What the training rows say with no network: what can be learned from them, and what is amiss."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from acttui.arrays import Array
from acttui.data.preprocessing import Column, Preprocessing

_ROWS, _FEWEST_ROWS = 600, 30
_NEIGHBOURS = (3, 9, 27)
_EXPLAINED_BY_LUCK, _SKILL_BY_LUCK = 6, 2.5
"""Over n and over √n. Pure noise scores more on a few in a hundred of the smallest tables."""
_LARGE, _SMALL = 20, 0.02
_ROWS_FOR_A_LEAK, _ROWS_A_VALUE = 5000, 8


@dataclass(frozen=True)
class Yardstick:
    """What a method with nothing to tune scores on rows that it has not seen."""

    method: str
    score: float
    """Accuracy, or R²."""
    guess: float
    """What guessing scores on the same rows."""
    explained: float
    """Of the targets' variance. Among uneven classes, this can show what accuracy does not."""

    @property
    def finds_nothing(self) -> bool:
        return self.explained < 0.05 and self.skill < 0.25

    @property
    def skill(self) -> float:
        return (self.score - self.guess) / (1 - self.guess) if self.guess < 1 else 0.0


@dataclass(frozen=True)
class Unscaled:
    what: str
    mean: float
    std: float


class Audit:
    """Each part is worked out when first asked for, from the first rows, which are shuffled."""

    def __init__(self, fitted: Preprocessing, x: Array, targets: Array) -> None:
        self._fitted, self._x, self._targets = fitted, x[:, :-1], targets

    def _labels(self, rows: int) -> Array:
        targets = self._targets[:rows]
        labels: Array = targets.argmax(1) if targets.shape[1] > 1 else targets[:, 0].astype(int)
        return labels

    @property
    def yardstick(self) -> Yardstick | None:
        return self._simple_fit if len(self._x) >= _FEWEST_ROWS else None

    @property
    def could_be_noise(self) -> bool:
        """The fewer the rows, the more a simple method may score on them by luck."""
        rows = min(len(self._x), _ROWS)
        if rows <= _EXPLAINED_BY_LUCK:
            return True
        fit = self._simple_fit
        return fit.finds_nothing or (
            fit.explained < _EXPLAINED_BY_LUCK / rows
            and fit.skill < _SKILL_BY_LUCK / math.sqrt(rows)
        )

    @cached_property
    def _simple_fit(self) -> Yardstick:
        """The better of nearest neighbours and a ridge fit, each row left out in turn."""
        x, targets = self._x[:_ROWS].astype(np.float64), self._targets[:_ROWS].astype(np.float64)
        x -= x.mean(0)
        spread = x.std() if self._fitted.row_shape else x.std(0)
        x = np.clip(x / np.where(spread > 0, spread, 1), -5, 5)
        products = x @ x.T
        fits = [("a linear fit", _ridge(products, targets, max(1, x.shape[1] / 4)))]
        fits += [("a vote of nearest neighbours", it) for it in _neighbours(products, targets)]
        scores = [(self._score(predicted, targets), method) for method, predicted in fits]
        guess = np.bincount(self._labels(_ROWS)).max() / len(x) if self._fitted.classes else 0
        score, method = max(scores)
        explained = max(_explained(predicted, targets) for _, predicted in fits)
        return Yardstick(method, score, float(guess), explained)

    def _score(self, predicted: Array, targets: Array) -> float:
        if not self._fitted.classes:
            return _explained(predicted, targets)
        classes = predicted.argmax(1) if targets.shape[1] > 1 else predicted[:, 0] > 0.5
        return float(np.mean(classes == self._labels(_ROWS)))

    @cached_property
    def unscaled(self) -> Unscaled | None:
        """The input or target that is furthest from unit scale, if any is far."""
        fitted, x = self._fitted, self._x[:_ROWS].astype(np.float64)
        if fitted.standardizes:
            return None
        if fitted.row_shape:
            parts = [("the pixels have", x)]
        else:
            names = (f"{name} has" for name in fitted.input_names)
            parts = [it for it in zip(names, x.T, strict=True) if set(it[1]) - {0, 1}]
        if not fitted.classes:
            parts.append(("the target has", self._targets[:_ROWS].astype(np.float64)))
        scales = [Unscaled(what, float(it.mean()), float(it.std())) for what, it in parts]
        worst = max(scales, key=_how_far, default=None)
        return worst if worst and _how_far(worst) > 1 else None

    @cached_property
    def leak(self) -> str | None:
        """The name of a table's column that is the target in disguise."""
        columns = [it for it in self._fitted.columns if it.width]
        if len(columns) < 2 or len(self._x) < _FEWEST_ROWS:
            return None
        start = 0
        for column in columns:
            cells = self._x[:_ROWS_FOR_A_LEAK, start : start + column.width]
            start += column.width
            if self._gives_away(column, cells.astype(np.float64)):
                return column.name
        return None

    def _gives_away(self, column: Column, cells: Array) -> bool:
        values = cells @ np.arange(1, column.width + 1)  # a category's number, or the number itself
        if not self._fitted.classes:
            targets = self._targets[: len(values), 0]
            is_varied = not column.categories and values.std() > 0 and targets.std() > 0
            return bool(is_varied and abs(np.corrcoef(values, targets)[0, 1]) > 0.9999)
        labels = self._labels(len(values))
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        if len(counts) * _ROWS_A_VALUE > len(values):  # as an amount that is 0 for just one class
            codes = (codes == counts.argmax()).astype(int)
        table = np.zeros((codes.max() + 1, labels.max() + 1), int)
        np.add.at(table, (codes, labels), 1)
        wrong, wrong_by_guessing = (
            len(labels) - it for it in (table.max(1).sum(), table.sum(0).max())
        )
        return bool(wrong_by_guessing >= 5 and wrong <= 0.01 * wrong_by_guessing)


def _explained(predicted: Array, targets: Array) -> float:
    variance = targets.var(0).mean()
    return float(1 - np.square(predicted - targets).mean() / variance) if variance else 0.0


def _how_far(scale: Unscaled) -> float:
    """Over 1 is far from unit scale."""
    size = float(np.hypot(scale.mean, scale.std))
    return max(size / _LARGE, _SMALL * max(size, 1) / scale.std if scale.std else 0)


def _ridge(products: Array, targets: Array, penalty: float) -> Array:
    """Each row's prediction by a fit to the others, which one inverse gives for all of them."""
    inverse = np.linalg.inv(products + 100 + penalty * np.eye(len(products)))  # 100 is for a bias
    predicted: Array = targets - inverse @ targets / inverse.diagonal()[:, None]
    return predicted


def _neighbours(products: Array, targets: Array) -> list[Array]:
    distances = products.diagonal() - 2 * products  # less a constant in each row
    np.fill_diagonal(distances, np.inf)
    counts = [count for count in _NEIGHBOURS if count < len(targets)]
    nearest = np.argpartition(distances, counts, axis=1)
    return [targets[nearest[:, :count]].mean(1) for count in counts]
