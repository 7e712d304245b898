"""The kinds of export, in one table that the commands and the `w` dialog all read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from acttui.errors import InputError
from acttui.export.figures import write_run_figure
from acttui.export.metrics import is_metrics, write_metrics, write_tensorboard
from acttui.export.model import torch_script
from acttui.export.recording import write_recording
from acttui.guard import Guard, Output, Recognizer
from acttui.scenario.scenario import Scenario
from acttui.train.replay import Outcome
from acttui.train.sources import input_files
from acttui.train.weights import is_acttui_weights, weights_bytes
lazy from acttui.store.folders import data_folder, runs_folder


def _write_weights(run: Outcome, output: Output) -> None:
    output.write(weights_bytes(run.case.network, run.trainer.data.preprocessing))


def _write_script(run: Outcome, output: Output) -> None:
    output.write(torch_script(run.case.network))


@dataclass(frozen=True)
class Format:
    summary: str
    suffixes: tuple[str, ...]
    """The first is the usual one. None at all means a folder."""
    write: Callable[[Outcome, Output], list[Path] | None]
    """Gives the files that it wrote, if they are more than the one asked for."""
    is_earlier: Recognizer | None = None
    extra: tuple[str, str] | None = None
    """The optional extra that it needs, and the module which that installs."""
    needs_weights: bool = False

    @property
    def problem(self) -> str:
        if not self.extra or find_spec(self.extra[1]):
            return ""
        extra, module = self.extra
        return (
            f"this export needs {module}; in the acttui folder run "
            f'pip install ".[{extra}]", or anywhere pip install {module}'
        )


FORMATS = {
    "scenario": Format("scenario that replays this branch", (".toml",), write_recording),
    "test": Format(
        "the same, with expectations from the current figures",
        (".toml",),
        partial(write_recording, expect=True),
    ),
    "weights": Format(
        "weights, with preprocessing and class names",
        (".safetensors",),
        _write_weights,
        is_acttui_weights,
    ),
    "script": Format(
        "PyTorch script, with its weights beside it", (".py",), _write_script, needs_weights=True
    ),
    "metrics": Format("metrics as CSV", (".csv",), write_metrics, is_metrics),
    "figure": Format(
        "figure for slides: PNG, SVG or PDF",
        (".png", ".svg", ".pdf"),
        write_run_figure,
        extra=("figures", "matplotlib"),
    ),
    "tensorboard": Format(
        "folder of TensorBoard events", (), write_tensorboard, extra=("tensorboard", "tensorboardX")
    ),
}

Export = tuple[str, Output]
"""A kind, and where the guard has allowed it."""


def protected_paths(scenarios: Iterable[Scenario]) -> list[Path]:
    """What no output may replace: the scenarios' inputs, and the saved runs."""
    paths = [runs_folder(), data_folder()]
    for scenario in scenarios:
        paths += input_files(scenario.settings)
        paths += [Path(file) for file in (scenario.file, scenario.next) if file]
    return paths


def plan_exports(
    guard: Guard, paths: Mapping[str, Path | None], over_earlier: bool = False
) -> list[Export]:
    """Refuses, before any work, what could not be written. `paths` are by kind."""
    exports = []
    for kind, path in paths.items():
        if path is None:
            continue
        form = FORMATS[kind]
        if form.problem:
            raise InputError(form.problem)
        if kind in ("figure", "script") and path.suffix.lower() not in form.suffixes:
            raise InputError(f"{path}: the name must end in {' or '.join(form.suffixes)}")
        if not form.suffixes:
            exports.append((kind, guard.allow_folder(path)))
            continue
        exports.append((kind, guard.allow(path, form.is_earlier if over_earlier else None)))
        weights = path.with_suffix(".safetensors")
        if form.needs_weights and weights != paths.get("weights"):
            exports.append(("weights", guard.allow(weights)))
    return exports


def write_exports(run: Outcome, exports: list[Export]) -> tuple[list[Path], list[str]]:
    """The files written, and what went wrong. One that fails does not cost the others."""
    written, problems = [], []
    for kind, output in exports:
        try:
            written += FORMATS[kind].write(run, output) or [output.path]
        except InputError as error:
            problems.append(str(error))
    return written, problems
