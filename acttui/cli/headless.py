"""What `run` and `resume` do where there is no terminal."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from acttui.cli.interrupts import finishing_up, interrupted
from acttui.cli.outcomes import play, write_files
from acttui.cli.progress import progress_bar
from acttui.cli.report import print_result
from acttui.export.formats import Export
from acttui.scenario.scenario import Scenario
from acttui.train.replay import Outcome
from acttui.train.trainer import blas_threads

if TYPE_CHECKING:
    from acttui.store.runs import SavedRun


def _report(outcome: Outcome, exports: list[Export], ending: str) -> int:
    with finishing_up():
        try:
            print_result(outcome.result, ending)
        finally:
            write_files(outcome, exports, quietly=not interrupted())
    return 0 if outcome.result.passed else 1


def run_headless(scenario: Scenario, exports: list[Export]) -> int:
    outcome = play(scenario, may_stop=True)
    if not interrupted():
        return _report(outcome, exports, "finished")
    unchecked = replace(outcome.result, expectations=[], notes=[])
    return _report(replace(outcome, result=unchecked), exports, "interrupted")


def resume_headless(run: "SavedRun", exports: list[Export]) -> int:
    """Trains on to the run's last step, if it has one, as the dashboard would at full speed."""
    from acttui.live.commands import TogglePause
    from acttui.live.player import Player
    from acttui.store.reopen import reopen
    from acttui.store.saver import Saver
    from acttui.store.space import crowding

    with progress_bar() as progress:
        reopened = reopen(run, progress)
        session = reopened.caught_up(progress)
        last = session.scenario.settings.steps or 0
        player, saver = Player(session, math.inf, paused=True), Saver(session, run)
        with finishing_up(), blas_threads(session.scenario.settings.threads):
            if player.state == "paused" and reopened.goal.step < last:
                player.carry_out(TogglePause())
            while player.moving and not interrupted():
                player.advance()
                saver.save_if_due(player.bookmark)
                progress(session.scenario.name, session.runner.trainer.step / last)
            saver.close(player.bookmark)
            outcome = session.outcome(player.seconds_training)
    notes = [*reopened.notes, crowding()]
    if saver.problem:
        notes.append(f"The run could not be saved: {saver.problem}")
    result = replace(outcome.result, notes=[note for note in notes if note])
    return _report(replace(outcome, result=result), exports, "stopped")
