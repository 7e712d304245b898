"""A result as lines to print."""

from collections.abc import Iterator

from acttui.data.describe import column_use, data_lines
from acttui.scenario.result import Result
from acttui.text import counted, number, percent, table_lines

_MOST_LISTED = 12
_COUNTS = ("units", "dead", "inactive", "saturated")


def result_lines(result: Result, ending: str = "finished") -> Iterator[str]:
    """Only a run that has `finished` a scenario has had its expectations checked."""
    verdict = ""
    if ending == "finished":
        verdict = "PASS " if result.passed else "FAIL "
    status = "diverged" if result.status == "diverged" else ending
    yield (
        f"{verdict}{result.scenario}: {status} at step {result.step:,} "
        f"({result.train_seconds:.2f} s of training)"
    )
    for line in data_lines(result.data):
        yield f"  {line}"
    noted = [it for it in result.data.columns if it.note or it.categories]
    for column in noted[:_MOST_LISTED]:
        yield f"  column {column.name}: {column_use(column)}"
    if len(noted) > _MOST_LISTED:
        yield f"  and {counted(len(noted) - _MOST_LISTED, 'more column')}; --json lists them all"

    for part in ("train", "test") if result.data.test_rows else ("train",):
        loss, accuracy, r2 = (getattr(result, f"{part}_{it}") for it in ("loss", "accuracy", "r2"))
        score = f"accuracy {percent(accuracy, 1)}" if result.data.classes else f"R² {number(r2, 4)}"
        yield f"  {part:<5} loss {number(loss):<8} {score}"
    if result.layers:
        yield from _layer_table(result)
    for finding in result.findings:
        yield f"  ! {finding.message}"
    for checked in result.expectations:
        yield f"  {'ok    ' if checked.passed else 'FAILED'} {checked.message}"
    for note in result.notes:
        yield f"  note: {note}"


def _layer_table(result: Result) -> list[str]:
    heading = ["layer", "activation", *_COUNTS, "mean", "std", "gradient"]
    rows = [
        [
            str(index),
            layer.activation + ("" if layer.alpha is None else f" α={number(layer.alpha)}"),
            *(str(getattr(layer, name)) for name in _COUNTS),
            *(number(value, 2) for value in (layer.mean, layer.std, layer.grad_norm)),
        ]
        for index, layer in enumerate(result.layers, 1)
    ]
    if len(rows) > _MOST_LISTED:
        rows = [*rows[:4], ["…", *[""] * (len(heading) - 1)], *rows[-4:]]
    return table_lines([heading, *rows], left=(0, 1))
