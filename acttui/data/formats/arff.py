"""Weka's ARFF files."""

import re
from collections.abc import Iterator

import arff

from acttui.data.dataset import MAX_CELLS
from acttui.data.formats.text import TableText, as_typed, delimited
from acttui.errors import InputError

_DATE = re.compile(r"(?im)^(\s*@attribute\s+(?:'[^']*'|\S+)\s+)date\b.*")


def from_arff(text: str) -> TableText:
    lines = [line.strip() for line in text.split("\n")]
    start = next((at for at, line in enumerate(lines, 1) if line.lower().startswith("@data")), 0)
    try:
        # The library knows no dates.
        document = arff.loads(_DATE.sub(r"\1string", text), return_type=arff.DENSE_GEN)
        names = [name for name, _ in document["attributes"]]
        if len(names) * (len(lines) - start) > MAX_CELLS:
            raise InputError(f"it holds more than the limit of {MAX_CELLS:,} cells")
        rows: Iterator[list[object]] = document["data"]
        # Each row stays on its own line, for messages.
        body = (next(rows, []) if line[:1] not in ("", "%") else [] for line in lines[start:])
        table = (
            b"\n" * (start - 1)
            + delimited([names])
            + delimited([*map(as_typed, it)] for it in body)
        )
    except arff.ArffException as error:
        raise InputError(f"not readable ARFF: {error}") from None
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"not readable ARFF ({error})") from None
    nominal = tuple(name for name, kind in document["attributes"] if isinstance(kind, list))
    return TableText(table, separator=",", has_header=True, categorical=nominal)
