"""Data as it is read (`Source`) and as the network takes it (`Dataset`)."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
import numpy as np

from acttui.arrays import Array
from acttui.data.audit import Audit
from acttui.data.far_values import FarValues
from acttui.data.preprocessing import Column, Dialect, Preprocessing, Task

Progress = Callable[[str, float], None]
"""Told what is being done, and what share of it is finished."""

MAX_BYTES = 2_000_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 20_000
MAX_CLASSES = 1_000


def unwatched(doing: str, share: float) -> None:
    """The `Progress` for when nobody is looking."""


def spell_numbers(values: Array) -> list[str]:
    return [f"{it:.15g}" if isinstance(it, float) else str(it) for it in values.tolist()]


@dataclass(frozen=True)
class Target:
    values: Array
    """Numbers, or indexes into `words`."""
    words: tuple[str, ...] = ()
    name: str = "y"
    task: str = "auto"
    """Or `classes` or `regression`, where the source knows which."""
    spell: Callable[[Array], list[str]] = spell_numbers
    """Gives numbers that turn out to be classes their names."""

    def labels(self, distinct: Array) -> tuple[str, ...]:
        return tuple([self.words[it] for it in distinct] if self.words else self.spell(distinct))


@dataclass(frozen=True)
class Inputs:
    x: Array
    """(rows, features), not yet scaled."""
    columns: tuple[Column, ...] = ()
    spellings: dict[str, dict[str, int]] = field(default_factory=dict)
    shape: tuple[int, ...] = ()
    """Of one row, if it is an image: height, width and perhaps colours."""


@dataclass(frozen=True)
class Source:
    inputs: Callable[[Array, Task], Inputs]
    """Given the training rows, which are all that it may be fitted on, encodes every row."""
    target: Target
    first_test_row: int | None = None
    """Where a set that comes with its own test rows has them."""
    validation_rows: range = range(0)
    """And its own validation rows."""
    dropped: dict[str, int] = field(default_factory=dict)
    missing_words: tuple[str, ...] = ()
    dialect: Dialect = field(default_factory=Dialect)
    lines: Array | None = None
    """For a table, each row's line in the file."""


@dataclass(frozen=True)
class Rows:
    x: Array
    """(rows, inputs + 1)"""
    targets: Array
    """(rows, outputs): one-hot for multiclass, 0 or 1 for binary, the value for regression."""

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: slice | Array) -> Rows:
        return Rows(self.x[chosen], self.targets[chosen])


@dataclass(frozen=True)
class Summary:
    """What a result records of the data."""

    task: str
    train_rows: int
    validation_rows: int
    test_rows: int
    features: int
    classes: tuple[str, ...]
    target: str
    columns: tuple[Column, ...]
    dropped_rows: dict[str, int]
    encoding: str | None
    """Of a table's file."""
    table: str
    """The sheet, or the file in an archive, if there were others."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Dataset:
    preprocessing: Preprocessing
    train: Rows
    validation: Rows
    """For choosing. They are never trained on, and may be none."""
    test: Rows
    points: Array | None
    """The raw training inputs, kept when there are at most two and so they can be drawn."""
    dropped: dict[str, int]
    notes: tuple[str, ...] = ()
    far_values: tuple[FarValues, ...] = ()
    stamp: object = None
    """The settings and the state of the files that this process read it from."""

    @property
    def outputs(self) -> int:
        return self.preprocessing.outputs

    @property
    def parts(self) -> dict[str, Rows]:
        return {"train": self.train, "validation": self.validation, "test": self.test}

    @property
    def shown(self) -> Rows:
        """The rows to take examples from: the test rows, if there are any."""
        return self.test if len(self.test) else self.train

    @cached_property
    def audit(self) -> Audit:
        return Audit(self.preprocessing, self.train.x, self.train.targets)

    @cached_property
    def summary(self) -> Summary:
        fitted = self.preprocessing
        return Summary(
            task=fitted.task,
            train_rows=len(self.train),
            validation_rows=len(self.validation),
            test_rows=len(self.test),
            features=len(fitted.mean),
            classes=fitted.classes,
            target=fitted.target,
            columns=fitted.columns,
            dropped_rows=self.dropped,
            encoding=fitted.dialect.encoding if fitted.columns else None,
            table=fitted.dialect.table,
            notes=self.notes,
        )

    @cached_property
    def _guess(self) -> Array:
        """The best prediction that ignores the inputs: the mean, or each class's share."""
        return _by_class(self.train.targets.mean(0, dtype=np.float64), self.summary.task)

    def guessing(self, rows: Rows) -> tuple[float, float]:
        """The loss and the score on these rows of ignoring the inputs."""
        if self.summary.task == "regression":
            return float(np.square(rows.targets - self._guess).mean()), 0.0
        shares = _by_class(rows.targets.mean(0, dtype=np.float64), self.summary.task)
        loss = -(shares * np.log(np.maximum(self._guess, 0.5 / len(self.train)))).sum()
        return float(loss), float(shares[self._guess.argmax()])

    @cached_property
    def baseline_loss(self) -> float:
        return self.guessing(self.train)[0]

    @cached_property
    def sha256(self) -> str:
        """Of the numbers that the network is given."""
        digest = hashlib.sha256()
        for rows in self.parts.values():
            digest.update(rows.x.data)
            digest.update(rows.targets.data)
        return digest.hexdigest()

    @cached_property
    def identity(self) -> str:
        """Equal for sets with the same numbers and the same names for things."""
        named = msgspec.json.encode([self.sha256, self.preprocessing, self.dropped, self.notes])
        return hashlib.sha256(named).hexdigest()[:32]


def _by_class(means: Array, task: str) -> Array:
    return np.append(1 - means, means) if task == "binary" else means
