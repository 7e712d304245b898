"""Cells to numbers, under columns that are already fitted. Training and prediction both use it."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from acttui.arrays import Array
from acttui.data.cells import WordList
from acttui.data.columns import Numbers, Words
from acttui.data.dataset import MAX_CELLS
from acttui.data.preprocessing import Column
from acttui.errors import InputError


@dataclass(frozen=True)
class Encoded:
    x: Array
    """(the column's width, rows)"""
    gaps: int
    spellings: dict[str, int]
    """The category that each cell text stands for; −1 for none, which is all zeros."""
    unknown: dict[str, int]
    """How many rows hold each word that is neither a category nor a gap."""


def encode(column: Column, cells: Numbers | Words, gap_words: Set[str]) -> Encoded:
    if isinstance(cells, Numbers):
        gaps = np.isnan(cells.values)
        x = np.where(gaps, column.fill or 0.0, cells.values)
        return Encoded(x[None], int(gaps.sum()), {}, {})

    categories = WordList(column.categories)
    filler = categories.find(str(column.fill)) if column.fill else None
    spellings, unknown, gap_count = {}, {}, 0
    for text, count in zip(cells.texts, np.bincount(cells.codes).tolist(), strict=True):
        place = categories.find(text)
        if place is None and text.lower() in gap_words:
            place, gap_count = filler, gap_count + count
        elif place is None:
            unknown[text] = count
        spellings[text] = -1 if place is None else place
    codes = np.array([*spellings.values()])[cells.codes]
    return Encoded(codes == np.arange(column.width)[:, None], gap_count, spellings, unknown)


def gap_note(column: Column, gaps: int) -> str:
    if not gaps:
        return ""
    if isinstance(column.fill, float):
        return f"{gaps:,} missing, filled with {column.fill:g}"
    return f"{gaps:,} missing, read as {column.fill or 'a value of their own'}"


def check_cells(rows: int, width: int) -> None:
    if rows * width > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {width:,} inputs are over the limit of {MAX_CELLS:,} cells"
        )
