"""What `run` and `resume` do where there is no terminal."""

import math
from dataclasses import replace
from pathlib import Path

from acttui.cli.progress import progress_bar
from acttui.cli.replaying import play, write_all
from acttui.cli.report import print_result
from acttui.errors import about
from acttui.scenario.scenario import Scenario
from acttui.train.trainer import blas_threads


def run_headless(scenario: Scenario, record: Path | None, weights: Path | None) -> int:
    outcome = play(scenario)
    print_result(outcome.result)
    write_all(outcome, scenario=record, weights=weights)
    return 0 if outcome.result.passed else 1


def resume_headless(folder: Path, record: Path | None, weights: Path | None) -> int:
    """Trains on to the run's last step, if it has one, as the dashboard would at full speed."""
    from acttui.live.commands import TogglePause
    from acttui.live.player import Player
    from acttui.store.saved_format import read_session
    from acttui.store.saved_runs import SavedRun, Saver

    with progress_bar() as progress:
        with about(SavedRun(folder).label):
            reopened = read_session(folder, progress)
        session, last = reopened.session, reopened.session.scenario.settings.steps or 0
        player, saver = Player(session, math.inf, paused=True), Saver(session, SavedRun(folder))

        def play_on() -> None:
            while player.moving:
                player.advance()
                saver.save_if_due(player.bookmark)
                progress(session.scenario.name, session.runner.trainer.step / max(last, 1))

        with blas_threads(session.scenario.settings.threads):
            try:
                player.seek(session.runner.branch, reopened.goal)
                play_on()
                if player.state == "paused" and reopened.goal.step < last:
                    player.carry_out(TogglePause())
                    play_on()
            finally:
                saver.close(player.bookmark)
            outcome = session.outcome(player.seconds_training)
    notes = [] if reopened.same_data else ["The data has changed since the run was saved."]
    notes += [f"The run could not be saved: {saver.problem}"] if saver.problem else []
    print_result(replace(outcome.result, notes=notes), "stopped")
    write_all(outcome, scenario=record, weights=weights)
    return 0 if outcome.result.passed else 1
