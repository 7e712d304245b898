"""Turns a CSV or TSV file into inputs and a target, and says what it did with each column."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acttui.arrays import Array
from acttui.data.cells import is_date, read_number
from acttui.data.columns import ColumnReader, Numbers, Words
from acttui.data.dataset import MAX_BYTES, MAX_CELLS, Column, Inputs, Progress, Source
from acttui.data.grid import Grid, read_grid
from acttui.errors import InputError, unknown
from acttui.files import read_text
from acttui.text import counted, listing, quoted

MAX_CATEGORIES = 50
_TICKED = 0.9  # a column with one value in at most this share of rows is a tick box
_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|index|idx)|row.?(num|no|name).*|unnamed: \d+)|.*[a-z]I[dD]"
)


@dataclass(frozen=True)
class TableOptions:
    target: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    decimal: str = "auto"
    header: bool | None = None


def read_table(path: Path, options: TableOptions, progress: Progress) -> Source:
    progress(f"reading {path.name}", 0)
    grid = read_grid(read_text(path, MAX_BYTES), options.header, progress)
    names = _distinct(grid.names)
    target = len(names) - 1 if options.target is None else _find([options.target], names, grid)[0]
    ignored, as_words = (
        _find(asked, names, grid) for asked in (options.ignore, options.categorical)
    )
    if target in ignored:
        raise InputError(f"column {quoted(names[target])} is both the target and ignored")

    missing = tuple(word.strip().lower() for word in options.missing)
    reader = ColumnReader(grid, options.decimal, missing, ignored + as_words)
    labelled, y = _target(reader.read(target, names[target], target in as_words))
    kept = slice(None) if labelled.all() else labelled

    def inputs(train: Array) -> Inputs:
        in_training = np.flatnonzero(labelled)[train]
        columns, read = [], []
        for index, name in enumerate(names):
            if index % 50 == 0:
                progress("reading columns", index / len(names))
            cells = None
            if index == target:
                column = Column(name, "target")
            elif index in ignored:
                column = Column(name, "left out", "ignored")
            else:
                cells = reader.read(index, name, index in as_words)
                if isinstance(cells, Words):
                    column = _fit_words(name, cells, in_training, index in as_words)
                elif len(names) > 2 and _is_identifier(grid, index, cells.values):
                    column = Column(name, "left out", "an identifier")
                else:
                    column = _fit_numbers(name, cells, in_training)
            columns.append(column)
            if cells is not None and column.width:
                read.append((column, cells))
        _check_width(columns, len(y))
        x = np.concatenate([_encode(column, cells) for column, cells in read])
        return Inputs(x.T[kept], tuple(columns))

    unlabelled = {} if labelled.all() else {"no target": int((~labelled).sum())}
    return Source(
        inputs,
        y,
        names[target],
        "classes" if target in as_words else "auto",
        dropped=grid.dropped | unlabelled,
        missing=missing,
    )


def _distinct(names: list[str]) -> list[str]:
    repeated = {name for name, count in Counter(names).items() if count > 1}
    return [
        f"column {at}" if not name else f"{name} (column {at})" if name in repeated else name
        for at, name in enumerate(names, 1)
    ]


def _find(asked: Iterable[str], names: list[str], grid: Grid) -> list[int]:
    """Columns by name, in any letter case, or by position counting from 1."""

    def loose(name: str) -> str:
        return re.sub(r"[\s_]+", " ", name).strip().casefold()

    found = []
    for name in asked:
        matches = [at for at, known in enumerate(names) if known == name] or [
            at
            for at, known in enumerate(names)
            if loose(name) in (loose(known), loose(grid.names[at]))
        ]
        if len(matches) > 1:
            choices = listing([quoted(names[at]) for at in matches])
            raise InputError(f"{quoted(name)} could be {choices}; give one of these exactly")
        if not matches and name in map(str, range(1, len(names) + 1)):
            matches = [int(name) - 1]
        if not matches and not grid.has_header:
            raise InputError(
                f"the file has no header, so no column {quoted(name)}; "
                f"give its position, 1 to {len(names)}"
            )
        if not matches:
            raise unknown("column", name, names)
        found += matches
    return found


def _target(cells: Numbers | Words) -> tuple[Array, Array]:
    """Which rows have a target, and those targets."""
    if isinstance(cells, Numbers):
        labelled = ~np.isnan(cells.values)
        return labelled, cells.values[labelled]
    labelled = cells.codes >= 0
    numbers = [read_number(word, ".") for word in cells.words]
    are_numbers = None not in numbers and len(set(numbers)) == len(numbers)  # so 2 comes before 10
    labels = np.array(numbers) if are_numbers else np.array(cells.words, np.dtypes.StringDType())
    return labelled, labels[cells.codes[labelled]]


def _is_identifier(grid: Grid, index: int, values: Array) -> bool:
    name = grid.names[index]
    named_so = _ID_NAME.fullmatch(name) or (grid.has_header and index == 0 and not name)
    if not named_so and index > 0:
        return False
    if (values != np.round(values)).any():
        return False
    if named_so:
        return len(np.unique(values)) > 0.9 * len(values)
    return len(values) >= 20 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _fit_numbers(name: str, cells: Numbers, train: Array) -> Column:
    gaps = np.isnan(cells.values)
    known = cells.values[train[~gaps[train]]]
    if not len(known):
        return Column(name, "left out", "empty")
    if known.min() == known.max():
        if known[0] and len(known) <= _TICKED * len(train):
            return Column(
                name, "number", "one value or a gap, read as 0", 0.0, decimal=cells.decimal
            )
        return Column(name, "left out", "constant")
    fill = float(np.median(known, overwrite_input=True))
    note = f"{gaps.sum():,} missing, filled with the median {fill:g}" if gaps.any() else ""
    return Column(name, "number", note, fill, decimal=cells.decimal)


def _fit_words(name: str, cells: Words, train: Array, asked_for: bool) -> Column:
    codes = cells.codes[train]
    counts = np.bincount(codes[codes >= 0], minlength=len(cells.words))
    seen = int(np.count_nonzero(counts))
    if seen == 1 and counts.sum() <= _TICKED * len(train):
        return Column(name, "categories", "one value or a gap", "", (cells.words[counts.argmax()],))
    if seen < 2:
        return Column(name, "left out", "constant" if seen else "empty")
    if not asked_for:
        if sum(map(is_date, cells.words[:100])) > 0.8 * len(cells.words[:100]):
            return Column(name, "left out", "dates or times")
        if seen > max(10, counts.sum() / 2):
            return Column(name, "left out", "free text or an identifier: most values differ")
    commonest = np.argsort(-counts, kind="stable")[: min(seen, MAX_CATEGORIES)]
    fill, gaps = cells.words[commonest[0]], int((cells.codes < 0).sum())
    filled = f"filled with the commonest, {quoted(fill)}"
    if counts.sum() < len(train) / 2:  # too many to guess at, so a gap is a value of its own
        fill, filled = "", "left as all zeros"
    notes = [
        f"the {MAX_CATEGORIES} commonest of {seen:,} values" if seen > MAX_CATEGORIES else "",
        f"{gaps:,} missing, {filled}" if gaps else "",
        f"{counted(cells.merged, 'other spelling')} merged" if cells.merged else "",
    ]
    categories = tuple(cells.words[code] for code in sorted(commonest))
    return Column(name, "categories", "; ".join(filter(None, notes)), fill, categories)


def _check_width(columns: list[Column], rows: int) -> None:
    width = sum(column.width for column in columns)
    if not width:
        reasons = [f"{quoted(c.name)} ({c.note})" for c in columns if c.use == "left out"]
        raise InputError(
            f"no column is left to learn from: {listing(reasons) or 'only the target'}"
        )
    if width * rows > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {width:,} inputs are over the limit of {MAX_CELLS:,} cells"
        )


def _encode(column: Column, cells: Numbers | Words) -> Array:
    """(width, rows). A value that is not among the categories becomes all zeros."""
    if isinstance(cells, Numbers):
        return np.where(np.isnan(cells.values), column.fill or 0.0, cells.values)[None]
    code = {word: at for at, word in enumerate(cells.words)}
    filled = np.where(cells.codes < 0, code.get(str(column.fill), -1), cells.codes)
    return np.array([filled == code[word] for word in column.categories])
