"""The names of a table's columns, and finding a column by its name."""

import re
from collections import Counter
from collections.abc import Iterable

from acttui.errors import InputError, unknown
from acttui.text import listing, quoted


def distinct_names(header: list[str]) -> list[str]:
    repeated = {name for name, count in Counter(header).items() if count > 1}

    def distinct(place: int, name: str) -> str:
        if not name:
            return f"column {place}"
        return f"{name} (column {place})" if name in repeated else name

    return [distinct(place, name) for place, name in enumerate(header, 1)]


def header_cell(name: str, index: int) -> str:
    """What stood in the header, for one of the `distinct_names`."""
    place = f"column {index + 1}"
    return "" if name == place else name.removesuffix(f" ({place})")


def loose(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip(" '").casefold()


def find_columns(asked: Iterable[str], header: list[str]) -> list[int]:
    """By name, in any letter case, or by position counting from 1."""
    names, found = distinct_names(header), []
    for name in asked:
        matches = [at for at, known in enumerate(names) if known == name] or [
            at for at, known in enumerate(names) if loose(name) in (loose(known), loose(header[at]))
        ]
        if len(matches) > 1:
            choices = listing([quoted(names[at]) for at in matches])
            raise InputError(f"{quoted(name)} could be {choices}; give one of these exactly")
        if not matches and name in map(str, range(1, len(names) + 1)):
            matches = [int(name) - 1]
        if not matches and not any(header):
            raise InputError(
                f"the file has no header, so no column {quoted(name)}; "
                f"give its position, 1 to {len(names)}"
            )
        if not matches:
            raise unknown("column", name, names)
        found += matches
    return found
