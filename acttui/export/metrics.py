"""A run's curves as a CSV table or as TensorBoard events."""

import csv
import math
import tempfile
from collections import defaultdict
from pathlib import Path

lazy from tensorboardX import SummaryWriter

from acttui.arrays import Array
from acttui.guard import Output
from acttui.observe.history import LAYER_FIGURES
from acttui.text import spreadsheet_safe
from acttui.train.replay import Outcome


def series(run: Outcome) -> dict[str, Array]:
    samples = run.history.samples
    score = "r2" if run.result.data.task == "regression" else "accuracy"
    columns = {f"{part}_loss": samples[f"{part}_loss"] for part in ("train", "test")}
    columns |= {f"{part}_{score}": samples[f"{part}_score"] for part in ("train", "test")}
    if run.result.data.validation_rows:
        columns["validation_loss"] = samples["validation_loss"]
        columns[f"validation_{score}"] = samples["validation_score"]
    units = sum(layer.units for layer in run.result.layers) or 1
    columns |= {
        f"{state}_fraction": samples[state].sum(1) / units for state in ("dead", "inactive")
    }
    for index in range(len(run.result.layers)):
        columns |= {f"layer{index + 1}_{name}": samples[name][:, index] for name in LAYER_FIGURES}
    return columns


def change_labels(run: Outcome) -> dict[int, str]:
    labels = defaultdict(list)
    for event in run.trainer.events_made:
        if event.changes:
            labels[event.step].append(event.mark.label)
    return {step: "; ".join(texts) for step, texts in labels.items()}


def is_metrics(start: bytes) -> bool:
    heading = start.partition(b"\r\n")[0]
    return heading.startswith(b"step,train_loss,test_loss,") and heading.endswith(b",exact,change")


def _cell(value: float) -> object:
    if not math.isfinite(value):
        return ""
    return int(value) if value.is_integer() else value


def write_metrics(run: Outcome, output: Output) -> None:
    columns, samples = series(run), run.history.samples
    pending = sorted(change_labels(run).items())
    with output.writing() as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["step", *columns, "exact", "change"])
        for row, step in enumerate(samples["step"].tolist()):
            values = [float(column[row]) for column in columns.values()]
            cells = [_cell(value) for value in values]
            made = [it for it in pending if it[0] <= step]
            del pending[: len(made)]
            label = "; ".join(text if at == step else f"{text} (step {at})" for at, text in made)
            table.writerow([step, *cells, int(samples["exact"][row]), spreadsheet_safe(label)])


def write_tensorboard(run: Outcome, folder: Output) -> None:
    steps = run.history.samples["step"].tolist()
    with tempfile.TemporaryDirectory() as scratch:
        with SummaryWriter(scratch) as events:
            for name, values in series(run).items():
                for step, value in zip(steps, values.tolist(), strict=True):
                    if abs(value) < 3e38:  # events hold float32
                        events.add_scalar(name.replace("_", "/", 1), value, step)
            for step, label in change_labels(run).items():
                events.add_text("changes", label, step)
        for file in Path(scratch).iterdir():
            Output(folder.path / file.name, force=False).write(file.read_bytes())
