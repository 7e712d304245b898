"""From a source to a data set: split the rows, and fit a preprocessing or use one that is given."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from acttui.arrays import Array
from acttui.crew import side_by_side
from acttui.data.cells import WordList
from acttui.data.dataset import (
    MAX_CELLS,
    MAX_CLASSES,
    Dataset,
    Inputs,
    Progress,
    Rows,
    Source,
    Target,
)
from acttui.data.far_values import FarValues, find_far_values
from acttui.data.features import expand
from acttui.data.preprocessing import Preprocessing, Split, Task
from acttui.data.split import (
    DEFAULT_SEED,
    DEFAULT_TEST_FRACTION,
    FEW_ROWS,
    FEWEST_VALIDATION_ROWS,
    split_rows,
)
from acttui.errors import InputError
from acttui.text import counted, listing, quoted

_MOST_INFERRED_CLASSES = 20
_CELLS_AT_ONCE = 100_000
_INHERITED = "the columns, scaling and classes are those that the weights were trained with"
_REFITTED = "the preprocessing is fitted afresh, so inputs and classes meet the weights by position"
_MAY_LEAK = "the test rows may include some that the weights were trained on"
_MAY_HAVE_SEEN = "the weights may have seen the validation rows, whose figures would then flatter"
_TRAIN, _VALIDATION, _TEST, _NEW = 0, 1, 2, -1


class Parts(NamedTuple):
    """Row numbers."""

    train: Array
    validation: Array
    test: Array


@dataclass(frozen=True)
class PrepareOptions:
    task: str
    test_fraction: float
    validation_fraction: float
    may_keep_few_rows_whole: bool
    target_range: tuple[float, float]
    """What the output can reach. Scaling must not carry the target out of it."""
    standardize: bool
    features: tuple[str, ...]
    seed: int
    dtype: str


def fit_and_prepare(source: Source, options: PrepareOptions, progress: Progress) -> Dataset:
    distinct, codes = np.unique(source.target.values, return_inverse=True)
    task = _choose_task(source.target, distinct, options.task)
    regression = task == "regression"
    y = source.target.values.astype(np.float64) if regression else codes
    split = Split(options.seed, options.test_fraction, _checksum(y))
    parts = _split(source, y, task, split, options)
    train = parts.train
    inputs = source.inputs(train, task)
    if options.features and inputs.x.shape[1] != 2:
        raise InputError(f"`features` needs two inputs, and this data has {inputs.x.shape[1]:,}")

    target_mean, target_scale = 0.0, 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        if regression and options.standardize:
            target_mean, target_scale = _fit_target_scaling(y[train], options.target_range)
        mean, scale = _fit_scaling(inputs, train, options)
    if not np.isfinite([target_scale, scale.max()]).all():
        raise _too_large(options.dtype)
    fitted = Preprocessing(
        task=task,
        classes=() if regression else source.target.labels(distinct),
        columns=inputs.columns,
        features=options.features,
        mean=tuple(mean.tolist()),
        scale=tuple(scale.tolist()),
        target_mean=target_mean,
        target_scale=target_scale,
        missing_words=source.missing_words,
        spellings=inputs.spellings,
        dialect=source.dialect,
        row_shape=inputs.shape,
        split=split,
    )
    rows = _scaled_rows(fitted, inputs.x, y, np.concatenate(parts), options.dtype, progress)
    return _dataset(fitted, rows, inputs.x, parts, source)


def prepare_as(
    fitted: Preprocessing,
    source: Source,
    options: PrepareOptions,
    progress: Progress,
    earlier: Dataset | None = None,
) -> Dataset:
    """For weights that were trained under `fitted`, on the `earlier` rows if those are known."""
    y = _known_targets(fitted, source.target)
    inputs = source.inputs(np.arange(0), fitted.task)
    check_shape(fitted, inputs)
    split = Split(options.seed, options.test_fraction, _checksum(y))
    is_default = (split.seed, split.fraction) == (DEFAULT_SEED, DEFAULT_TEST_FRACTION)
    if fitted.split and is_default and fitted.split.targets_crc32 == split.targets_crc32:
        split = fitted.split
    notes = [_INHERITED]
    # Earlier rows tell all only if the weights had seen no others before them.
    test_is_unseen = not earlier.notes if earlier else split == fitted.split
    if split.fraction and not test_is_unseen:
        notes.append(_MAY_LEAK)

    rows = _scaled_rows(fitted, inputs.x, y, np.arange(len(y)), options.dtype, progress)
    sides = _sides_in(earlier, rows) if earlier else None
    options = replace(options, may_keep_few_rows_whole=False)  # the weights have seen any fold
    parts = _split(source, y, fitted.task, split, options, sides)
    if not len(parts.train):
        raise InputError("every row was held out before, so none is left to train on")
    dialect = replace(fitted.dialect, table=source.dialect.table)
    fitted = replace(fitted, columns=inputs.columns or fitted.columns, dialect=dialect)
    if earlier or not test_is_unseen:
        fitted = replace(fitted, split=None)
    if len(parts.validation) and not (earlier and test_is_unseen):
        notes.append(_MAY_HAVE_SEEN)
    data = _dataset(fitted, rows[np.concatenate(parts)], inputs.x, parts, source)
    return replace(data, notes=tuple(notes))


def as_refitted(data: Dataset) -> Dataset:
    """Says what it means to put a fresh preprocessing under weights that are already trained."""
    notes = (_REFITTED, _MAY_LEAK) if len(data.test) else (_REFITTED,)
    return replace(data, preprocessing=replace(data.preprocessing, split=None), notes=notes)


def check_shape(fitted: Preprocessing, inputs: Inputs) -> None:
    raw = inputs.x
    if inputs.shape and fitted.row_shape and inputs.shape != fitted.row_shape:
        raise InputError(
            f"the images have shape {inputs.shape}, and the training rows had {fitted.row_shape}"
        )
    if raw.shape[1] != fitted.raw_width:
        raise InputError(
            f"a row has {counted(raw.shape[1], 'number')}, and the network was trained on "
            f"{fitted.raw_width:,}"
        )


def _checksum(y: Array) -> int:
    return zlib.crc32(y.astype(np.float64).data)


def _too_large(dtype: str) -> InputError:
    return InputError(f"some values are too large for {dtype}; rescale them")


def _split(
    source: Source,
    y: Array,
    task: Task,
    split: Split,
    options: PrepareOptions,
    sides: Array | None = None,
) -> Parts:
    """`sides` says which part some rows were in before."""
    sides = np.full(len(y), _NEW) if sides is None else sides

    def settled(part: int) -> Array:
        return np.where(sides == _NEW, -1, sides == part)

    for_the_test = settled(_TEST)
    if source.first_test_row is not None:
        for_the_test = (np.arange(len(y)) >= source.first_test_row).astype(int)
    for_validation, own = settled(_VALIDATION), source.validation_rows
    if own:
        for_validation = np.isin(np.arange(len(y)), own).astype(int)
        for_the_test[own] = 0
    codes = np.zeros(len(y), int) if task == "regression" else y
    rest, test = split_rows(
        codes, split.fraction, split.seed, for_the_test if split.fraction else None
    )
    is_too_few = task == "regression" and len(rest) < FEW_ROWS and not own
    if options.validation_fraction and not (is_too_few and options.may_keep_few_rows_whole):
        kept, held = split_rows(
            codes[rest], options.validation_fraction, split.seed, for_validation[rest]
        )
        if len(held) >= FEWEST_VALIDATION_ROWS:
            return Parts(rest[kept], rest[held], test)
    return Parts(rest, rest[:0], test)


def _sides_in(earlier: Dataset, rows: Rows) -> Array:
    """A row that was trained on must not be held out, and one that was held out stays so."""
    side: dict[int, int] = {}
    for part, old in (
        (_TEST, earlier.test),
        (_VALIDATION, earlier.validation),
        (_TRAIN, earlier.train),
    ):
        side |= {hash(row.tobytes()): part for row in old.x}
    return np.array([side.get(hash(row.tobytes()), _NEW) for row in rows.x])


def _dataset(
    fitted: Preprocessing, rows: Rows, raw: Array, parts: Parts, source: Source
) -> Dataset:
    points = raw[parts.train].astype(np.float64) if raw.shape[1] <= 2 else None
    first_held, first_test = len(parts.train), len(rows) - len(parts.test)
    return Dataset(
        fitted,
        *(rows[:first_held], rows[first_held:first_test], rows[first_test:]),
        points,
        source.dropped,
        far_values=tuple(_far_values(fitted, raw, parts, source)),
    )


def _far_values(
    fitted: Preprocessing, raw: Array, parts: Parts, source: Source
) -> Iterator[FarValues]:
    place = np.concatenate(parts), len(parts.train), source.lines
    if not fitted.classes:
        for far in find_far_values(source.target.values[:, None], [fitted.target], *place):
            yield replace(far, is_target=True)
    if not fitted.row_shape:
        yield from find_far_values(raw, fitted.input_names, *place)


def _scaled_rows(
    fitted: Preprocessing, raw: Array, y: Array, order: Array, dtype: str, progress: Progress
) -> Rows:
    x = np.empty((len(order), len(fitted.mean) + 1), dtype)

    def scale(block: slice) -> bool:
        with np.errstate(over="ignore", invalid="ignore"):
            x[block] = fitted.scaled(raw[order[block]], dtype)
        return bool(np.isfinite(x[block]).all())

    blocks = list(_blocks(len(order), x.shape[1]))
    for block, is_finite in zip(blocks, side_by_side(scale, blocks), strict=True):
        progress("scaling", block.start / len(order))
        if not is_finite:
            raise _too_large(dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        targets = fitted.targets(y[order], dtype)
        if not np.isfinite(np.ptp(targets)):
            raise _too_large(dtype)
    return Rows(x, targets)


def _known_targets(fitted: Preprocessing, target: Target) -> Array:
    """Values, or the numbers of the classes that the weights know."""
    name = f"the target {quoted(target.name)}"
    if not len(target.values):
        raise InputError(f"{name} has no values")
    if fitted.task == "regression":
        if target.words or target.task == "classes":
            raise InputError(f"{name} holds classes, and the weights predict a number")
        return target.values.astype(np.float64)
    distinct, codes = np.unique(target.values, return_inverse=True)
    classes, numbers = WordList(fitted.classes), []
    for label in target.labels(distinct[: MAX_CLASSES + 1]):
        if (number := classes.find(label)) is None:
            raise InputError(
                f"{name} holds {quoted(label)}, and the weights know only {listing(fitted.classes)}"
            )
        numbers.append(number)
    known: Array = np.array(numbers)[codes]
    return known


def _choose_task(target: Target, distinct: Array, task: str) -> Task:
    name, count, rows = f"the target {quoted(target.name)}", len(distinct), len(target.values)
    if count < 2:
        holds = f"only the value {quoted(target.labels(distinct)[0])}" if count else "no values"
        raise InputError(f"{name} has {holds}; choose another with `target`")
    if task == "auto":
        task = target.task
    if task == "auto" and not target.words and count > 2:
        task = "classes" if _are_labels(target.values, distinct) else "regression"
    if task in ("auto", "classes"):
        if task == "auto" and count > max(_MOST_INFERRED_CLASSES, rows / 2):
            raise InputError(
                f"{name} has {count:,} labels in {rows:,} rows; choose another with `target`"
            )
        task = "binary" if count == 2 else "multiclass"
    if task == "regression" and target.words:
        raise InputError(f"{name} holds words, so `task` cannot be regression")
    if task == "binary" and count != 2:
        raise InputError(f"{name} has {count:,} values, so `task` cannot be binary")
    if task == "multiclass" and (count > MAX_CLASSES or count * rows > MAX_CELLS):
        limit = min(MAX_CLASSES, MAX_CELLS // rows)
        raise InputError(f"{name} has {count:,} classes, over the limit of {limit:,}")
    return cast(Task, task)


def _are_labels(values: Array, distinct: Array) -> bool:
    """Whole numbers that repeat are labels if they are few, or if they number off from 0 or 1
    with the rows spread evenly among them. Counts and ages are neither.
    """
    labels = distinct.astype(np.float64)
    if (labels != np.round(labels)).any() or 2 * len(labels) > len(values):
        return False
    numbered = labels[0] in (0, 1) and labels[-1] - labels[0] == len(labels) - 1
    sizes = np.unique(values, return_counts=True)[1]
    even = sizes.min() >= max(10, 0.75 * sizes.max())
    return len(labels) <= _MOST_INFERRED_CLASSES or bool(numbered and even)


def _blocks(rows: int, width: int) -> Iterator[slice]:
    """Large sets are converted a block at a time, so no float64 copy of the whole is made."""
    step = max(1, _CELLS_AT_ONCE // width)
    return (slice(start, start + step) for start in range(0, rows, step))


def _fit_target_scaling(y: Array, reach: tuple[float, float]) -> tuple[float, float]:
    if reach[1] < np.inf:
        return 0.0, 1.0
    if reach[0] == 0:
        return 0.0, float(np.sqrt(np.square(y).mean())) or 1.0
    return float(y.mean()), float(y.std()) or 1.0


def _fit_scaling(inputs: Inputs, train: Array, options: PrepareOptions) -> tuple[Array, Array]:
    """Each input's mean and scale."""
    # Sums are taken about the first row, which keeps small differences in large values, and
    # gives a constant column a variance of exactly zero.
    origin = expand(inputs.x[train[:1]], options.features)[0]
    total, squares = np.zeros((2, len(origin)))
    if not options.standardize:
        return total, np.ones_like(total)

    def sums(block: slice) -> tuple[Array, Array]:
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = expand(inputs.x[train[block]], options.features) - origin
            return offsets.sum(0), np.einsum("ij,ij->j", offsets, offsets)

    for of_the_values, of_their_squares in side_by_side(sums, _blocks(len(train), len(origin))):
        total += of_the_values
        squares += of_their_squares
    mean = origin + total / len(train)
    variance = np.maximum(squares / len(train) - (total / len(train)) ** 2, 0)
    if inputs.shape:  # pixels share a unit; alone, one that is rarely lit would be blown up
        variance[:] = variance.mean() + mean.var()
        mean[:] = mean.mean()
    scale = np.where(variance == 0, 1, np.sqrt(variance))
    one_hot = [bool(column.categories) for column in inputs.columns for _ in range(column.width)]
    keep = np.flatnonzero(one_hot)
    mean[keep], scale[keep] = 0, 1
    return mean, scale
