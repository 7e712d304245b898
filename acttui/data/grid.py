"""Finds the table in a text file: its separator, its header and its rows."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from acttui.arrays import Array
from acttui.data.cells import TOTALS, read_number
from acttui.data.dataset import MAX_CELLS, MAX_COLUMNS, Progress
from acttui.data.formats.text import TableText
from acttui.data.header import column_names, filled, find_header
from acttui.data.separators import HEAD_ROWS, find_separator
from acttui.data.text_columns import Cells, cut_into_columns
from acttui.errors import InputError
from acttui.text import counted

_CELLS_AT_ONCE = 500_000
_NEARLY_ALL = 0.8

Record = tuple[int, list[str]]
"""The line that a row starts on, and its cells."""


@dataclass(frozen=True)
class Outline:
    """Where a table lies in its file."""

    separator: str
    names: list[str]
    """Empty where a column has no name."""
    has_header: bool
    first_line: int
    titles: int

    @staticmethod
    def of(separator: str, head: list[Record], header: list[str] | None, start: int) -> Outline:
        """`start` is the index in `head` of the first row of data."""
        body = [cells for _, cells in head[start:]]
        if not body:
            raise InputError("the file has a header and no rows")
        has_header = header is not None
        names = column_names(header, body)
        return Outline(separator, names, has_header, head[start][0], start - has_header)


@dataclass(frozen=True)
class Grid:
    outline: Outline
    columns: list[Cells]
    lines: Array
    dropped: dict[str, int]

    def row(self, index: int) -> list[str]:
        return [column.text(index) for column in self.columns]


def find_outline(table: TableText, has_header: bool | None) -> Outline:
    separator = find_separator(table)
    if separator is None:
        raise InputError(
            "found one column only; separate the cells with commas, semicolons, tabs or spaces"
        )
    head = head_rows(table, separator)
    if table.has_header:
        return Outline.of(separator, head, head[0][1], 1)
    return Outline.of(separator, head, *find_header([cells for _, cells in head], has_header))


def read_grid(
    table: TableText, outline: Outline, is_footer: Callable[[Grid], bool], progress: Progress
) -> Grid:
    ends = _line_ends(table.contents)
    width, line_count = len(outline.names), len(ends)
    if width > MAX_COLUMNS or width * line_count > MAX_CELLS:
        raise InputError(
            f"{line_count:,} lines of {width:,} columns are over the limits of "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        )
    dropped = Counter({"title rows above the table": outline.titles})
    progress("reading rows", 0)
    columns, lines = _regular_rows(table, outline, ends) or _tidied_rows(
        table, outline, dropped, progress
    )
    grid = Grid(outline, columns, lines, dict(+dropped))
    if table.has_header or not is_footer(grid):
        return grid
    dropped["a last row of notes or totals"] += 1
    return Grid(outline, [it.without_its_last() for it in columns], lines[:-1], dict(+dropped))


def _records(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Record]:
    """The rows that hold anything, with their cells trimmed."""
    taken: list[str] = []

    def ended() -> Iterator[str]:
        for text in islice(lines, first_line - 1, None):
            taken.append(text)
            yield text + "\n"

    reader = csv.reader(ended(), delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for row in reader:
            cells = [*map(str.strip, row)]
            if len(taken) > 1:
                _check_quotes(taken, separator)
            if any(cells):
                yield line, cells
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; look for a quote that is never closed") from None


def _check_quotes(lines: list[str], separator: str) -> None:
    """A cell may hold line ends, but a stray quote must not swallow the rows after it."""
    unpadded = [re.sub('" +', '"', line) for line in lines]
    next(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))


def head_rows(table: TableText, separator: str) -> list[Record]:
    head = [*islice(_records(table.lines(), separator), HEAD_ROWS)]
    if not head:
        raise InputError("the file holds only separators")
    return head


def _line_ends(contents: bytes) -> Array:
    codes, size = np.frombuffer(contents, np.uint8), 2**20
    starts = range(0, len(codes), size)
    return np.concatenate(
        [at + np.flatnonzero(codes[at : at + size] == ord("\n")) for at in starts]
    )


def _regular_rows(
    table: TableText, outline: Outline, ends: Array
) -> tuple[list[Cells], Array] | None:
    """None unless each line is one row of data, which is then cut many times as fast."""
    contents, width, separator = table.contents, len(outline.names), outline.separator
    if b'"' in contents and b' "' in contents:  # Arrow would take that quote as text
        return None
    skipped = sum(map(len, islice(io.BytesIO(contents), outline.first_line - 1)))
    first = next(
        csv.reader(islice(table.lines(), outline.first_line - 1, None), delimiter=separator)
    )
    columns = cut_into_columns(memoryview(contents)[skipped:], separator, len(first))
    lengths = np.diff(ends[outline.first_line - 1 :], prepend=skipped - 1, append=len(contents)) - 1
    lines = outline.first_line + np.flatnonzero(lengths)
    if len(columns) < width or len(columns[0]) != len(lines):
        return None
    if any(it.words()[1] != [""] for it in columns[width:]):
        return None
    for texts in ([""] * width, outline.names):  # a blank row, or the header again
        rows = np.arange(len(lines))
        for column, text in zip(columns, texts, strict=False):
            rows = column.rows_with(text, rows)
        if len(rows):
            return None
    return columns[:width], lines


def _tidied_rows(
    table: TableText, outline: Outline, dropped: Counter[str], progress: Progress
) -> tuple[list[Cells], Array]:
    separator, names, line_count = outline.separator, outline.names, table.contents.count(b"\n") + 1
    width = len(names)
    blocks: list[list[Cells]] = []
    rows: list[list[str]] = []
    numbers: list[int] = []
    notes: list[Record] = []
    for line, cells in _records(table.lines(), separator, outline.first_line):
        if cells[0].startswith("#") and len(cells) < width:
            dropped["comments"] += 1
        elif outline.has_header and cells[:width] == names:
            dropped["repeats of the header"] += 1
        elif len(cells) == 1 < width:  # a note, unless more rows follow
            notes.append((line, cells))
        elif notes or len(cells) < width or any(cells[width:]):
            line, cells = notes[0] if notes else (line, cells)
            raise InputError(
                f"line {line} has {counted(len(cells), 'cell')} where the table has {width}; "
                f"look for a missing or stray {separator!r} or quote"
            )
        else:
            if len(rows) * width >= _CELLS_AT_ONCE:
                progress("reading rows", line / line_count)
                blocks.append([*map(Cells.of, zip(*rows, strict=True))])
                rows = []
            rows.append(cells[:width])
            numbers.append(line)
    if not rows:
        raise InputError("the file has a header and no rows")
    dropped["notes under the table"] = len(notes)
    blocks.append([*map(Cells.of, zip(*rows, strict=True))])
    return [*map(Cells.joined, zip(*blocks, strict=True))], np.array(numbers)


def holds_only_notes(grid: Grid, index: int) -> bool:
    """Is the column nearly empty, and without a name where others have one?"""
    if grid.outline.names[index] or not grid.outline.has_header:
        return False
    rows = np.arange(len(grid.lines))
    return len(grid.columns[index].rows_with("", rows)) > _NEARLY_ALL * len(rows)


def is_totals_label(cell: str) -> bool:
    return cell.lower().removesuffix(":") in TOTALS


def has_a_label_of_its_own(grid: Grid) -> bool:
    """Is the last row's first cell like no other in that column?"""
    first, rows = grid.columns[0], np.arange(len(grid.lines))
    return len(first.rows_with(first.text(-1), rows)) == 1


def ends_in_footer(grid: Grid) -> bool:
    """Is the last row labelled Total, or mostly empty, or the sums of the rows above it?"""
    last = grid.row(-1)
    if len(grid.lines) < 3 or not has_a_label_of_its_own(grid):
        return False
    if is_totals_label(last[0]) or (last[0] and len(last) > 2 and 2 * filled(last) < len(last)):
        return True
    if len(grid.lines) <= 10 or all(read_number(cell, ".") is not None for cell in last):
        return False
    return any(map(_ends_in_its_sum, grid.columns[1:9]))


def _ends_in_its_sum(column: Cells) -> bool:
    total = read_number(column.text(-1), ".") or 0
    if total <= 0 or (numbers := column.numbers()) is None:
        return False
    values = numbers[:-1]
    return bool(total > 2 * values.max() > 0) and math.isclose(total, values.sum(), rel_tol=1e-3)
