"""Finds the table in a text file: its separator, its header and its rows."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from acttui.arrays import Array
from acttui.data.cells import TOTALS
from acttui.data.dataset import MAX_CELLS, MAX_COLUMNS, Progress
from acttui.data.header import column_names, filled, find_header
from acttui.errors import InputError
from acttui.text import counted

_HEAD_ROWS = 60
_CELLS_AT_ONCE = 500_000
SEPARATORS = "\t;|,"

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
    def of(separator: str, head: list[Record], header: list[str] | None, start: int) -> "Outline":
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
    cells: Array
    """(rows, columns) of float64 if every cell is a plain number, otherwise of text."""
    lines: Array
    dropped: dict[str, int]
    _file_lines: Sequence[str] = ()

    def texts(self, index: int) -> list[str]:
        """One column as it is spelled."""
        if self.cells.dtype != np.float64:
            texts: list[str] = self.cells[:, index].tolist()
            return texts
        separator, after = self.outline.separator, len(self.outline.names) - index
        rows = (self._file_lines[line - 1] for line in self.lines.tolist())
        if index < after:  # cut no more of a wide row than is needed
            return [row.split(separator, index + 1)[index].strip() for row in rows]
        return [row.rsplit(separator, after)[-after].strip() for row in rows]


def split_lines(text: str) -> list[str]:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n")
    if lines[0].lower().startswith("sep="):  # Excel's hint
        lines[0] = ""
    if not any(line.strip() for line in lines[:2000]):
        raise InputError("the file is empty")
    return lines


def find_outline(lines: list[str], has_header: bool | None) -> Outline:
    separator = find_separator(lines)
    if separator is None:
        raise InputError(
            "found one column only; separate the cells with commas, semicolons or tabs"
        )
    head = head_rows(lines, separator)
    return Outline.of(separator, head, *find_header([cells for _, cells in head], has_header))


def read_grid(
    lines: list[str], outline: Outline, is_footer: Callable[[Array], bool], progress: Progress
) -> Grid:
    width = len(outline.names)
    if width > MAX_COLUMNS or width * len(lines) > MAX_CELLS:
        raise InputError(
            f"{len(lines):,} lines of {width:,} columns are over the limits of "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        )
    dropped = Counter({"title rows above the table": outline.titles})
    # Beside semicolons, 1.234 may mean a thousand and more, so those files take the careful way.
    if outline.separator != ";" and (numeric := _plain_numbers(lines, outline, progress)):
        return Grid(outline, *numeric, dict(+dropped), lines)
    cells, numbers = _text_cells(lines, outline, dropped, progress)
    if is_footer(cells):
        dropped["a last row of notes or totals"] += 1
        cells, numbers = cells[:-1], numbers[:-1]
    return Grid(outline, cells, numbers, dict(+dropped))


def _records(lines: list[str], separator: str, first_line: int = 1) -> Iterator[Record]:
    """The rows that hold anything, with their cells trimmed."""
    ended = (line + "\n" for line in islice(lines, first_line - 1, None))
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for row in reader:
            cells = [*map(str.strip, row)]
            following = first_line + reader.line_num
            if following > line + 1:
                _check_quotes(lines[line - 1 : following - 1], separator)
            if any(cells):
                yield line, cells
            line = following
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; look for a quote that is never closed") from None


def _check_quotes(lines: list[str], separator: str) -> None:
    """A cell may hold line ends, but a stray quote must not swallow the rows after it."""
    unpadded = [re.sub('" +', '"', line) for line in lines]
    next(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))


def find_separator(lines: list[str]) -> str | None:
    """The one that cuts most rows alike. The comma loses ties, as it may be a decimal mark."""
    top = islice(filter(str.strip, lines[:2000]), _HEAD_ROWS)
    sample = _unquoted("\n".join(top)[:1_000_000].split("\n"))

    def rows_alike(separator: str) -> int:
        widths = Counter(line.count(separator) for line in sample)
        return max((rows for width, rows in widths.items() if width), default=0)

    separator = max(SEPARATORS, key=rows_alike)
    return separator if rows_alike(separator) else None


def head_rows(lines: list[str], separator: str) -> list[Record]:
    head = [*islice(_records(lines, separator), _HEAD_ROWS)]
    if not head:
        raise InputError("the file holds only separators")
    return head


def _unquoted(lines: list[str]) -> list[str]:
    return re.sub(r'"[^"]*"', "", "\n".join(lines)).split("\n")


def _plain_numbers(
    lines: list[str], outline: Outline, progress: Progress
) -> tuple[Array, Array] | None:
    """The whole body through NumPy's parser, or None if any cell is not a plain number."""
    separator, names = outline.separator, outline.names
    numbers = [n for n in range(outline.first_line, len(lines) + 1) if lines[n - 1]]
    cells = np.empty((len(numbers), len(names)), order="F")  # it is read a column at a time
    step = max(1, _CELLS_AT_ONCE // len(names))
    for start in range(0, len(numbers), step):
        progress("reading rows", start / len(numbers))
        chunk = [lines[n - 1] for n in numbers[start : start + step]]
        try:
            block = np.loadtxt(chunk, delimiter=separator, comments=None, ndmin=2)
        except ValueError:
            return None
        if block.shape != (len(chunk), len(names)):
            return None
        cells[start : start + step] = block
    return cells, np.array(numbers)


def _text_cells(
    lines: list[str], outline: Outline, dropped: Counter[str], progress: Progress
) -> tuple[Array, Array]:
    separator, names = outline.separator, outline.names
    width, text = len(names), np.dtypes.StringDType()
    blocks: list[Array] = []
    rows: list[list[str]] = []
    numbers: list[int] = []
    notes: list[Record] = []
    for line, cells in _records(lines, separator, outline.first_line):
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
                progress("reading rows", line / len(lines))
                blocks.append(np.array(rows, text))
                rows = []
            rows.append(cells[:width])
            numbers.append(line)
    if not rows:
        raise InputError("the file has a header and no rows")
    dropped["notes under the table"] = len(notes)
    blocks.append(np.array(rows, text))
    return np.concatenate(blocks), np.array(numbers)


def is_totals_label(cell: str) -> bool:
    return cell.lower().removesuffix(":") in TOTALS


def ends_in_footer(table: Array) -> bool:
    """Is the last row labelled Total, or mostly empty, or the sums of the rows above it?"""
    body, last = table[:-1], table[-1].tolist()
    if len(body) < 2 or (body[:, 0] == last[0]).any():
        return False
    if is_totals_label(last[0]) or (last[0] and len(last) > 2 and 2 * filled(last) < len(last)):
        return True
    sums = 0
    for column in table.T[1:9] if len(body) >= 10 else ():
        with suppress(ValueError), np.errstate(all="ignore"):
            *values, total = column.astype(np.float64).tolist()
            sums += total > 2 * max(values) > 0 and math.isclose(total, sum(values), rel_tol=1e-3)
    return sums > 0
