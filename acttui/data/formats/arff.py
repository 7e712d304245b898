"""Weka's ARFF files."""

import csv
import re
from collections.abc import Iterator

import arff

from acttui.data.formats.limits import check_cell_count
from acttui.data.formats.text import TableText, as_typed, delimited
from acttui.errors import InputError

_COMMENT_AFTER_A_ROW = re.compile(r"""(?m)[ \t]%[^'"%\n]*$""")
_TAKEN_AS_TEXT = re.compile(r"(?im)^([ \t]*@attribute\s+(?:'[^']*'|\S+)\s+)(date|integer)\b.*")
"""The library knows no dates, and would cut off a fraction in a column of integers."""


def from_arff(text: str) -> TableText:
    text = _COMMENT_AFTER_A_ROW.sub("", text)
    lines = [line.strip() for line in text.split("\n")]
    start = next((at for at, line in enumerate(lines, 1) if line.lower().startswith("@data")), 0)

    def each_on_its_own_line(rows: Iterator[list[object]]) -> Iterator[list[object]]:
        for number, line in enumerate(lines[start:], start + 1):
            try:
                yield [*map(as_typed, next(rows))] if line[:1] not in ("", "%") else []
            except arff.ArffException as error:
                error.line = number
                raise

    try:
        document = arff.loads(_TAKEN_AS_TEXT.sub(r"\1string", text), return_type=arff.DENSE_GEN)
        names = [name for name, _ in document["attributes"]]
        check_cell_count(len(names) * (len(lines) - start))
        body = delimited(each_on_its_own_line(document["data"]))
    except arff.ArffException as error:  # its own str() fails on a cell with % in it
        cause = error.message.replace("line %d", f"line {error.line}")
        raise InputError(f"not readable ARFF: {cause}") from None
    except (ValueError, IndexError, TypeError, csv.Error) as error:
        raise InputError(f"not readable ARFF: {error}") from None
    nominal = tuple(name for name, kind in document["attributes"] if isinstance(kind, list))
    contents = b"\n" * (start - 1) + delimited([names]) + body
    return TableText(contents, separator=",", has_header=True, categorical=nominal)
