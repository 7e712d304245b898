"""From a reading to findings and a result, the same way for live and headless runs."""

from dataclasses import replace

import numpy as np

import acttui
from acttui.net.optimizers import OPTIMIZERS
from acttui.observe.diagnosis import Evidence
from acttui.observe.history import History
from acttui.observe.monitor import examine, with_its_cause
from acttui.protocol.findings import Finding
from acttui.protocol.reading import Reading
from acttui.scenario.in_force import last_gesture
from acttui.scenario.result import Checked, FindingResult, Result, figures
from acttui.scenario.scenario import Recorded, Scenario
from acttui.train.measure import measure
from acttui.train.trainer import Trainer
from acttui.train.weights import weights_sha256


def evidence(trainer: Trainer, reading: Reading, member: int = 0) -> Evidence:
    layers = trainer.in_force.layers
    fastest = max(layers, key=lambda layer: layer.lr)
    safe_rate = OPTIMIZERS[fastest.optimizer].safe_rate
    return Evidence(
        reading=reading,
        step=trainer.step_of(member),
        stalled=trainer.state.descent.stalled(member),
        divergence=trainer.diverged.get(member),
        safer_rate=safe_rate if fastest.lr >= 30 * safe_rate else None,
        init_bias=min(layer.init_bias for layer in layers),
        he_init=all(layer.init.startswith("he") and layer.init_gain == 1 for layer in layers),
    )


def findings_of(
    trainer: Trainer, case: Evidence, history: History, record: bool = True
) -> list[Finding]:
    findings = examine(case, history, record)
    if not findings:
        return []
    events = trainer.events_made
    undone = last_gesture(trainer.initial, events)
    undo_step = None if undone is None else events[undone].step
    marks = [event.mark for event in events]
    return [with_its_cause(it, case.step, history, marks, undo_step) for it in findings]


def make_result(
    name: str,
    trainer: Trainer,
    reading: Reading,
    findings: list[Finding],
    member: int = 0,
) -> Result:
    divergence, summary = trainer.diverged.get(member), trainer.data.summary
    return Result(
        scenario=name,
        status="diverged" if divergence else "finished",
        passed=divergence is None,
        step=trainer.step_of(member),
        seed=trainer.seeds[member],
        weights_sha256=weights_sha256(trainer.network(member)),
        train_seconds=0.0,
        diverged_at=divergence,
        data=summary,
        findings=[FindingResult.of(finding) for finding in findings],
        **figures(reading, summary.task == "regression"),
    )


def result_now(name: str, trainer: Trainer, history: History, member: int = 0) -> Result:
    """Measured on every row, and recorded in the history."""
    reading = measure(trainer.network(member), trainer.data)
    findings = findings_of(trainer, evidence(trainer, reading, member), history)
    return make_result(name, trainer, reading, findings, member)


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
    weights = weights_sha256(trainer.network(member))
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
