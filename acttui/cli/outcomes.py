"""Getting a run to where it ends, and writing the files that were asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from acttui.cli.interrupts import finishing_up, interrupted
from acttui.cli.progress import progress_bar
from acttui.cli.report import say, warn
from acttui.errors import InputError
from acttui.export.formats import Export, plan_exports, protected_paths, write_exports
from acttui.guard import Guard
from acttui.scenario.scenario import Scenario
from acttui.train.limits import blas_threads
from acttui.train.replay import Outcome, Replay, scenario_data
lazy from acttui.store.reopen import reopen
lazy from acttui.store.runs import SavedRun
lazy from acttui.timeline.branching_run import BranchingRun


def play(
    scenario: Scenario,
    curves: bool = False,
    may_stop: bool = False,
    run: BranchingRun | None = None,
) -> Outcome:
    """With `may_stop`, an interruption ends the run at the step that it has reached."""
    with progress_bar() as progress:
        data = run.data if run else scenario_data(scenario, progress)
        replay = Replay(scenario, data, curves=curves, trainer=run.cursor if run else None)

        def stop_after(step: int) -> bool:
            progress(scenario.name, step / max(replay.last_step, 1))
            return interrupted()

        with finishing_up():
            replay.run(stop_after)
    if replay.was_cut_short and not may_stop:
        raise KeyboardInterrupt
    return replay.outcome()


def run_to_its_end(
    source: SavedRun | Scenario, curves: bool = False
) -> tuple[BranchingRun, Outcome]:
    """A run that can go back, and what it came to."""
    with progress_bar() as progress:
        if not isinstance(source, Scenario):
            reopened = reopen(source, progress)
            outcome = reopened.caught_up(progress).outcome()
            result = replace(outcome.result, notes=reopened.notes)
            return reopened.run, replace(outcome, result=result)
        run = BranchingRun(source, scenario_data(source, progress))
    outcome = play(source, curves, run=run)
    run.trunk.history = outcome.history
    return run, outcome


def outcome_of(source: SavedRun | Scenario, curves: bool = False) -> Outcome:
    if isinstance(source, Scenario):
        return play(source, curves)
    run, outcome = run_to_its_end(source)
    if note := run.why_not_its_best:
        warn(note)
    return outcome


def outcome_at(source: SavedRun | Scenario, step: int | None) -> Outcome:
    """At that step of its branch. None is the best."""
    run, _ = run_to_its_end(source, curves=True)
    cursor, goal = run.cursor, run.place_of(step)
    with blas_threads(run.scenario.settings.threads):
        cursor.head_for(cursor.branch, goal)
        cursor.run_to(goal)
    return run.outcome(best=False)


def allowed_exports(
    scenarios: Iterable[Scenario], paths: Mapping[str, Path | None], force: bool
) -> list[Export]:
    if not any(paths.values()):
        return []
    return plan_exports(Guard(protected_paths(scenarios), force), paths)


def write_files(outcome: Outcome, exports: list[Export], quietly: bool = False) -> None:
    with finishing_up():
        written, problems = write_exports(outcome, exports)
    if not quietly:
        for path in written:
            say(f"Wrote {path}")
    if problems:
        raise InputError("; ".join(problems))
