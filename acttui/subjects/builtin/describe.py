"""A run of the built-in network, in the protocol's terms."""

import os
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from pathlib import Path, PurePath
from typing import Any

from acttui.data.dataset import Summary
from acttui.data.describe import by_need_of_attention, column_use, data_lines
from acttui.export.formats import FORMATS
from acttui.protocol.run_info import ColumnInfo, DataInfo, ExportKind, RunInfo
from acttui.scenario.file import load_scenario
from acttui.scenario.lessons import course
from acttui.scenario.settings import CHANGEABLE, CONTROLS, SETTINGS
from acttui.text import counted, printable
from acttui.timeline.branching_run import BranchingRun
from acttui.train.sources import is_given

_MOST_NAMES = 2000
_WHAT_IFS = (
    "activation=relu,leaky_relu,elu",
    "activation=relu,tanh,sigmoid,gelu",
    "lr={tenth},{now},{tenfold}",
    "optimizer=sgd,momentum,rmsprop,adam",
    "init=he,xavier,normal",
    "revive=redo,redraw",
    "weight_decay=0,0.001,0.01",
    "alpha=0.01,0.1,0.5",
    "norm=none,batch,layer",
    "dropout=0,0.2,0.5",
    "activation=relu,max(z, 0)**2,z + sin(z)**2",
)


def run_info(run: BranchingRun, greeting: Iterable[str], protected: list[Path]) -> RunInfo:
    scenario, sizes = run.scenario, run.cursor.sizes
    depth = f"{counted(len(sizes) - 1, 'layer')} ({len(sizes) - 2} hidden)"
    exports = (
        ExportKind(
            name, it.summary, it.suffixes, ".safetensors" if it.needs_weights else "", it.problem
        )
        for name, it in FORMATS.items()
    )
    return RunInfo(
        name=scenario.name,
        heading=(PurePath(scenario.settings.source).name, _shape(sizes), depth, scenario.title),
        controls=tuple(CONTROLS.values()),
        sizes=sizes,
        planned_steps=scenario.settings.steps,
        greeting=printable(" ".join(filter(None, greeting))),
        is_saved=True,
        data=_data_info(run),
        what_ifs=tuple(it for it in _WHAT_IFS if it.partition("=")[0] not in scenario.lock),
        exports=tuple(exports),
        protected=tuple(map(os.fsencode, protected)),
        lessons=_lessons(),
    )


def _shape(sizes: tuple[int, ...]) -> str:
    """2-8-8-1, or 2-8×12-1."""
    parts = [str(sizes[0])]
    for width, same in groupby(sizes[1:-1]):
        count = len(list(same))
        parts += [f"{width}×{count}"] if count > 3 else [str(width)] * count
    return "-".join([*parts, str(sizes[-1])])


def _data_info(run: BranchingRun) -> DataInfo:
    data, summary, source = run.data, run.data.summary, run.scenario.settings.source
    return DataInfo(
        lines=("from Python" if is_given(Path(source)) else source, *data_lines(summary)),
        columns=tuple(
            ColumnInfo(it.name, it.use, column_use(it))
            for it in by_need_of_attention(summary.columns)
        ),
        classes=tuple(summary.classes),
        image=data.preprocessing.image,
        input_names=tuple(data.preprocessing.input_names[:_MOST_NAMES]),
        raw_inputs=data.preprocessing.raw_width,
        drawable_inputs=0 if data.points is None else data.points.shape[1],
    )


@cache
def _lessons() -> tuple[tuple[str, str], ...]:
    return tuple((name, load_scenario(name).title) for name in course().values())


def control_values(
    run: BranchingRun, alphas: tuple[float | None, ...]
) -> dict[str, tuple[Any, ...]]:
    """`alphas` are as measured, since PReLU moves its own."""
    in_force, settings = run.cursor.in_force, run.scenario.settings
    values = {
        name: in_force.values(name) if name in CHANGEABLE else (getattr(settings, name),)
        for name in SETTINGS
    }
    return values | {"alpha": alphas}


def what_was_read(summary: Summary) -> list[str]:
    notes = [f"{note[0].upper()}{note[1:]}." for note in summary.notes]
    if not summary.columns:
        return notes
    left_out = sum(column.use == "left out" for column in summary.columns)
    used, dropped = len(summary.columns) - left_out - 1, sum(summary.dropped_rows.values())
    read_as = "" if summary.encoding == "utf-8" else f", read as {summary.encoding}"
    overview = (
        f"Predicting {summary.target} from {counted(used, 'column')}{read_as}; "
        f"{left_out} left out, {counted(dropped, 'row')} dropped. "
        "View `7` says what became of each."
    )
    return [overview, *notes]
