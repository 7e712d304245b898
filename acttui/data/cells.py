"""What the text in one cell of a table means."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

Mark = Literal[".", ","]

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "?", "<na>"})
# Among words these can be real categories: a label "-", a garage type "None".
MISSING_NUMBER = MISSING | {"none", "-", "--", "–", "—", ".", "missing", "n.a.", "\\n"}

TOTALS = frozenset(
    {"total", "totals", "totale", "grand total", "sum", "summe", "suma", "somme", "gesamt"}
    | {"average", "mean"}
)

_DECORATION = str.maketrans({"−": "-"} | dict.fromkeys("$€£¥"))
_GROUPING = " \u00a0\u202f'’"
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_GROUPING}]\d{{3}})+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity)",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_PLAIN = {
    mark: str.maketrans({mark: "."} | dict.fromkeys(group + _GROUPING))
    for mark, group in (".,", ",.")
}
_IN_THE_RED = re.compile(r"\((.+)\)|(.+)-")  # as accounts write negatives
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}(?:[ T].*)?|\d{{4}}-\d\d|\d{{1,2}}:\d\d.*"
    rf"|\d{{1,2}}[ -]{_MONTH}[ ,-]+\d{{2,4}}.*|{_MONTH}[ .]+\d{{1,2}},? \d{{4}}.*",
    re.IGNORECASE,
)


def read_number(cell: str, decimal: str) -> float | None:
    """The cell's value if `decimal` is the decimal mark: 1,234.5, 1.234,5, $12, 40%, (3.5)."""
    text = cell.translate(_DECORATION).strip()
    if text.endswith((")", "-")) and (negative := _IN_THE_RED.fullmatch(text)):
        text = f"-{negative[1] or negative[2]}"
    bare = text.removesuffix("%").rstrip()
    if not _NUMBER[decimal].fullmatch(bare):
        return None
    return float(bare.translate(_PLAIN[decimal])) / (1 if bare == text else 100)


def missing_values(words: Iterable[str]) -> list[float]:
    """Words for a gap that are numbers, such as -999, are matched by value."""
    values = (read_number(word, ".") for word in sorted(words))
    return [value for value in values if value is not None]


def marks_that_fit(cell: str) -> str:
    """The decimal marks under which the cell is a number: ".", ",", both or neither."""
    return "".join(mark for mark in ".," if read_number(cell, mark) is not None)


def is_date(cell: str) -> bool:
    return _DATE.fullmatch(cell) is not None


def spelling_key(word: str) -> str:
    """Equal for Male, male and "male.". Short codes keep their case, as in Aa and AA."""
    word = " ".join(unicodedata.normalize("NFKC", word).split()).removesuffix(".")
    return word.casefold() if len(word) > 2 or word.casefold() == "no" else word


def _whole_number(word: str) -> int | None:
    found = re.fullmatch(r"([+-]?[0-9]{1,18})(?:[.,]0{1,2})?", word)
    return int(found[1]) if found else None


class WordList:
    """Finds a cell's text among known categories or classes."""

    def __init__(self, words: Sequence[str]) -> None:
        self._by_key = {spelling_key(word): place for place, word in enumerate(words)}
        self._by_value: dict[int | None, list[int]] = {}
        for place, word in enumerate(words):
            self._by_value.setdefault(_whole_number(word), []).append(place)

    def find(self, text: str) -> int | None:
        place, value = self._by_key.get(spelling_key(text)), _whole_number(text)
        # A spreadsheet turns the code 02134 into 2134, and pandas turns 3 into 3.0.
        if place is None and value is not None and len(self._by_value.get(value, ())) == 1:
            return self._by_value[value][0]
        return place
