"""A table as delimited text, with what its file told of it."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from acttui.errors import InputError
from acttui.text import listing, quoted


@dataclass(frozen=True)
class TableText:
    contents: bytes
    """UTF-8, with lines that end in \\n."""
    encoding: str = "utf-8"
    """The file's own."""
    separator: str | None = None
    has_header: bool | None = None
    """Both are None where the format does not say."""
    categorical: tuple[str, ...] = ()
    nested: tuple[str, ...] = ()
    """Columns of lists or the like, which are left empty."""
    chosen: str = ""
    """The sheet or file that was taken, if there were others."""

    def lines(self) -> Iterator[str]:
        return (line.decode().removesuffix("\n") for line in io.BytesIO(self.contents))


def delimited(rows: Iterable[Sequence[object]], separator: str = ",") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="replace")


def as_typed(value: object) -> object:
    """A whole number that was kept as a float is spelled without its point."""
    return (
        int(value)
        if isinstance(value, float) and value.is_integer() and abs(value) < 1e15
        else value
    )


def choose(
    what: str, names: list[str], likely: list[str], wanted: str | None, to_train_on: bool
) -> str:
    """The one that is `wanted`, or else the only one that is `likely`."""
    if to_train_on:
        likely = [it for it in likely if "train" in it.lower().rpartition("/")[2]] or likely
    if wanted:
        likely = [
            it
            for it in names
            if wanted.casefold() in (it.casefold(), it.casefold().rpartition("/")[2])
        ]
    if len(likely) == 1:
        return likely[0]
    offered = listing([quoted(it) for it in likely or names], 12)
    if not names:
        raise InputError("it holds no table")
    problem = (
        f"has no {what} {quoted(wanted)}" if wanted and not likely else f"has no evident {what}"
    )
    raise InputError(f"it {problem}; choose from {offered} with --set table=NAME")
