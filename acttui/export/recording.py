"""Turns a run into the scenario that replays it."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from acttui.data.prepared_file import SUFFIX, write_prepared
from acttui.errors import InputError
from acttui.guard import Output
from acttui.scenario.file import to_toml
from acttui.scenario.result import Expectation, Result
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import DATA_KEYS, Settings
from acttui.train.judge import fingerprint
from acttui.train.replay import Outcome
from acttui.train.sources import still_gives, until
from acttui.train.trainer import Trainer
from acttui.train.weights import weights_bytes
from acttui.writing import is_stream


def write_recording(run: Outcome, output: Output, expect: bool = False) -> list[Path]:
    """Data or starting weights that their files no longer give are written beside it."""
    trainer, stem = run.trainer, output.path.stem
    folder = Path.cwd() if is_stream(output.path) else output.path.absolute().parent
    scenario = _recording(run, expect)
    settings, beside = scenario.settings, []

    def write_beside(what: str, identity: str, write: Callable[[Path], object]) -> str:
        path = folder / f"{stem}-{what}-{identity[:12]}{SUFFIX}"
        if not path.exists():  # the name says what is in it
            with Output(path, force=False).writing() as scratch:
                write(scratch)
        beside.append(path)
        return str(path)

    first = Trainer(scenario, trainer.data, start=trainer.start) if trainer.start else None
    if first and not _starts_as(first, settings):
        contents = weights_bytes(first.network(), trainer.data.preprocessing)
        identity = hashlib.sha256(contents).hexdigest()
        weights = write_beside("start", identity, lambda it: it.write_bytes(contents))
        settings = replace(settings, weights=weights, refit=False)
    if not still_gives(settings, trainer.data):
        source = write_beside("data", trainer.data.identity, partial(write_prepared, trainer.data))
        plain = {name: getattr(Settings(), name) for name in DATA_KEYS}
        settings = replace(replace(settings, **plain), source=source, refit=bool(settings.weights))
    output.write(to_toml(replace(scenario, settings=settings), folder))
    return [output.path, *beside]


def _starts_as(first: Trainer, settings: Settings) -> bool:
    """Does the weights file, or else the seed, still give the weights that the run began with?"""
    try:
        if settings.weights and not Path(settings.weights).is_file():
            return False
        now = Trainer(Scenario(settings=settings), first.data)
    except InputError:
        return False
    return np.array_equal(now.state.buffer, first.state.buffer)


def _recording(run: Outcome, expect: bool) -> Scenario:
    """With `expect`, later replays are held to its figures."""
    trainer, made = run.trainer, run.trainer.events_made
    expectations = _expectations_from(run.result) if expect else []
    if trainer.stopped:  # the replay must attempt the step that failed
        expectations = [Expectation("status", equals="diverged")]
    steps = trainer.step + trainer.stopped
    events = [event for event, following in pairwise(made) if not following.supersedes(event)]
    return Scenario(
        run.scenario.name,
        run.scenario.title,
        until(steps, run.scenario.settings, made, trainer.data, best=run.result.kept == "best"),
        (*events, *made[-1:]),
        tuple(expectations),
        recorded=fingerprint(trainer, run.result),
    )


def _expectations_from(result: Result) -> list[Expectation]:
    """Bounds wide enough for another machine's rounding, which training amplifies."""
    expectations = []
    if result.train_loss is not None:
        low, high = result.train_loss / 2 - 0.01, result.train_loss * 2 + 0.01
        bounds = [float(f"{bound:.3g}") if bound > 0 else None for bound in (low, high)]
        expectations.append(Expectation("train_loss", min=bounds[0], max=bounds[1]))
    margins = {"train_accuracy": 0.05, "test_accuracy": 0.05, "train_r2": 0.05, "test_r2": 0.05}
    for metric, margin in (margins | {"dead_fraction": 0.1, "inactive_fraction": 0.1}).items():
        if isinstance(value := result.value(metric), float):
            low, high = round(value - margin, 2), round(value + margin, 2)
            expectations.append(
                Expectation(
                    metric,
                    min=low if low > 0 or value < 0 else None,
                    max=min(high, 1.0) if high < 1 or low <= 0 else None,
                )
            )
    return expectations + [Expectation(finding.kind, equals=True) for finding in result.findings]
