"""`acttui replay`."""

import time
from pathlib import Path

from acttui.cli.arguments import check_outputs
from acttui.cli.progress import progress_bar
from acttui.cli.report import print_result, say, write_junit
from acttui.errors import InputError
from acttui.export.formats import FORMATS
from acttui.scenario.file import load_scenario
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import parse_assignments
from acttui.train.replay import Outcome, Replay, build_trainer, scenario_data

Case = tuple[str, float, list[str]]


def play(scenario: Scenario, curves: bool = False) -> Outcome:
    with progress_bar() as progress:
        replay = Replay(scenario, scenario_data(scenario, progress=progress), curves=curves)
        replay.run(lambda step: progress(scenario.name, step / max(scenario.settings.last_step, 1)))
    return replay.outcome()


def write_all(outcome: Outcome, **paths: Path | None) -> None:
    for kind, path in paths.items():
        if path:
            FORMATS[kind].write(outcome, path)


def replay_all(
    names: list[str],
    assignments: list[str],
    seeds: int | None,
    jobs: int | None,
    as_json: bool,
    junit: Path | None,
    metrics: Path | None,
    weights: Path | None,
) -> int:
    values = parse_assignments(assignments)
    scenarios = [load_scenario(name, **values) for name in names]
    if (metrics or weights) and (len(scenarios) > 1 or seeds):
        raise InputError(
            "--metrics and --save-weights hold one run; give one scenario, without --seeds"
        )
    check_outputs([junit, metrics, weights], scenarios)
    for scenario in scenarios[1:]:  # all bad input is found before any training
        build_trainer(scenario, scenario_data(scenario))

    cases: list[Case] = []
    for scenario in scenarios:
        if seeds:
            cases.append(_on_seeds(scenario, seeds, jobs, as_json))
            continue
        outcome = play(scenario, curves=metrics is not None)
        if as_json:
            print(outcome.result.to_json(), flush=True)
        else:
            print_result(outcome.result)
        write_all(outcome, metrics=metrics, weights=weights)
        cases.append((scenario.name, outcome.result.train_seconds, outcome.result.failures))
    if junit:
        write_junit(cases, junit)
    failed = sum(bool(failures) for *_, failures in cases)
    if len(cases) > 1 and not as_json:
        say(f"{len(cases) - failed} of {len(cases)} scenarios passed")
    return 1 if failed else 0


def _on_seeds(scenario: Scenario, seeds: int, jobs: int | None, as_json: bool) -> Case:
    from acttui.cli.comparing import train_variants
    from acttui.compare.variants import plan

    (variant,), started = plan(scenario, []), time.perf_counter()
    finished = train_variants([variant], seeds, jobs, lambda _, it: as_json and print(it.to_json()))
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
    if not finished:
        raise KeyboardInterrupt
    failures = [] if passed else [summary, *(line for line, held in lines.items() if held < seeds)]
    return scenario.name, time.perf_counter() - started, failures
