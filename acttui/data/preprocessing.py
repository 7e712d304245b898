"""What was fitted on a run's training rows. It goes wherever the run and its weights go."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from acttui.arrays import Array
from acttui.data.cells import Mark
from acttui.data.features import FEATURES, expand, feature_names
from acttui.errors import InputError

Task = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True)
class Column:
    """What became of one column of a table."""

    name: str
    use: Literal["number", "categories", "target", "left out"]
    note: str = ""
    fill: float | str | None = None
    """What a gap is read as: a number, or a category. The empty word is none of them."""
    categories: tuple[str, ...] = ()
    decimal: Mark = "."

    @property
    def width(self) -> int:
        return 1 if self.use == "number" else len(self.categories)


@dataclass(frozen=True)
class Dialect:
    """How a table's file was written."""

    separator: str = ","
    encoding: str = "utf-8"
    header: bool | None = None
    """As the user stated it, if they did."""
    table: str = ""
    """The sheet, or the file in an archive, if there were others."""


@dataclass(frozen=True)
class Split:
    """Which rows were held out. It gives the same rows again only on the same targets."""

    seed: Annotated[int, Meta(ge=0)]
    fraction: Annotated[float, Meta(ge=0, le=0.95)]
    targets_crc32: int


@dataclass(frozen=True)
class Preprocessing:
    task: Task
    classes: tuple[str, ...]
    columns: tuple[Column, ...]
    """Empty if the data was not a table."""
    features: tuple[str, ...]
    mean: tuple[float, ...]
    scale: tuple[float, ...]
    target_mean: float
    target_scale: float
    missing_words: tuple[str, ...] = ()
    """In lower case."""
    spellings: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each column of categories, the category that each cell text stood for; −1 for none."""
    dialect: Dialect = field(default_factory=Dialect)
    row_shape: tuple[Annotated[int, Meta(ge=1)], ...] = ()
    """If a row is an image: its height, its width and perhaps its colours."""
    split: Split | None = None
    """None if the weights may have been trained on its test rows too."""

    @property
    def image(self) -> tuple[int, int] | None:
        """The size of a row, if it can be drawn."""
        return (self.row_shape[0], self.row_shape[1]) if len(self.row_shape) == 2 else None

    @property
    def target(self) -> str:
        return next((it.name for it in self.columns if it.use == "target"), "y")

    @property
    def raw_width(self) -> int:
        """How many numbers a row has before the extra features."""
        return 2 if self.features else len(self.mean)

    @cached_property
    def input_names(self) -> list[str]:
        names = []
        for column in self.columns:
            if column.use == "number":
                names.append(column.name)
            names += [f"{column.name} = {category}" for category in column.categories]
        names += [f"x{at + 1}" for at in range(len(names), self.raw_width)]
        return names + feature_names(self.features)

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.task == "multiclass" else 1

    @property
    def standardizes(self) -> bool:
        shifts, scales = {*self.mean, self.target_mean}, {*self.scale, self.target_scale}
        return (shifts, scales) != ({0}, {1})

    @cached_property
    def _mean_and_scale(self) -> Array:
        return np.array([self.mean, self.scale])

    def scaled(self, raw: Array, dtype: DTypeLike) -> Array:
        """The network's inputs: (rows, inputs + 1), with the ones that carry the bias last."""
        mean, scale = self._mean_and_scale
        x = np.ones((len(raw), len(mean) + 1), dtype)
        x[:, :-1] = (expand(raw, self.features) - mean) / scale
        return x

    def unscaled(self, x: Array) -> Array:
        mean, scale = self._mean_and_scale
        raw: Array = x[..., :-1] * scale + mean
        return raw

    def targets(self, y: Array, dtype: DTypeLike) -> Array:
        """(rows, outputs), from class numbers or from values in the target's own units."""
        if self.task == "regression":
            scaled: Array = (y - self.target_mean) / self.target_scale
            return scaled[:, None].astype(dtype)
        first = 1 if self.task == "binary" else 0
        one_hot: Array = y[:, None] == np.arange(first, len(self.classes))
        return one_hot.astype(dtype)

    def in_target_units(self, outputs: Array) -> Array:
        return outputs.astype(np.float64) * self.target_scale + self.target_mean

    def checked(self) -> Preprocessing:
        """For one that was read from a file."""
        known = set(self.features) <= FEATURES.keys()
        width = expand(np.ones((1, self.raw_width)), self.features).shape[1] if known else 0
        classes_fit = {
            "binary": len(self.classes) == 2,
            "multiclass": len(self.classes) >= 2,
            "regression": not self.classes,
        }
        sound = (
            classes_fit[self.task]
            and 0 < width == len(self.mean) == len(self.scale)
            and min(*self.scale, self.target_scale) > 0
            and (not self.row_shape or math.prod(self.row_shape) == self.raw_width)
            and (not self.columns or self._columns_fit())
        )
        if not sound:
            raise InputError("the preprocessing in it is damaged")
        return self

    def _columns_fit(self) -> bool:
        return (
            sum(it.width for it in self.columns) == self.raw_width
            and sum(it.use == "target" for it in self.columns) == 1
            and all(isinstance(it.fill, float) for it in self.columns if it.use == "number")
            and all(bool(it.categories) == (it.use == "categories") for it in self.columns)
        )
