"""Finds the table in a text file: its separator, its header and its rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from acttui.arrays import Array
from acttui.data.cells import MISSING_NUMBER, marks_that_fit
from acttui.data.dataset import MAX_CELLS, MAX_COLUMNS, Progress
from acttui.errors import InputError
from acttui.text import counted

_HEAD_ROWS = 60
_CELLS_AT_ONCE = 500_000
_TOTALS = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)

Record = tuple[int, list[str]]
"""The line that a row starts on, and its cells."""


@dataclass(frozen=True)
class Grid:
    names: list[str]
    """Empty where a column has no name."""
    has_header: bool
    cells: Array
    """(rows, columns) of float64 if every cell is a plain number, otherwise of text."""
    lines: Array
    separator: str
    dropped: dict[str, int]


def read_grid(text: str, progress: Progress) -> Grid:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n")
    if lines[0].lower().startswith("sep="):  # Excel's hint
        lines[0] = ""
    separator, head = _find_separator(lines)
    header, start = _find_header(head)
    body = [cells for _, cells in head[start:]]
    if not body:
        raise InputError("the file has a header and no rows")
    names = _column_names(header, body)
    if len(names) > MAX_COLUMNS or len(names) * len(lines) > MAX_CELLS:
        raise InputError(
            f"{len(lines):,} lines of {len(names):,} columns are over the limits of "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        )
    first_line = head[start][0]
    dropped = Counter({"title rows above the table": start - (header is not None)})
    # Beside semicolons, 1.234 may mean a thousand and more, so those files take the careful way.
    numeric = (
        None if separator == ";" else _plain_numbers(lines, first_line, separator, names, progress)
    )
    cells, numbers = numeric or _text_cells(lines, first_line, separator, names, dropped, progress)
    return Grid(names, header is not None, cells, numbers, separator, dict(+dropped))


def _records(lines: list[str], separator: str, first_line: int = 1) -> Iterator[Record]:
    """The rows that hold anything, with their cells trimmed."""
    reader = csv.reader(
        islice(lines, first_line - 1, None), delimiter=separator, skipinitialspace=True
    )
    line = first_line
    try:
        for row in reader:
            cells = [*map(str.strip, row)]
            if any(cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; look for a quote that is never closed") from None


def _find_separator(lines: list[str]) -> tuple[str, list[Record]]:
    """The one that cuts most rows alike. The comma loses ties, as it may be a decimal mark."""
    top = lines[:2000]
    if not any(line.strip() for line in top):
        raise InputError("the file is empty")
    sample = "\n".join(islice(filter(str.strip, top), _HEAD_ROWS))[:1_000_000].split("\n")

    def rows_alike(separator: str) -> int:
        widths = Counter(line.count(separator) for line in _unquoted(sample))
        return max((rows for width, rows in widths.items() if width), default=0)

    separator = max("\t;|,", key=rows_alike)
    if not rows_alike(separator):
        raise InputError(
            "found one column only; separate the cells with commas, semicolons or tabs"
        )
    head = [*islice(_records(top, separator), _HEAD_ROWS)]
    if not head:
        raise InputError("the file holds only separators")
    return separator, head


def _unquoted(lines: list[str]) -> list[str]:
    return re.sub(r'"[^"]*"', "", "\n".join(lines)).split("\n")


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _find_header(head: list[Record]) -> tuple[list[str] | None, int]:
    """The header's cells, if there is one, and the index of the first row of data."""
    rows = [cells for _, cells in head]
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    sample = [row for row in rows[len(rows) // 2 :] if len(row) == width][:8] or rows[-1:]
    numeric = [
        column
        for column, cells in enumerate(islice(zip(*sample, strict=True), 64))
        if 2 * sum(bool(marks_that_fit(cell)) for cell in cells)
        > sum(cell.lower() not in MISSING_NUMBER for cell in cells)
    ]

    def is_data(row: list[str]) -> bool:
        if len(row) < width - 1 or _filled(row) < 2:
            return False
        if not numeric:  # among words, data is what comes up again in its column
            others = [other for other in rows if len(other) == len(row) and other != row]
            again = sum(
                any(other[at] == cell for other in others) for at, cell in enumerate(row) if cell
            )
            return 2 * again > _filled(row)
        given = [
            row[at] for at in numeric if at < len(row) and row[at].lower() not in MISSING_NUMBER
        ]
        return bool(given) and all(map(marks_that_fit, given)) and not _is_numbering(row, rows)

    first_data = next((at for at, row in enumerate(rows) if is_data(row)), len(rows))
    above = [at for at in range(first_data) if len(rows[at]) >= width - 1]
    # The fullest row above the data is the header, allowing for an unnamed index column.
    header = max(above, key=lambda at: _filled(rows[at][1:]), default=None)
    if header is None or 2 * _filled(rows[header][1:]) < _filled(sample[0][1:]):
        return None, first_data if first_data < len(rows) else 0
    return rows[header], header + 1


def _is_numbering(row: list[str], rows: list[list[str]]) -> bool:
    """Is this first row a header of numbers, such as 0,1,2,label or 2019,2020,2021?"""
    if row is not rows[0]:
        return False
    numbers = [cell for cell in row if marks_that_fit(cell)]
    if len(numbers) < 2 or not all(cell.isdecimal() and len(cell) < 6 for cell in numbers):
        return False
    first = int(numbers[0])
    counts_up = numbers == [str(first + offset) for offset in range(len(numbers))]
    labels = [(at, cell) for at, cell in enumerate(row) if cell and cell not in numbers]
    if not labels:
        return counts_up and len(numbers) > 3 and (first == 0 or first > 1000)
    return counts_up and not any(
        other[at : at + 1] == [cell] for at, cell in labels for other in rows[1:]
    )


def _column_names(header: list[str] | None, body: list[list[str]]) -> list[str]:
    def used(cells: list[str]) -> int:
        return next(count for count in range(len(cells), 0, -1) if cells[count - 1])

    if header is None:
        width = Counter(map(len, body)).most_common(1)[0][0]
        return [""] * max(used(cells) for cells in body if len(cells) == width)
    names = header[: used(header)]
    if all(used(cells) == len(header) + 1 for cells in body):  # R leaves its row names unnamed
        return ["", *header]
    return header[: max(len(names), *map(used, body))]


def _plain_numbers(
    lines: list[str], first_line: int, separator: str, names: list[str], progress: Progress
) -> tuple[Array, Array] | None:
    """The whole body through NumPy's parser, or None if any cell is not a plain number."""
    numbers = [n for n in range(first_line, len(lines) + 1) if lines[n - 1]]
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
    lines: list[str],
    first_line: int,
    separator: str,
    names: list[str],
    dropped: Counter[str],
    progress: Progress,
) -> tuple[Array, Array]:
    width, text = len(names), np.dtypes.StringDType()
    blocks: list[Array] = []
    rows: list[list[str]] = []
    numbers: list[int] = []
    notes: list[Record] = []
    for line, cells in _records(lines, separator, first_line):
        if cells[0].startswith("#") and len(cells) < width:
            dropped["comments"] += 1
        elif cells[:width] == names:
            dropped["repeats of the header"] += 1
        elif len(cells) == 1:  # a note, unless more rows follow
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
    table, last = np.concatenate(blocks), rows[-1]
    if _filled(last) == 1 and last[0] and width > 2 and (table[:-1, 0] != last[0]).all():
        dropped["notes under the table"] += 1
    elif _TOTALS.fullmatch(last[0]) and (table[:-1, 0] != last[0]).all():
        dropped["a row of totals"] += 1
    else:
        return table, np.array(numbers)
    return table[:-1], np.array(numbers[:-1])
