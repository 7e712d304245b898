"""Data as it is read (`Source`) and as the network takes it (`Dataset`)."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from acttui.arrays import Array
from acttui.data.features import expand

Progress = Callable[[str, float], None]
"""Told what is being done, and what share of it is finished."""

MAX_BYTES = 2_000_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 20_000
MAX_CLASSES = 1_000


def unwatched(doing: str, share: float) -> None:
    """The `Progress` for when nobody is looking."""


@dataclass(frozen=True)
class Column:
    """What became of one column of a table."""

    name: str
    use: str
    """number, categories, target or left out."""
    note: str = ""
    fill: float | str | None = None
    categories: tuple[str, ...] = ()
    decimal: str = "."

    @property
    def width(self) -> int:
        return 1 if self.use == "number" else len(self.categories)


@dataclass(frozen=True)
class Inputs:
    x: Array
    """(rows, features), not yet scaled."""
    columns: tuple[Column, ...] = ()
    image: tuple[int, int] | None = None


@dataclass(frozen=True)
class Source:
    inputs: Callable[[Array], Inputs]
    """Given the training rows, which are all that it may be fitted on, encodes every row."""
    target: Array
    target_name: str = "y"
    task: str = "auto"
    first_test_row: int | None = None
    """Where a set that comes with its own test rows has them."""
    dropped: dict[str, int] = field(default_factory=dict)
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scaling:
    """Turns raw feature values into the network's inputs."""

    features: tuple[str, ...]
    mean: Array
    scale: Array

    def apply(self, raw: Array, dtype: np.dtype[np.floating]) -> Array:
        """(rows, inputs + 1), with the last column of ones that carries the bias."""
        x = np.ones((len(raw), len(self.mean) + 1), dtype)
        x[:, :-1] = (expand(raw, self.features) - self.mean) / self.scale
        return x


@dataclass(frozen=True)
class Rows:
    x: Array
    """(rows, inputs + 1)"""
    targets: Array
    """(rows, outputs): one-hot for multiclass, 0 or 1 for binary, the value for regression."""

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: slice | Array) -> "Rows":
        return Rows(self.x[chosen], self.targets[chosen])


@dataclass(frozen=True)
class Summary:
    """What a result records of the data."""

    task: str
    train_rows: int
    test_rows: int
    features: int
    classes: tuple[str, ...]
    target: str
    columns: tuple[Column, ...]
    dropped_rows: dict[str, int]


@dataclass(frozen=True)
class Dataset:
    summary: Summary
    train: Rows
    test: Rows
    scaling: Scaling
    target_mean: float
    target_scale: float
    image: tuple[int, int] | None
    points: Array | None
    """The raw training inputs, kept when there are at most two and so they can be drawn."""
    missing: tuple[str, ...]
    """The user's own words for a missing cell, in lower case."""

    @property
    def outputs(self) -> int:
        return int(self.train.targets.shape[1])

    @cached_property
    def baseline_loss(self) -> float:
        """The training loss of the best prediction that ignores the inputs."""
        if self.summary.task == "regression":
            return float(self.train.targets.var(dtype=np.float64))
        shares = self.train.targets.mean(0, dtype=np.float64)
        shares = np.append(shares, 1 - shares) if self.outputs == 1 else shares
        shares = shares[shares > 0]
        return float(-(shares * np.log(shares)).sum())

    @cached_property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for array in (self.train.x, self.train.targets, self.test.x, self.test.targets):
            digest.update(array.data)
        return digest.hexdigest()
