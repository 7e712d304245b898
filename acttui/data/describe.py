"""The data in words, for the screen and for printed reports."""

import re
from collections.abc import Iterator

from acttui.data.dataset import Summary
from acttui.data.preprocessing import Column
from acttui.text import counted, listing, quoted

_MOST_LISTED = 8


def data_lines(data: Summary) -> list[str]:
    aim = (
        f"{counted(len(data.classes), 'class')} ({listing(data.classes, 10)})"
        if data.classes
        else "regression"
    )
    validation = f", {data.validation_rows:,} validation" if data.validation_rows else ""
    lines = [
        f"{data.train_rows:,} training{validation} and {data.test_rows:,} test rows; "
        f"{counted(data.features, 'input')}; {data.target}: {aim}"
    ]
    if data.dropped_rows:
        reasons = ", ".join(f"{count:,} ({why})" for why, count in data.dropped_rows.items())
        lines.append(f"rows dropped: {reasons}")
    if data.table:
        lines.append(f"read from {quoted(data.table)}; --set table=NAME picks another")
    if data.encoding not in (None, "utf-8"):
        lines.append(f"read as {data.encoding}; if its words look wrong, use --set encoding=NAME")
    return [*lines, *data.notes]


def column_use(column: Column) -> str:
    use: str = column.use
    if column.categories:
        use = f"one-hot of {len(column.categories)} ({listing(column.categories, 4)})"
    return f"{use}: {column.note}" if column.note else use


def by_need_of_attention(columns: tuple[Column, ...]) -> list[Column]:
    """What was left out, then what has a note, then words; each in the file's order."""
    return sorted(columns, key=lambda it: (it.use != "left out", not it.note, not it.categories))


def column_lines(columns: tuple[Column, ...]) -> Iterator[str]:
    """Every column that was left out or has a note. Those treated alike share a line."""
    alike: dict[str, list[str]] = {}
    for column in by_need_of_attention(columns):
        if column.note:
            alike.setdefault(column_use(column), []).append(column.name)
    plain = [it for it in columns if it.categories and not it.note]
    for use, names in [
        *alike.items(),
        *((column_use(it), [it.name]) for it in plain[:_MOST_LISTED]),
    ]:
        if all(re.fullmatch(r"column \d+", name) for name in names):
            names = [name.removeprefix("column ") for name in names]
        yield f"column{'s' if len(names) > 1 else ''} {', '.join(names)}: {use}"
    if len(plain) > _MOST_LISTED:
        yield f"and {counted(len(plain) - _MOST_LISTED, 'more column')} of words, each one-hot"
