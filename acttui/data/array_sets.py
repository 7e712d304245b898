"""Checks data that is already arrays, and makes a source of it."""

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import Inputs, Source, Target
from acttui.errors import InputError
from acttui.text import listing


def _check_finite(name: str, values: Array) -> None:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise InputError(f"{name}[{row}] holds NaN or infinity; fill it or drop the row")


def _image_shape(row: tuple[int, ...]) -> tuple[int, ...]:
    """A single channel, first or last, is a plain image."""
    if len(row) == 3 and 1 in (row[0], row[2]):
        return row[:2] if row[2] == 1 else row[1:]
    return row if len(row) in (2, 3) else ()


def joined(xs: list[Array]) -> Inputs:
    """From the training rows, and perhaps the test rows."""
    for name, x in zip(("x", *["the held-out x"] * 2), xs, strict=False):
        if x.dtype.kind not in "biuf" or x.ndim == 0 or x.size == 0:
            raise InputError(f"{name} must be rows of numbers, not {x.dtype} of shape {x.shape}")
        _check_finite(name, x)
    if len({x.shape[1:] for x in xs}) > 1:
        shapes = listing([x.shape for x in xs])
        raise InputError(f"the training and test rows do not match: shapes {shapes}")
    x = np.concatenate(xs) if len(xs) > 1 else xs[0]
    return Inputs(x.reshape(len(x), -1), shape=_image_shape(x.shape[1:]))


def _is_one_hot(y: Array) -> bool:
    is_a_table = y.ndim == 2 and y.shape[1] > 1 and y.dtype.kind in "biuf"
    return is_a_table and bool(((y == 1).sum(1) == 1).all()) and np.count_nonzero(y) == len(y)


def array_source(xs: list[Array], ys: list[Array], task: str = "auto") -> Source:
    inputs = joined(xs)
    if all(map(_is_one_hot, ys)):
        ys, task = [y.argmax(1) for y in ys], "classes"
    for which, x, y in zip(("", *["the held-out "] * 2), xs, ys, strict=False):
        if y.shape not in ((len(x),), (len(x), 1)) or y.dtype.kind not in "biufUS":
            raise InputError(
                f"{which}y must be one number or label for each of x's {len(x):,} rows, "
                f"not {y.dtype} of shape {y.shape}"
            )
        _check_finite(f"{which}y", y)
    y = np.concatenate([it.ravel() for it in ys])
    if y.dtype.kind == "S":
        y = np.strings.decode(y, errors="replace")
    target = Target(y, task=task)
    if y.dtype.kind == "U":
        words, codes = np.unique(y, return_inverse=True)
        target = Target(codes, tuple(words.tolist()))
    return Source(lambda *_: inputs, target, len(xs[0]) if len(xs) > 1 else None)
