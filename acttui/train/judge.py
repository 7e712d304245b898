"""From a reading to findings and a result, the same way for live and headless runs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import acttui
from acttui.observe.diagnosis import Evidence, Finding, as_bits, diagnose, with_causes
from acttui.observe.history import History
from acttui.observe.reading import Reading
from acttui.scenario.result import Checked, Result, figures
from acttui.scenario.scenario import Recorded, Scenario
from acttui.scenario.setup import Change, Setup, last_gesture
from acttui.train.trainer import Trainer
from acttui.train.weights import weights_sha256

_SAFE_RATES = {"sgd": 0.03, "momentum": 0.01, "rmsprop": 0.001, "adam": 0.003}


def evidence(trainer: Trainer, reading: Reading, member: int = 0) -> Evidence:
    layers = trainer.setup.layers
    fastest = max(layers, key=lambda layer: layer.lr)
    return Evidence(
        reading=reading,
        step=trainer.step_of(member),
        stalled=trainer.descent.stalled(member),
        divergence=trainer.diverged.get(member),
        lr=fastest.lr,
        safe_lr=_SAFE_RATES[fastest.optimizer],
        init_bias=min(layer.init_bias for layer in layers),
        he_init=all(layer.init.startswith("he") and layer.init_gain == 1 for layer in layers),
    )


def examine(
    case: Evidence, history: History, initial: Setup, changes: Sequence[Change], record: bool = True
) -> list[Finding]:
    """Diagnose, and `record` the reading in the history. `changes` are those made so far."""
    findings = diagnose(case)
    if record:
        history.add(case.step, case.reading, as_bits(findings))
    if not findings:
        return []
    labels = [(change.step, change.label) for change in changes if change.values]
    undone = last_gesture(initial, changes)
    undo_step = None if undone is None else changes[undone].step
    return with_causes(findings, case.step, history, labels, undo_step)


def make_result(
    name: str,
    trainer: Trainer,
    reading: Reading,
    findings: list[Finding],
    seconds: float,
    member: int = 0,
) -> Result:
    divergence, summary = trainer.diverged.get(member), trainer.data.summary
    return Result(
        scenario=name,
        status="diverged" if divergence else "finished",
        passed=divergence is None,
        step=trainer.step_of(member),
        seed=trainer.seeds[member],
        weights_sha256=weights_sha256(trainer.network(member).params, trainer.setup),
        train_seconds=seconds,
        diverged_at=divergence,
        data=summary,
        findings=findings,
        **figures(reading, summary.task == "regression"),
    )


def conclude(result: Result, scenario: Scenario, earlier: dict[int, Checked]) -> Result:
    """Check the final result. `earlier` holds the expectations checked on the way, by index."""
    checks = [
        earlier.get(index) or result.check(expectation)
        for index, expectation in enumerate(scenario.expectations)
    ]
    foreseen = any(
        check.metric in ("status", "diverged") and check.step is None for check in checks
    )
    passed = all(check.passed for check in checks) and (result.passed or foreseen)
    return replace(result, expectations=checks, passed=passed)


def fingerprint(trainer: Trainer, member: int = 0) -> Recorded:
    weights = weights_sha256(trainer.network(member).params, trainer.setup)
    return Recorded(acttui.__version__, np.__version__, trainer.data.sha256, weights)


def differences(then: Recorded, now: Recorded) -> list[str]:
    notes = [
        f"Recorded with {name} {old}; this is {new}."
        for name, old, new in (
            ("acttui", then.acttui, now.acttui),
            ("NumPy", then.numpy, now.numpy),
        )
        if old != new
    ]
    if then.data_sha256 != now.data_sha256:
        notes.append("The data differs from the recording's.")
    if then.weights_sha256 != now.weights_sha256:
        notes.append(
            "The final weights differ from the recording's, as they may on another machine or "
            "after an edit. That is not a failed expectation."
        )
    return notes
