"""`acttui predict`."""

import csv
import io
from itertools import islice
from pathlib import Path
from typing import Any

from acttui.cli.arguments import names_data, run_or_scenario
from acttui.cli.interrupts import interrupted
from acttui.cli.outcomes import outcome_of
from acttui.cli.progress import progress_bar
from acttui.cli.report import put, warn
from acttui.data.catalogue import SHIPPED
from acttui.data.formats.opening import has_several_tables
from acttui.data.table_options import TableOptions
from acttui.errors import InputError, about
from acttui.scenario.settings import SETTINGS
from acttui.text import spreadsheet_safe
from acttui.train.predict import Model, read_new_rows

_ABOUT_THE_ROWS = ("encoding", "decimal", "header", "missing", "table")


def print_predictions(what: str, rows: str, assignments: list[str]) -> None:
    values = SETTINGS.parse(assignments)
    reading = {name: value for name, value in values.items() if name in _ABOUT_THE_ROWS}
    if not names_data(what):  # a scenario or a run knows how to read its own data
        values = {name: value for name, value in values.items() if name not in reading}
    elif not has_several_tables(Path(rows)):
        reading.pop("table", None)
    with about(rows):
        if rows not in SHIPPED:
            Path(rows).stat()  # before any training

    model = _model(what, values)
    with progress_bar() as progress, about(rows):
        raw, notes = read_new_rows(rows, model.preprocessing, TableOptions(**reading), progress)
        predictions = model.rows(model.logits(raw, progress))
    for note in notes:
        warn(f"{rows}: {note}")
    safe = {name: spreadsheet_safe(name) for name in model.preprocessing.classes}
    batch: list[Any] = [model.heading]
    while batch and not interrupted():
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(batch)
        put(text.getvalue())
        batch = [(safe.get(first, first), *rest) for first, *rest in islice(predictions, 10_000)]


def _model(what: str, values: dict[str, Any]) -> Model:
    if what.endswith(".safetensors"):
        if values:
            raise InputError(
                f"weights are taken as they are, so `{next(iter(values))}` cannot be set"
            )
        return Model.of_file(Path(what))
    outcome = outcome_of(run_or_scenario(what, values))
    if outcome.result.status == "diverged" and not (
        outcome.result.kept == "best" and outcome.result.best_step
    ):
        raise InputError(
            f"{what}: the run diverged at step {outcome.result.step:,}; go back before that first"
        )
    if outcome.result.kept == "best":
        warn(f"predicting with the best weights, from step {outcome.result.best_step:,}")
    return Model(outcome.case.network, outcome.trainer.data.preprocessing)
