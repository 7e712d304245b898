"""One run while it is on screen: trained, measured and kept saved."""

import math
from typing import Any

from acttui.protocol.frame import Best, Frame, Future, Race
from acttui.protocol.probes import Probe
from acttui.store.runs import SavedRun
from acttui.store.saver import Saver
from acttui.store.space import crowding
from acttui.subjects.builtin import (
    example_probes,
    gallery,
    history_probes,
    layer_probes,
    node_probes,
    picture_probes,
)
from acttui.subjects.builtin.describe import control_values
from acttui.subjects.builtin.meter import Scene
from acttui.subjects.builtin.playback import Playback
from acttui.subjects.builtin.repairing import Repairing
from acttui.subjects.builtin.steering import Steering
from acttui.text import printable
from acttui.timeline.branching_run import BranchingRun
from acttui.train.limits import blas_threads
from acttui.train.trainer import Position

ANSWERS = {
    **layer_probes.ANSWERS,
    **history_probes.ANSWERS,
    **picture_probes.ANSWERS,
    **example_probes.ANSWERS,
    **node_probes.ANSWERS,
    **gallery.ANSWERS,
}


class LiveRun:
    def __init__(
        self,
        run: BranchingRun,
        goal: Position,
        speed: float | None,
        paused: bool,
        resumed: SavedRun | None = None,
    ) -> None:
        """It sets out for `goal`."""
        settings, branch = run.scenario.settings, run.cursor.branch
        blas_threads(settings.threads)  # holds until the next run, or the end of the process
        is_finished = goal.step == settings.steps
        is_before_a_change = goal != branch.after_events(goal.step)
        self.run = run
        self.playback = Playback(run, speed, paused or is_finished or is_before_a_change)
        self.playback.seek(branch, goal)
        self.playback.advance()
        self.steering, self.meter = Steering(self.playback), self.playback.meter
        self.saver = Saver(run, resumed)
        self.repairing: Repairing | None = None

    @property
    def scene(self) -> Scene:
        return self.meter.scene(self.run.cursor)

    @property
    def place(self) -> object:
        """It differs whenever a frame would."""
        places = [(cursor.branch.number, cursor.position) for cursor in self.run.cursors]
        turns = self.repairing and self.repairing.turns
        return places, turns, self.meter.censuses_done, self.saver.problem

    def work(self) -> float:
        playback, wait = self.playback, 0.5
        if self.repairing and not self.repairing.search.is_over:
            wait = self.repairing.work()
        elif playback.moving:
            wait = playback.advance()
            if playback.state == "running":
                cursor = self.run.cursor
                if self.meter.check_a_slice(cursor) or self.meter.steady_a_slice(
                    cursor, playback.flat_out
                ):
                    wait = 0
        elif self.meter.confirm_a_slice():
            wait = 0
        self.saver.save_if_due(playback.bookmark)
        return wait

    def read(self) -> Frame:
        playback, cursor, scene = self.playback, self.run.cursor, self.scene
        self.saver.note(playback.bookmark, playback.moving)
        branch, problem = cursor.branch, printable(self.saver.problem)
        not_saved = f"Not being saved ({problem}). Training goes on; `w` can write elsewhere."
        return Frame(
            step=cursor.step,
            end=branch.end.step,
            state=playback.state,
            reading=scene.reading,
            findings=tuple(scene.findings),
            checking=self.meter.is_checking(cursor),
            values=control_values(self.run, tuple(it.alpha for it in scene.reading.layers)),
            marks=tuple(event.mark for event in branch.events[: branch.end.made]),
            made=cursor.made,
            branch=branch.number,
            speed=playback.speed,
            rate=playback.rate,
            race=self._race() if self.run.futures else None,
            repair=self.repairing.read() if self.repairing else None,
            epoch=cursor.epochs,
            best=self._best(),
            remark=self.playback.remark,
            warning=not_saved if problem else "",
        )

    def _best(self) -> Best | None:
        cursor, scene, end = self.run.cursor, self.scene, self.run.cursor.branch.end
        counts_the_end = scene.reading.exact and cursor.position >= end
        checks = cursor.checks.until(end.step)
        if not counts_the_end and len(checks.figures) < 2:
            return None  # the best of one check says nothing
        best = scene.case.best if counts_the_end else checks.best(0, end.step, math.nan)
        return best and Best(best.step, counts_the_end, is_the_end=best.is_now)

    def _race(self) -> Race:
        futures = (
            Future(label, self.meter.scene(cursor).reading, cursor.stopped)
            for label, cursor in zip(self.steering.future_labels, self.run.futures, strict=True)
        )
        return Race(tuple(futures), self.run.chosen, self.run.cursor.branch.start.step)

    def answer(self, probe: Probe[Any]) -> object:
        return ANSWERS[type(probe)](self.scene, probe)

    def parting_notes(self) -> list[str]:
        """Once it has been saved for the last time."""
        playback, notes = self.playback, []
        if not (self.scene.reading.exact or self.run.gives_its_best):
            notes.append(
                "These figures are from a sample of rows; dead and inactive are at most that."
            )
        if playback.state == "seeking":
            notes.append(
                f"It was on its way to step {playback.bookmark.step:,}, and resumes there."
            )
        if self.saver.problem:
            notes.append(f"The run could not be saved: {self.saver.problem}")
        else:
            notes.append(f"Saved. Go on with: acttui resume {self.saver.run.id}")
        if crowded := crowding():
            notes.append(crowded)
        return notes
