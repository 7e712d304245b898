"""Getting a run to where it ends, and writing the files that were asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from acttui.cli.interrupts import finishing_up, interrupted
from acttui.cli.progress import progress_bar
from acttui.cli.report import say
from acttui.errors import InputError
from acttui.export.formats import Export, plan_exports, protected_paths, write_exports
from acttui.guard import Guard
from acttui.scenario.scenario import Scenario
from acttui.train.replay import Outcome, Replay, scenario_data

if TYPE_CHECKING:
    from acttui.store.runs import SavedRun


def play(scenario: Scenario, curves: bool = False, may_stop: bool = False) -> Outcome:
    """With `may_stop`, an interruption ends the run at the step that it has reached."""
    with progress_bar() as progress:
        replay = Replay(scenario, scenario_data(scenario, progress), curves=curves)

        def stop_after(step: int) -> bool:
            progress(scenario.name, step / max(scenario.settings.last_step, 1))
            return interrupted()

        with finishing_up():
            replay.run(stop_after)
    if replay.was_cut_short and not may_stop:
        raise KeyboardInterrupt
    return replay.outcome()


def outcome_of(source: "SavedRun | Scenario", curves: bool = False) -> Outcome:
    if isinstance(source, Scenario):
        return play(source, curves)
    from acttui.store.reopen import reopen

    with progress_bar() as progress:
        reopened = reopen(source, progress)
        outcome = reopened.caught_up(progress).outcome()
    return replace(outcome, result=replace(outcome.result, notes=reopened.notes))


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
