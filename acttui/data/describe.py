"""The data in words, for the screen and for printed reports."""

from acttui.data.dataset import Summary
from acttui.data.preprocessing import Column
from acttui.text import counted, listing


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
    if data.encoding not in (None, "utf-8"):
        lines.append(f"read as {data.encoding}; if its words look wrong, use --set encoding=NAME")
    return [*lines, *data.notes]


def column_use(column: Column) -> str:
    use: str = column.use
    if column.categories:
        use = f"one-hot of {len(column.categories)} ({listing(column.categories, 4)})"
    return f"{use}: {column.note}" if column.note else use
