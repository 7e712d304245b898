"""The kinds of export, in one table that the command and the `w` dialog both read."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from acttui.errors import InputError
from acttui.export.figures import write_run_figure
from acttui.export.metrics import write_metrics, write_tensorboard
from acttui.export.model import model_card, torch_script
from acttui.export.recording import recording
from acttui.files import check_writable, write_whole
from acttui.scenario.file import to_toml
from acttui.scenario.scenario import Scenario
from acttui.train.replay import Outcome
from acttui.train.trainer import Trainer
from acttui.train.weights import weights_bytes


def write_weights(trainer: Trainer, path: Path) -> None:
    metadata = {"format": "pt", "acttui": json.dumps(model_card(trainer))}
    write_whole(path, weights_bytes(trainer.network().params, trainer.setup, metadata))


def write_scenario(scenario: Scenario, path: Path) -> None:
    write_whole(path, to_toml(scenario, path.absolute().parent))


def _write_recording(run: Outcome, path: Path, expect: bool = False) -> None:
    write_scenario(
        recording(run.scenario, run.trainer, run.changes, run.result if expect else None), path
    )


def weights_beside(script: Path) -> Path:
    return script.with_suffix(".safetensors")


def _write_script(run: Outcome, path: Path) -> None:
    write_weights(run.trainer, weights_beside(path))
    write_whole(path, torch_script(run.trainer))


@dataclass(frozen=True)
class Format:
    summary: str
    suffixes: tuple[str, ...]
    """The first is the usual one. None at all means a folder."""
    write: Callable[[Outcome, Path], None]
    extra: tuple[str, str] | None = None
    """The optional extra that it needs, and the module which that installs."""


_SCENARIO = Format("scenario that replays this branch", (".toml",), _write_recording)
FORMATS = {
    "scenario": _SCENARIO,
    "test": replace(
        _SCENARIO,
        summary="the same, with expectations from the current figures",
        write=lambda run, path: _write_recording(run, path, expect=True),
    ),
    "weights": Format(
        "weights, with preprocessing and class names",
        (".safetensors",),
        lambda run, path: write_weights(run.trainer, path),
    ),
    "script": Format("PyTorch script, with its weights beside it", (".py",), _write_script),
    "metrics": Format("metrics as CSV", (".csv",), write_metrics),
    "figure": Format(
        "figure for slides: PNG, SVG or PDF",
        (".png", ".svg", ".pdf"),
        write_run_figure,
        ("figures", "matplotlib"),
    ),
    "tensorboard": Format(
        "folder of TensorBoard events", (), write_tensorboard, ("tensorboard", "tensorboardX")
    ),
}


def files_of(kind: str, path: Path) -> list[Path]:
    return [path, weights_beside(path)] if kind == "script" else [path]


def check_export(kind: str, path: Path, overwrite: bool) -> None:
    """Refuse, before any work, an export that could not be written or would replace a file."""
    form = FORMATS[kind]
    if form.extra and not find_spec(form.extra[1]):
        raise InputError(
            f"this export needs {form.extra[1]}; in the acttui folder run "
            f'pip install ".[{form.extra[0]}]", or anywhere pip install {form.extra[1]}'
        )
    if kind in ("figure", "script") and path.suffix.lower() not in form.suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(form.suffixes)}")
    if not form.suffixes:
        if path.is_file() or any(path.glob("*")):
            raise InputError(f"{path} is in use; give each run a new or empty folder")
        check_writable(path / "events")
        return
    for file in files_of(kind, path):
        check_writable(file)
        if file.is_file() and not overwrite:
            raise InputError(f"{file} exists; choose another name, or replace it with --force")
