"""Reads one column of a table as numbers or as words, and refuses what could be either."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from acttui.arrays import Array
from acttui.data.cells import (
    MISSING_NUMBER,
    Mark,
    marks_that_fit,
    missing_values,
    read_number,
    spelling_key,
)
from acttui.data.grid import Grid
from acttui.data.text_columns import Cells
from acttui.errors import InputError
from acttui.text import quoted


@dataclass(frozen=True)
class Numbers:
    values: Array
    """NaN where missing."""
    decimal: Mark = "."


@dataclass(frozen=True)
class Words:
    codes: Array
    """Indexes into `texts`."""
    texts: list[str]
    """Each distinct cell, as it is spelled, commonest first."""

    @staticmethod
    def of(cells: Cells) -> Words:
        codes, texts = cells.words()
        order = np.argsort(-np.bincount(codes), kind="stable")
        return Words(np.argsort(order)[codes], [texts[code] for code in order.tolist()])

    def merged(self, gaps: Set[str]) -> tuple[Array, list[str]]:
        """Codes, −1 for a gap, into sorted words. Of like spellings, the commonest stands."""
        keys = {text: spelling_key(text) for text in self.texts if text.lower() not in gaps}
        words = sorted({key: text for text, key in reversed(keys.items())}.values())
        place = {keys[word]: code for code, word in enumerate(words)}
        codes = [place[keys[text]] if text in keys else -1 for text in self.texts]
        return np.array(codes)[self.codes], words


class ColumnReader:
    def __init__(self, grid: Grid, decimal: str, missing: Set[str], skipped: Set[int]) -> None:
        """`missing` are more words for a gap. `skipped` columns say nothing of the decimal mark."""
        self._grid, self._separator = grid, grid.outline.separator
        self._missing = MISSING_NUMBER | missing
        self._gap_words = sorted(self._missing)
        self._sentinels = missing_values(missing)
        self._told_mark = None if decimal == "auto" else decimal
        # The decimal marks that columns of numbers are sure of, for those that cannot tell.
        self._file_marks: set[str] = set()
        for index, column in enumerate(grid.columns[:200]):
            cells = set(column.first(200))
            if self._file_marks == {"."} and "," not in "".join(cells):
                continue
            fits = {marks_that_fit(it) for it in cells if it.lower() not in MISSING_NUMBER}
            if "" not in fits and index not in skipped:
                self._file_marks |= fits & {".", ","}

    def words(self, index: int) -> Words:
        return Words.of(self._grid.columns[index])

    def either(self, index: int, name: str) -> Numbers | Words:
        if plain := self._plain(index, None):
            return self._checked(plain, name)
        words = self.words(index)
        fits = self._fitting_marks(words)
        if all(fits.values()):
            return self._checked(self._decorated(words, fits, name, None), name)
        if _mostly_numbers(words, fits):
            stray = next(text for text, marks in fits.items() if not marks)
            raise self._refusal(
                words,
                stray,
                name,
                "is not a number, though the others are; correct it, or use --set with "
                "missing=WORD, categorical=COLUMN or ignore=COLUMN",
            )
        return words

    def numbers(self, index: int, name: str, usual_mark: Mark | None = None) -> Numbers:
        """A column known to be numbers. `usual_mark` holds where the file itself cannot tell."""
        if plain := self._plain(index, usual_mark):
            return self._checked(plain, name)
        words = self.words(index)
        fits = self._fitting_marks(words)
        for text, marks in fits.items():
            if not marks:
                why = "is not a number; correct it, or use --set missing=WORD"
                raise self._refusal(words, text, name, why)
        return self._checked(self._decorated(words, fits, name, usual_mark), name)

    def _refusal(self, words: Words, text: str, name: str, why: str) -> InputError:
        line = self._grid.lines[np.argmax(words.codes == words.texts.index(text))]
        return InputError(f"line {line}: {quoted(text)} in column {quoted(name)} {why}")

    def _checked(self, column: Numbers, name: str) -> Numbers:
        if self._sentinels:
            gaps = np.isin(column.values, self._sentinels)
            column = Numbers(np.where(gaps, np.nan, column.values), column.decimal)
        infinite = np.flatnonzero(np.isinf(column.values))
        if len(infinite):
            line = self._grid.lines[infinite[0]]
            raise InputError(f"line {line}: column {quoted(name)} holds infinity; fix or empty it")
        return column

    def _plain(self, index: int, usual_mark: Mark | None) -> Numbers | None:
        """The quick way, for columns that need no judgement."""
        if "," in (self._told_mark, usual_mark):
            return None
        if self._separator != "," and "," in self._file_marks:
            return None
        if self._separator == ";" and not self._file_marks:
            return None
        values = self._grid.columns[index].numbers(self._gap_words)
        if values is None or (self._file_marks == {","} and np.isnan(values).any()):
            return None
        return Numbers(values)

    def _fitting_marks(self, words: Words) -> dict[str, str]:
        return {it: marks_that_fit(it) for it in words.texts if it.lower() not in self._missing}

    def _decorated(
        self, words: Words, fits: dict[str, str], name: str, usual_mark: Mark | None
    ) -> Numbers:
        """Numbers with gaps, decimal commas, grouping or signs."""
        own = set(fits.values()) & {".", ","}
        marks = {self._told_mark} if self._told_mark else own or self._file_marks
        if len(own) == 2 and not self._told_mark:
            rarer = min(sorted(own), key=[*fits.values()].count)
            odd = next(text for text, fit in fits.items() if fit == rarer)
            why = "has a different decimal mark from the others; use one throughout"
            raise self._refusal(words, odd, name, why)
        if len(marks) != 1 and usual_mark:
            marks = {usual_mark}
        if len(marks) != 1:
            for text in fits:
                if "," in text or ("." in text and self._separator == ";"):
                    why = "could be a fraction or thousands; use --set decimal=. or --set decimal=,"
                    raise self._refusal(words, text, name, why)
        mark: Mark = "," if marks == {","} else "."
        values = [read_number(text, mark) if text in fits else np.nan for text in words.texts]
        if None in values:
            why = f"is not a number with decimal = {mark!r}"
            raise self._refusal(words, words.texts[values.index(None)], name, why)
        return Numbers(np.array(values, np.float64)[words.codes], mark)


def _mostly_numbers(words: Words, fits: dict[str, str]) -> bool:
    """Is it a column of numbers with stray words, and not one of codes such as ticket numbers?"""
    counts = dict(zip(words.texts, np.bincount(words.codes).tolist(), strict=True))
    strays = [text for text, marks in fits.items() if not marks]
    share = 1 - sum(counts[text] for text in strays) / sum(counts[text] for text in fits)
    has_fractions = any(len(marks) == 1 for marks in fits.values())
    few_strays = len(strays) <= 3
    return (
        share >= 0.8
        or (few_strays and len(fits) - len(strays) > 10)
        or (share >= 0.5 and (has_fractions or few_strays))
    )
