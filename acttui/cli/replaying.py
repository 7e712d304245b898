"""`acttui replay`, and the headless forms of `run` and `resume`."""

import time
from dataclasses import replace
from pathlib import Path

from acttui.cli.arguments import check_outputs
from acttui.cli.progress import progress_bar
from acttui.cli.report import print_result, say, write_junit
from acttui.errors import InputError, about
from acttui.export.formats import FORMATS
from acttui.run.replay import Outcome, Replay, build_trainer, scenario_data
from acttui.run.scenario import Scenario
from acttui.run.scenario_file import load_scenario
from acttui.run.settings import parse_assignments
from acttui.run.trainer import blas_threads

Case = tuple[str, float, list[str]]


def play(scenario: Scenario, curves: bool = False) -> Outcome:
    with progress_bar() as progress:
        replay = Replay(scenario, scenario_data(scenario, progress=progress), curves=curves)
        replay.run(lambda step: progress(scenario.name, step / max(scenario.settings.last_step, 1)))
    return replay.outcome()


def _write(outcome: Outcome, **paths: Path | None) -> None:
    for kind, path in paths.items():
        if path:
            FORMATS[kind].write(outcome, path)


def run_headless(scenario: Scenario, record: Path | None, weights: Path | None) -> int:
    outcome = play(scenario)
    print_result(outcome.result)
    _write(outcome, scenario=record, weights=weights)
    return 0 if outcome.result.passed else 1


def resume_headless(folder: Path, record: Path | None, weights: Path | None) -> int:
    """Trains on to the run's last step, if it has one and has not got there."""
    from acttui.run.saved_format import read_session
    from acttui.run.saved_runs import SavedRun, Saver

    with progress_bar() as progress:
        with about(SavedRun(folder).label):
            reopened = read_session(folder, progress)
        session, runner = reopened.session, reopened.session.runner
        saver, started = Saver(session, SavedRun(folder)), time.perf_counter()
        last = max(session.scenario.settings.steps or 0, reopened.goal.step)
        with blas_threads(session.scenario.settings.threads):
            runner.run_to(reopened.goal)
            if last > reopened.goal.step:
                session.leave_undone_changes()
            goal = runner.branch.after_changes(last) if last > reopened.goal.step else reopened.goal
            try:
                while not runner.reached(goal):
                    runner.stride(goal, last)
                    saver.save_if_due(runner.position)
                    progress(session.scenario.name, runner.trainer.step / max(last, 1))
            finally:
                saver.close(runner.position)
            runner.recall_divergence()
            outcome = session.outcome(time.perf_counter() - started)
    notes = [] if reopened.same_data else ["The data has changed since the run was saved."]
    notes += [f"The run could not be saved: {saver.problem}"] if saver.problem else []
    print_result(replace(outcome.result, notes=notes))
    _write(outcome, scenario=record, weights=weights)
    return 0 if outcome.result.passed else 1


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
        _write(outcome, metrics=metrics, weights=weights)
        cases.append((scenario.name, outcome.result.train_seconds, outcome.result.failures))
    if junit:
        write_junit(cases, junit)
    failed = sum(bool(failures) for *_, failures in cases)
    if len(cases) > 1 and not as_json:
        say(f"{len(cases) - failed} of {len(cases)} scenarios passed")
    return 1 if failed else 0


def _on_seeds(scenario: Scenario, seeds: int, jobs: int | None, as_json: bool) -> Case:
    from acttui.cli.comparing import train_variants
    from acttui.run.compare import plan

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
