"""From a reading to findings and a result, the same way for live and headless runs."""

import math
from dataclasses import replace
from functools import reduce

import numpy as np
from msgspec import structs

import acttui
from acttui.observe.history import History
from acttui.observe.monitor import finding_bits, with_its_cause
from acttui.protocol.findings import Finding
from acttui.protocol.reading import Reading
from acttui.scenario.in_force import InForce, last_gesture
from acttui.scenario.result import Checked, FindingResult, Result, figures
from acttui.scenario.scenario import Recorded, Scenario
from acttui.train.case import Case
from acttui.train.causes import explain
from acttui.train.measure import Measurement, measure
from acttui.train.trainer import Trainer, before_events
from acttui.train.weights import weights_sha256


def case_of(trainer: Trainer, reading: Reading, member: int = 0, is_final: bool = False) -> Case:
    step, descent = trainer.step_of(member), trainer.state.descent
    loss_now = reading.validation.loss if reading.exact else math.nan
    given = {"weights"} if trainer.start else set()
    return Case(
        reading=reading,
        network=trainer.network(member),
        in_force=trainer.in_force,
        data=trainer.data,
        step=step,
        age=descent.steps - (trainer.step - step),
        gain=descent.gain(member),
        divergence=trainer.diverged.get(member),
        best=trainer.checks.best(member, step, loss_now),
        overridden=frozenset(given.union(*(event.values for event in trainer.events_made))),
        is_final=is_final,
        stops_in_time=trainer.is_length_chosen and step == trainer.initial.shared.steps,
    )


def findings_of(
    trainer: Trainer, case: Case, history: History, record: bool = True
) -> list[Finding]:
    """Diagnose, and `record` the reading."""
    findings = explain(case)
    if record:
        history.add(case.step, case.reading, finding_bits(findings))
    if not findings:
        return []
    events = trainer.events_made
    undone = last_gesture(trainer.initial, events)
    undo_step = None if undone is None else events[undone].step
    marks = [event.mark for event in events]
    first, *others = (with_its_cause(it, case.step, history, marks, undo_step) for it in findings)
    return [first, *(it.under(first) if it.symptom_of == first.kind else it for it in others)]


def at_its_best(
    trainer: Trainer,
    case: Case,
    findings: list[Finding],
    member: int = 0,
    most_rows: int | None = None,
) -> tuple[Case, list[Finding]]:
    """The weights with the lowest validation loss, in place of the last."""
    if case.best is None:
        return case, findings
    step, goes_back = case.best.step, not case.best.is_now
    kept = replace(case, is_kept=True)
    if goes_back:
        network = trainer.network_at_check(step, member)
        made = trainer.events[: before_events(trainer.events, step).made]
        reading = Measurement(network, case.data, most_rows).finish().reading()
        in_force = reduce(InForce.after, made, trainer.initial)
        kept = replace(kept, reading=reading, network=network, in_force=in_force)
    if case.divergence:
        return kept, findings
    own = explain(kept)
    causes = {it.kind for it in findings if not it.symptom_of} - {"overfitting", "not_learning"}
    if goes_back and kept.is_lagging and causes - {it.kind for it in own}:
        # These may be the starting weights, which bear no trace of what went wrong.
        when = f"By step {case.step:,}: "
        return kept, [structs.replace(it, message=when + it.message) for it in findings]
    return kept, own


def make_result(name: str, case: Case, findings: list[Finding], seed: int) -> Result:
    summary = case.data.summary
    return Result(
        scenario=name,
        status="diverged" if case.divergence else "finished",
        passed=case.divergence is None,
        step=case.step,
        best_step=case.best and case.best.step,
        kept="best" if case.is_kept else "last",
        seed=seed,
        weights_sha256=weights_sha256(case.network),
        train_seconds=0.0,
        diverged_at=case.divergence,
        data=summary,
        findings=[FindingResult.of(finding, case.overridden) for finding in findings],
        **figures(case.reading, summary.classes),
    )


def judged(
    trainer: Trainer, history: History, member: int = 0, is_final: bool = False, best: bool = False
) -> tuple[Case, list[Finding]]:
    """Measured on every row, and recorded in the history."""
    case = case_of(trainer, measure(trainer.network(member), trainer.data), member, is_final)
    findings = findings_of(trainer, case, history)
    return at_its_best(trainer, case, findings, member) if best else (case, findings)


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


def fingerprint(trainer: Trainer, result: Result) -> Recorded:
    return Recorded(acttui.__version__, np.__version__, trainer.data.sha256, result.weights_sha256)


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
