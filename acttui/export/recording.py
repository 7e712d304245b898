"""Turns a run into the scenario that replays it."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from acttui.data.prepared_file import SUFFIX, write_prepared
from acttui.errors import InputError
from acttui.export.model import weights_file
from acttui.guard import Output
from acttui.scenario.file import to_toml
from acttui.scenario.result import Expectation, Result
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import DATA_KEYS, Settings
from acttui.scenario.setup import Change
from acttui.train.judge import fingerprint
from acttui.train.replay import Outcome, build_trainer
from acttui.train.sources import still_gives
from acttui.train.trainer import Trainer
from acttui.writing import is_stream


def write_recording(run: Outcome, output: Output, expect: bool = False) -> list[Path]:
    """Data or starting weights that their files no longer give are written beside it."""
    trainer, stem = run.trainer, output.path.stem
    folder = Path.cwd() if is_stream(output.path) else output.path.absolute().parent
    scenario = recording(run.scenario, trainer, run.changes, run.result if expect else None)
    settings, beside = scenario.settings, []

    def write_beside(what: str, identity: str, write: Callable[[Path], object]) -> str:
        path = folder / f"{stem}-{what}-{identity[:12]}{SUFFIX}"
        if not path.exists():  # the name says what is in it
            with Output(path, force=False).writing() as scratch:
                write(scratch)
        beside.append(path)
        return str(path)

    if trainer.start and not _starts_the_same(settings, trainer):
        contents = weights_file(Trainer(settings, trainer.data, start=trainer.start))
        identity = hashlib.sha256(contents).hexdigest()
        weights = write_beside("start", identity, lambda it: it.write_bytes(contents))
        settings = replace(settings, weights=weights, refit=False)
    if not still_gives(settings, trainer.data):
        source = write_beside("data", trainer.data.identity, partial(write_prepared, trainer.data))
        plain = {name: getattr(Settings(), name) for name in DATA_KEYS}
        settings = replace(replace(settings, **plain), source=source, refit=bool(settings.weights))
    output.write(to_toml(replace(scenario, settings=settings), folder))
    return [output.path, *beside]


def _starts_the_same(settings: Settings, trainer: Trainer) -> bool:
    """Does the weights file, or else the seed, still give the weights that the run began with?"""
    try:
        if settings.weights and not Path(settings.weights).is_file():
            return False
        now = build_trainer(Scenario(settings=settings), trainer.data)
    except InputError:
        return False
    then = Trainer(settings, trainer.data, start=trainer.start)
    return np.array_equal(now.snapshot().state, then.snapshot().state)


def recording(
    scenario: Scenario, trainer: Trainer, changes: Sequence[Change], expect: Result | None = None
) -> Scenario:
    """`expect` gives the figures to hold later replays to."""
    expectations = _expectations_from(expect) if expect else []
    if trainer.stopped:  # the replay must attempt the step that failed
        expectations = [Expectation("status", equals="diverged")]
    return Scenario(
        scenario.name,
        scenario.title,
        replace(scenario.settings, steps=trainer.step + trainer.stopped),
        tuple(_without_overridden(changes)),
        tuple(expectations),
        recorded=fingerprint(trainer),
    )


def _without_overridden(changes: Sequence[Change]) -> list[Change]:
    """Of several presses of one key with no step between them, only the last has any effect."""

    def aim(change: Change) -> object:
        return change.step, change.layer, change.values.keys()

    return [
        change
        for change, following in zip(changes, [*changes[1:], None], strict=False)
        if not following
        or aim(change) != aim(following)
        or "revive" in change.values
        or change.note
    ]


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
