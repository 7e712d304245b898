"""Finds what separates a text file's cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from acttui.data.cells import marks_that_fit
from acttui.data.formats.text import TableText, delimited
from acttui.errors import InputError

SEPARATORS = "\t;|,"
HEAD_ROWS = 60


def _sample(table: TableText) -> list[str]:
    """Its first lines, with a letter for whatever is in quotes."""
    top = "\n".join(islice(filter(str.strip, table.lines()), HEAD_ROWS))
    if not top:
        raise InputError("the file is empty")
    return re.sub(r'"[^"]*"', "q", top[:1_000_000]).split("\n")


def _rows_alike(sample: list[str], separator: str) -> int:
    widths = Counter(line.count(separator) for line in sample)
    return max((rows for width, rows in widths.items() if width), default=0)


def find_separator(table: TableText) -> str | None:
    """The one that cuts most rows alike. The comma loses ties, as it may be a decimal mark."""
    sample = _sample(table)
    separator = max(SEPARATORS, key=lambda it: _rows_alike(sample, it))
    return table.separator or (separator if _rows_alike(sample, separator) else None)


def _is_several_numbers(cell: str) -> bool:
    return not marks_that_fit(cell) and sum(bool(marks_that_fit(it)) for it in cell.split()) > 1


def _is_cut_by_white_space(table: TableText) -> bool:
    sample, separator = _sample(table), find_separator(table)
    by_spaces = _rows_alike([" ".join(line.split()) for line in sample], " ")
    by_separator = _rows_alike(sample, separator) if separator else 0
    if 2 * by_separator < by_spaces:
        return True
    if by_spaces < len(sample) or separator not in ("\t", ","):
        return False
    if separator == ",":  # then the commas are decimal marks
        return all(marks_that_fit(it) for it in sample[-1].split())
    is_ragged = by_separator < sum(separator in line for line in sample)
    return is_ragged or any(map(_is_several_numbers, sample[-1].split("\t")))


def with_separators(table: TableText) -> TableText:
    """Where runs of spaces and tabs part the cells, one tab takes the place of each."""
    if table.separator or not _is_cut_by_white_space(table):
        return table

    def rows() -> Iterator[list[str]]:
        for line in table.lines():
            yield next(
                csv.reader([line.replace("\t", " ").strip()], delimiter=" ", skipinitialspace=True),
                [],
            )

    try:
        return replace(table, contents=delimited(rows(), "\t"), separator="\t")
    except csv.Error as error:
        raise InputError(str(error)) from None
