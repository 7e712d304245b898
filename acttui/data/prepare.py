"""From a source to a data set: choose the task, split the rows, and scale by the training rows."""

from collections.abc import Iterator

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import (
    MAX_CELLS,
    MAX_CLASSES,
    Dataset,
    Inputs,
    Progress,
    Rows,
    Scaling,
    Source,
    Summary,
)
from acttui.data.features import expand
from acttui.errors import InputError
from acttui.text import quoted

_MOST_INFERRED_CLASSES = 20
_CELLS_AT_ONCE = 100_000


def prepare(
    source: Source,
    *,
    task: str,
    test_fraction: float,
    standardize: bool,
    features: tuple[str, ...],
    seed: int,
    dtype: str,
    progress: Progress,
) -> Dataset:
    values, codes = np.unique(source.target, return_inverse=True)
    task = _choose_task(source, values, task)
    regression = task == "regression"
    train, test = _split(np.zeros_like(codes) if regression else codes, test_fraction, seed, source)
    inputs = source.inputs(train)
    if features and inputs.x.shape[1] != 2:
        raise InputError(f"`features` needs two inputs, and this data has {inputs.x.shape[1]:,}")

    mean, scale = 0.0, 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        if regression:
            y = source.target.astype(np.float64)
            if standardize:
                mean, scale = float(y[train].mean()), float(y[train].std()) or 1.0
            targets = ((y - mean) / scale)[:, None].astype(dtype)
        else:
            first = 1 if task == "binary" else 0
            targets = (codes[:, None] == np.arange(first, len(values))).astype(dtype)
        scaling = _fit_scaling(inputs, train, features, standardize)
        order = np.concatenate([train, test])
        x = np.empty((len(order), len(scaling.mean) + 1), dtype)
        for block in _blocks(len(order), x.shape[1]):
            progress("scaling", block.start / len(order))
            x[block] = scaling.apply(inputs.x[order[block]], x.dtype)
        if not np.isfinite([x.min(), x.max(), np.ptp(targets), scale, scaling.scale.max()]).all():
            raise InputError(f"some values are too large for {dtype}; rescale them")

    rows = Rows(x, targets[order])
    summary = Summary(
        task,
        len(train),
        len(test),
        x.shape[1] - 1,
        () if regression else tuple(map(_label, values.tolist())),
        source.target_name,
        inputs.columns,
        source.dropped,
    )
    points = inputs.x[train].astype(np.float64) if inputs.x.shape[1] <= 2 else None
    cut = len(train)
    return Dataset(
        summary, rows[:cut], rows[cut:], scaling, mean, scale, inputs.image, points, source.missing
    )


def _label(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _choose_task(source: Source, values: Array, task: str) -> str:
    name, count, rows = f"the target {quoted(source.target_name)}", len(values), len(source.target)
    if count < 2:
        holds = f"only the value {quoted(_label(values.tolist()[0]))}" if count else "no values"
        raise InputError(f"{name} has {holds}; choose another with `target`")
    numeric = values.dtype.kind in "biuf"
    if task == "auto":
        task = source.task
    if task == "auto" and numeric and count > 2:
        labels = values.astype(np.float64)
        # Whole numbers that repeat are labels if they are few, or if they number off from 0 or 1
        # with the rows spread evenly among them. Counts and ages are neither.
        whole = (labels == np.round(labels)).all() and 2 * count <= rows
        numbered = labels[0] in (0, 1) and labels[-1] - labels[0] == count - 1
        sizes = np.unique(source.target, return_counts=True)[1]
        even = numbered and sizes.min() >= max(10, 0.75 * sizes.max())
        task = "classes" if whole and (count <= _MOST_INFERRED_CLASSES or even) else "regression"
    if task in ("auto", "classes"):
        if task == "auto" and count > max(_MOST_INFERRED_CLASSES, rows / 2):
            raise InputError(
                f"{name} has {count:,} labels in {rows:,} rows; choose another with `target`"
            )
        task = "binary" if count == 2 else "multiclass"
    if task == "regression" and not numeric:
        raise InputError(f"{name} holds words, so `task` cannot be regression")
    if task == "binary" and count != 2:
        raise InputError(f"{name} has {count:,} values, so `task` cannot be binary")
    if task == "multiclass" and (count > MAX_CLASSES or count * rows > MAX_CELLS):
        limit = min(MAX_CLASSES, MAX_CELLS // rows)
        raise InputError(f"{name} has {count:,} classes, over the limit of {limit:,}")
    return task


def _split(codes: Array, fraction: float, seed: int, source: Source) -> tuple[Array, Array]:
    """Training and test rows, each shuffled, with every class in proportion."""
    shuffled = np.random.default_rng([seed, 1]).permutation(len(codes))
    if fraction and source.first_test_row is not None:
        held_out = shuffled >= source.first_test_row
        return shuffled[~held_out], shuffled[held_out]
    sizes = np.bincount(codes)
    quota = np.floor(sizes * fraction).astype(int)
    # The rows left by rounding down go to the classes that lost most, if they can spare one.
    lost = np.where(quota + 1 < sizes, sizes * fraction - quota, 0)
    spare = max(0, int(len(codes) * fraction + 1e-9) - int(quota.sum()))
    lucky = np.argsort(-lost, kind="stable")[:spare]
    quota[lucky] += lost[lucky] > 0
    by_class = np.argsort(codes[shuffled], kind="stable")
    rank = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    held_out = np.empty(len(codes), bool)
    held_out[by_class] = rank < np.repeat(quota, sizes)
    return shuffled[~held_out], shuffled[held_out]


def _blocks(rows: int, width: int) -> Iterator[slice]:
    """Large sets are converted a block at a time, so no float64 copy of the whole is made."""
    step = max(1, _CELLS_AT_ONCE // width)
    return (slice(start, start + step) for start in range(0, rows, step))


def _fit_scaling(inputs: Inputs, train: Array, features: tuple[str, ...], wanted: bool) -> Scaling:
    # Sums are taken about the first row, which keeps small differences in large values, and
    # gives a constant column a variance of exactly zero.
    origin = expand(inputs.x[train[:1]], features)[0]
    total, squares = np.zeros((2, len(origin)))
    if not wanted:
        return Scaling(features, total, np.ones_like(total))
    for block in _blocks(len(train), len(origin)):
        offsets = expand(inputs.x[train[block]], features) - origin
        total += offsets.sum(0)
        squares += np.einsum("ij,ij->j", offsets, offsets)
    mean = origin + total / len(train)
    variance = np.maximum(squares / len(train) - (total / len(train)) ** 2, 0)
    if inputs.image:  # pixels share a unit; alone, one that is rarely lit would be blown up
        variance[:] = variance.mean() + mean.var()
        mean[:] = mean.mean()
    scale = np.where(variance == 0, 1, np.sqrt(variance))
    one_hot = [bool(column.categories) for column in inputs.columns for _ in range(column.width)]
    keep = np.flatnonzero(one_hot)
    mean[keep], scale[keep] = 0, 1
    return Scaling(features, mean, scale)
