"""Tells a table's header from the titles above it and the data below it."""

from collections import Counter
from itertools import islice, pairwise

from acttui.data.cells import MISSING_NUMBER, marks_that_fit, read_number


def filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def find_header(rows: list[list[str]], told: bool | None) -> tuple[list[str] | None, int]:
    """The header's cells, if there is one, and the index of the first row of data.

    `told` says whether there is one, if the user has said.
    """
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    sample = [row for row in rows[len(rows) // 2 :] if len(row) == width][:8] or rows[-1:]
    numeric = [
        column
        for column, cells in enumerate(islice(zip(*sample, strict=True), 64))
        if 2 * sum(bool(marks_that_fit(cell)) for cell in cells)
        > sum(cell.lower() not in MISSING_NUMBER for cell in cells)
    ]

    def is_data(row: list[str]) -> bool:
        if len(row) < width - 1 or filled(row) < 2:
            return False
        if not numeric:  # among words, data is what comes up again in its column
            others = [other for other in rows if len(other) == len(row) and other != row]
            again = sum(
                any(other[at] == cell for other in others) for at, cell in enumerate(row) if cell
            )
            return 2 * again > filled(row)
        given = [
            row[at] for at in numeric if at < len(row) and row[at].lower() not in MISSING_NUMBER
        ]
        return bool(given) and all(map(marks_that_fit, given)) and not _is_numbering(row, rows)

    first_data = next((at for at, row in enumerate(rows) if is_data(row)), len(rows))
    above = [at for at in range(first_data) if len(rows[at]) >= width - 1]
    # The fullest row above the data is the header, allowing for an unnamed index column.
    header = max(above, key=lambda at: filled(rows[at][1:]), default=None)
    found = header is not None and 2 * filled(rows[header][1:]) >= filled(sample[0][1:])
    first_row = header if found and header is not None else first_data % len(rows)
    has_header = found if told is None else told
    return (rows[first_row], first_row + 1) if has_header else (None, first_row)


def _is_numbering(row: list[str], rows: list[list[str]]) -> bool:
    """Is this first row a header of numbers, such as 0,1,2 or 2000,2005,2010 or 902.5,904,label?"""
    numbers = {at: it for at, cell in enumerate(row) if (it := read_number(cell, ".")) is not None}
    rises = {after - before for before, after in pairwise(numbers.values())}
    if row is not rows[0] or not rises or min(rises) <= 0:
        return False
    below = list(zip(*(other for other in rows[1:] if len(other) == len(row)), strict=True))
    if not below:
        return False
    words = [at for at, cell in enumerate(row) if cell and at not in numbers]
    if any(row[at] in below[at] for at in words):
        return False
    if any(4 * len(set(below[at])) <= len(below[at]) for at in words):  # a name among few labels
        return True
    if len(rises) > 1 or not all(row[at].isdecimal() for at in numbers):
        return False
    over_fractions = any(all("." in cell or "," in cell for cell in below[at]) for at in numbers)
    return over_fractions or (len(numbers) > 3 and rises == {1})


def column_names(header: list[str] | None, body: list[list[str]]) -> list[str]:
    def used(cells: list[str]) -> int:
        return next(count for count in range(len(cells), 0, -1) if cells[count - 1])

    if header is None:
        width = Counter(map(len, body)).most_common(1)[0][0]
        return [""] * max(used(cells) for cells in body if len(cells) == width)
    names = header[: used(header)]
    if all(used(cells) == len(header) + 1 for cells in body):  # R leaves its row names unnamed
        return ["", *header]
    return header[: max(len(names), *map(used, body))]
