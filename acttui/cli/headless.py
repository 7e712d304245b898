"""What `run` and `resume` do where there is no terminal."""

import math
from dataclasses import replace

from acttui.cli.interrupts import finishing_up, interrupted
from acttui.cli.outcomes import play, write_files
from acttui.cli.progress import progress_bar
from acttui.cli.report import say_all
from acttui.export.formats import Export
from acttui.scenario.report import result_lines
from acttui.scenario.scenario import Scenario
from acttui.train.length import why_so_long
from acttui.train.limits import blas_threads
from acttui.train.replay import Outcome
lazy from acttui.protocol.commands import TogglePause
lazy from acttui.store.reopen import reopen
lazy from acttui.store.runs import SavedRun
lazy from acttui.store.saver import Saver
lazy from acttui.store.space import crowding
lazy from acttui.subjects.builtin.playback import Playback


def _report(outcome: Outcome, exports: list[Export], ending: str) -> int:
    with finishing_up():
        try:
            say_all(result_lines(outcome.result, ending))
        finally:
            write_files(outcome, exports, quietly=not interrupted())
    return 0 if outcome.result.passed else 1


def run_headless(scenario: Scenario, exports: list[Export]) -> int:
    outcome = play(scenario, may_stop=True)
    if not interrupted():
        return _report(outcome, exports, "finished")
    unchecked = replace(outcome.result, expectations=[], notes=[])
    return _report(replace(outcome, result=unchecked), exports, "interrupted")


def resume_headless(run: SavedRun, exports: list[Export], is_new: bool) -> int:
    """Trains on to the run's last step, as the dashboard would at full speed.

    One that is endless stays where it is, unless it `is_new` and so has yet to train.
    """
    with progress_bar() as progress:
        reopened = reopen(run, progress)
        live = reopened.caught_up(progress)
        settings = live.scenario.settings
        last = settings.last_step if is_new else settings.steps or 0
        playback, saver = Playback(live, math.inf, paused=True), Saver(live, run)
        with finishing_up(), blas_threads(live.scenario.settings.threads):
            if playback.state == "paused" and reopened.goal.step < last:
                playback.toggle_pause(TogglePause())
                if settings.steps is None:
                    playback.stop_at(live.cursor.branch, live.cursor.branch.after_events(last))
            while playback.moving and not interrupted():
                playback.advance()
                saver.save_if_due(playback.bookmark)
                progress(live.scenario.name, live.cursor.step / last)
            saver.close(playback.bookmark)
            outcome = live.outcome(playback.seconds_training)
    notes = [*reopened.notes, *why_so_long(live.scenario), crowding()]
    if saver.problem:
        notes.append(f"The run could not be saved: {saver.problem}")
    result = replace(outcome.result, notes=[note for note in notes if note])
    return _report(replace(outcome, result=result), exports, "stopped")
