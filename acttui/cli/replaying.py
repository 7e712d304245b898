"""`acttui replay`."""

import time
from pathlib import Path

from acttui.cli.interrupts import finishing_up, interrupted
from acttui.cli.junit import Case, is_junit_report, junit_report
from acttui.cli.outcomes import play, write_files
from acttui.cli.report import put, say, say_all
from acttui.errors import InputError
from acttui.export.formats import Export, plan_exports, protected_paths
from acttui.guard import Guard
from acttui.scenario.file import load_scenario
from acttui.scenario.report import result_lines
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import SETTINGS
from acttui.train.replay import scenario_data
from acttui.train.trainer import Trainer
lazy from acttui.cli.comparing import train_variants
lazy from acttui.compare.variants import plan


def replay_all(
    names: list[str],
    assignments: list[str],
    seeds: int | None,
    jobs: int | None,
    as_json: bool,
    junit: Path | None,
    files: dict[str, Path | None],
    force: bool,
) -> int:
    values = SETTINGS.parse(assignments)
    scenarios = [load_scenario(name, **values) for name in names]
    if any(files.values()) and (len(scenarios) > 1 or seeds):
        raise InputError(
            "--metrics and --save-weights hold one run; give one scenario, without --seeds"
        )
    report, exports = None, []
    if junit or any(files.values()):
        guard = Guard(protected_paths(scenarios), force)
        report = junit and guard.allow(junit, is_junit_report)
        exports = plan_exports(guard, files, over_earlier=True)
    for scenario in scenarios[1:]:  # all bad input is found before any training
        Trainer(scenario, scenario_data(scenario))

    cases: list[Case] = []
    try:
        for scenario in scenarios:
            if interrupted():
                raise KeyboardInterrupt
            if seeds:
                cases.append(_on_seeds(scenario, seeds, jobs, as_json))
            else:
                cases.append(_once(scenario, exports, as_json))
    finally:
        if report and (cases or interrupted()):
            with finishing_up():
                report.write(junit_report(scenarios, cases))
    failed = sum(bool(case.failures) for case in cases)
    if len(cases) > 1 and not as_json:
        say(f"{len(cases) - failed} of {len(cases)} scenarios passed")
    return 1 if failed else 0


def _once(scenario: Scenario, exports: list[Export], as_json: bool) -> Case:
    # Files from half a run would replace an earlier whole one's, so an interruption writes none.
    outcome = play(scenario, curves="metrics" in dict(exports))
    with finishing_up():
        if as_json:
            put(outcome.result.to_json() + "\n")
        else:
            say_all(result_lines(outcome.result))
        write_files(outcome, exports, quietly=True)
    return Case(outcome.result.train_seconds, outcome.result.failures)


def _on_seeds(scenario: Scenario, seeds: int, jobs: int | None, as_json: bool) -> Case:
    (variant,), started = plan(scenario, [], seeds), time.perf_counter()
    with finishing_up():
        for _, result in train_variants([variant], seeds, jobs):
            if as_json:
                put(result.to_json() + "\n")
    counts = zip(scenario.expectations, variant.held, strict=False)
    lines = {f"{held:,}/{variant.runs:,}  {it.subject} {it.wanted}": held for it, held in counts}
    summary = (
        f"passed on {variant.passed:,} of {variant.runs:,} seeds; {variant.diverged:,} diverged"
    )
    passed = variant.passed == seeds
    if not as_json:
        say(f"{'PASS' if passed else 'FAIL'} {scenario.name}: {summary}")
        for line in lines:
            say(f"  {line}")
    if variant.runs < seeds:
        raise KeyboardInterrupt
    failures = [] if passed else [summary, *(line for line, held in lines.items() if held < seeds)]
    return Case(time.perf_counter() - started, failures)
