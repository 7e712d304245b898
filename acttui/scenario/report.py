"""A result as lines to print."""

from collections.abc import Iterator

from acttui.data.describe import column_lines, data_lines
from acttui.protocol.reading import PARTS
from acttui.scenario.result import Result
from acttui.text import listing, number, percent, table_lines

_MOST_LISTED = 12
_COUNTS = ("units", "dead", "inactive", "saturated")


def result_lines(result: Result, ending: str = "finished") -> Iterator[str]:
    """Only a run that has `finished` a scenario has had its expectations checked."""
    verdict = ""
    if ending == "finished":
        verdict = "PASS " if result.passed else "FAIL "
    status = "diverged" if result.status == "diverged" else ending
    # One that is stopped may have been resumed or rewound, so its time is not that of its steps.
    took = "" if ending == "stopped" else f" ({result.train_seconds:.2f} s of training)"
    yield f"{verdict}{result.scenario}: {status} at step {result.step:,}{took}"
    for line in (*data_lines(result.data), *column_lines(result.data.columns)):
        yield f"  {line}"

    yield from _fit_lines(result)
    if result.layers:
        yield from _layer_table(result)
    yield from finding_lines(result)
    for checked in result.expectations:
        yield f"  {'ok    ' if checked.passed else 'FAILED'} {checked.message}"
    for note in result.notes:
        yield f"  note: {note}"


def score_text(result: Result, part: str) -> str:
    accuracy, r2 = (getattr(result, f"{part}_{it}") for it in ("accuracy", "r2"))
    return f"accuracy {percent(accuracy, 1)}" if result.data.classes else f"R² {number(r2, 4)}"


def _fit_lines(result: Result) -> Iterator[str]:
    parts = [part for part in PARTS if getattr(result.data, f"{part}_rows")]
    if result.kept == "best":
        yield f"  kept the best weights, from step {result.best_step:,}, by the validation loss"
    elif result.best_step not in (None, result.step):
        yield f"  this step's weights; the best check was at step {result.best_step:,}"
    shown, width = "test" if "test" in parts else "train", max(map(len, parts))
    for part in parts:
        loss = number(getattr(result, f"{part}_loss"))
        line = f"  {part:<{width}} loss {loss:<8} {score_text(result, part)}"
        if part == shown and result.data.classes:
            line += f" (guessing {percent(result.baseline_accuracy, 1)})"
        yield line
    scores = sorted((it, name) for name, it in result.class_accuracy.items() if it is not None)
    if scores:
        each = listing([f"{name}: {percent(score)}" for score, name in scores])
        mean = percent(result.balanced_accuracy, 1)
        yield f"  {shown} accuracy by class: mean {mean}; worst first, {each}"


def finding_lines(result: Result, remedies: bool = True) -> Iterator[str]:
    """Each cause, with its symptoms and its remedy under it."""
    for cause in (it for it in result.findings if not it.symptom_of):
        yield f"  ! {cause.message}"
        yield from (f"    · {it.message}" for it in result.findings if it.symptom_of == cause.kind)
        if remedies and cause.headless_remedy:
            yield f"    → {cause.headless_remedy}"


def _layer_table(result: Result) -> list[str]:
    heading = ["layer", "activation", *_COUNTS, "mean", "std", "gradient"]
    rows = [
        [
            str(index),
            (layer.activation if len(layer.activation) <= 16 else f"{layer.activation[:15]}…")
            + ("" if layer.alpha is None else f" α={number(layer.alpha)}"),
            *(str(getattr(layer, name)) for name in _COUNTS),
            *(number(value, 2) for value in (layer.mean, layer.std, layer.grad_norm)),
        ]
        for index, layer in enumerate(result.layers, 1)
    ]
    if len(rows) > _MOST_LISTED:
        rows = [*rows[:4], ["…", *[""] * (len(heading) - 1)], *rows[-4:]]
    return table_lines([heading, *rows], left=(0, 1))
