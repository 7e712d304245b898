"""Reads one column of a table as numbers or as words, and refuses what could be either."""

from collections import Counter
from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from acttui.arrays import Array
from acttui.data.cells import MISSING, MISSING_NUMBER, marks_that_fit, read_number, spelling_key
from acttui.data.grid import Grid
from acttui.errors import InputError
from acttui.text import quoted


@dataclass(frozen=True)
class Numbers:
    values: Array
    """NaN where missing."""
    decimal: str = "."


@dataclass(frozen=True)
class Words:
    codes: Array
    """Indexes into `words`; −1 where missing."""
    words: list[str]
    merged: int
    """How many spellings differed from another only in case, spacing or a full stop."""


class ColumnReader:
    def __init__(
        self, grid: Grid, decimal: str, missing: tuple[str, ...], skipped: list[int]
    ) -> None:
        self._grid = grid
        self._missing = set(missing)
        self._sentinels = [it for word in missing if (it := read_number(word, ".")) is not None]
        self._told_mark = None if decimal == "auto" else decimal
        self._is_text = grid.cells.dtype != np.float64
        # The decimal marks that columns of numbers are sure of, for those that cannot tell.
        self._file_marks: set[str] = set()
        for index, cells in enumerate(grid.cells[:200, :200].T.tolist() if self._is_text else ()):
            fits = {marks_that_fit(it) for it in set(cells) if it.lower() not in MISSING_NUMBER}
            if "" not in fits and index not in skipped:
                self._file_marks |= fits & {".", ","}

    def read(self, index: int, name: str, as_words: bool = False) -> Numbers | Words:
        cells = self._grid.cells[:, index]
        column = None if as_words else self._plain(cells)
        if column is None:
            texts = cells.tolist() if self._is_text else [f"{v:.15g}" for v in cells.tolist()]
            counts = Counter(texts)
            column = None if as_words else self._decorated(texts, counts, name)
            if column is None:  # among categories that were asked for, NA may be North America
                return self._words(texts, counts, ({""} if as_words else MISSING) | self._missing)
        if self._sentinels:
            gaps = np.isin(column.values, self._sentinels)
            column = Numbers(np.where(gaps, np.nan, column.values), column.decimal)
        infinite = np.flatnonzero(np.isinf(column.values))
        if len(infinite):
            line = self._grid.lines[infinite[0]]
            raise InputError(f"line {line}: column {quoted(name)} holds infinity; fix or empty it")
        return column

    def _plain(self, cells: Array) -> Numbers | None:
        """The quick way, for columns that need no judgement."""
        separator = self._grid.separator
        if self._told_mark == "," or (separator != "," and "," in self._file_marks):
            return None
        if separator == ";" and not self._file_marks:
            return None
        if self._is_text and (np.strings.find(cells, "_") >= 0).any():  # Python reads 1_2 as 12
            return None
        try:
            return Numbers(cells.astype(np.float64, copy=False))
        except ValueError:
            return None

    def _decorated(self, texts: list[str], counts: Counter[str], name: str) -> Numbers | None:
        """Numbers with gaps, decimal commas, grouping or signs. None if the column is words."""
        absent = MISSING_NUMBER | self._missing
        fits = {text: marks_that_fit(text) for text in counts if text.lower() not in absent}
        words = [text for text, marks in fits.items() if not marks]

        def refuse(text: str, why: str) -> InputError:
            line = self._grid.lines[texts.index(text)]
            return InputError(f"line {line}: {quoted(text)} in column {quoted(name)} {why}")

        if words:
            strays, numbers = sum(map(counts.__getitem__, words)), len(fits) - len(words)
            share = 1 - strays / sum(map(counts.__getitem__, fits))
            # Codes such as ticket numbers are a mix too, but have many words and no fractions.
            measured = any(len(marks) == 1 for marks in fits.values())
            few_words = len(words) <= 3 and numbers > 10
            if share >= 0.8 or few_words or (share >= 0.5 and (measured or len(words) <= 3)):
                raise refuse(
                    words[0],
                    "is not a number, though the others are; correct it, or use --set with "
                    "missing=WORD, categorical=COLUMN or ignore=COLUMN",
                )
            return None

        own = set(fits.values()) & {".", ","}
        marks = {self._told_mark} if self._told_mark else own or self._file_marks
        if len(own) == 2 and not self._told_mark:
            rarer = min(own, key=[*fits.values()].count)
            odd = next(text for text, fit in fits.items() if fit == rarer)
            raise refuse(odd, "has a different decimal mark from the others; use one throughout")
        if len(marks) != 1:
            for text in fits:
                if "," in text or ("." in text and self._grid.separator == ";"):
                    raise refuse(
                        text,
                        "could be a fraction or thousands; use --set decimal=. or --set decimal=,",
                    )
        mark = min(marks) if len(marks) == 1 else "."
        values = dict.fromkeys(counts, np.nan)
        for text in fits:
            value = read_number(text, mark)
            if value is None:
                raise refuse(text, f"is not a number with decimal = {mark!r}")
            values[text] = value
        return Numbers(np.fromiter(map(values.__getitem__, texts), np.float64, len(texts)), mark)

    def _words(self, texts: list[str], counts: Counter[str], absent: Set[str]) -> Words:
        given = [text for text, _ in counts.most_common() if text.lower() not in absent]
        spellings = {spelling_key(text): text for text in reversed(given)}  # the commonest wins
        words = sorted(spellings.values())
        place = {spelling_key(word): code for code, word in enumerate(words)}
        codes = dict.fromkeys(counts, -1) | {text: place[spelling_key(text)] for text in given}
        coded = np.fromiter(map(codes.__getitem__, texts), np.intp, len(texts))
        return Words(coded, words, len(given) - len(words))
