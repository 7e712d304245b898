"""One run after another, with their repairs and exports."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from acttui.data.dataset import Progress
from acttui.errors import InputError
from acttui.export.formats import plan_exports, protected_paths, write_exports
from acttui.guard import Guard
from acttui.protocol.commands import (
    ChooseFuture,
    Command,
    EndWhatIf,
    Export,
    Fix,
    Hold,
    NextFuture,
    Steer,
)
from acttui.protocol.frame import Frame
from acttui.protocol.messages import Closed, Question
from acttui.scenario.report import result_lines
from acttui.scenario.result import Result
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import CHANGEABLE
from acttui.store.reopen import reopen
from acttui.store.runs import SavedRun
from acttui.store.space import crowding
from acttui.subjects.builtin.describe import run_info, what_was_read
from acttui.subjects.builtin.launch import Launch
from acttui.subjects.builtin.live_run import ANSWERS, LiveRun
from acttui.subjects.builtin.repairing import Repairing
from acttui.subjects.subject import Ask, Commands, Pulse, Reply, Subject
from acttui.text import listing, printable
from acttui.timeline.branching_run import BranchingRun
from acttui.train.length import why_so_long
from acttui.train.replay import Outcome, scenario_data
from acttui.train.sources import data_key
from acttui.train.trainer import START


class Runs(Subject):
    live: LiveRun

    def __init__(self, launch: Launch, progress: Progress) -> None:
        self._launch, self._progress = launch, progress
        self._protected: list[Path] = []
        self._earlier_runs: list[str] = []
        if launch.files:  # they must hold the step that was asked for
            self.patience = math.inf

    def pulse(self) -> Pulse:
        playback, repairing = self.live.playback, self.live.repairing
        if repairing and not repairing.search.is_over:
            return Pulse("running", self.live.place)
        return Pulse(playback.state, self.live.place, playback.flat_out)

    def work(self) -> float:
        return self.live.work()

    def read(self) -> Frame:
        return self.live.read()

    def close(self) -> None:
        self.live.saver.close(self.live.playback.bookmark)

    def _show(self, live: LiveRun, before: str = "", after: str = "", read: bool = True) -> None:
        """The words `before` and `after` go round what is said of the data that was `read`."""
        self.live = live
        self._protected += protected_paths([live.run.scenario])
        notes = what_was_read(live.run.data.summary) if read else []
        notes += why_so_long(live.run.scenario)
        self.info = run_info(live.run, [before, *notes, after], self._protected)
        self.probes = dict.fromkeys(ANSWERS, live.answer)
        on_the_run: Commands = {
            **live.playback.commands,
            **live.steering.commands,
            Steer: self._steer,
            Fix: self._fix,
        }
        self.commands = {
            **{kind: partial(self._carry_out, does) for kind, does in on_the_run.items()},
            Hold: live.playback.commands[Hold],
            Export: self._export,
        }

    def _resume(self, saved: SavedRun) -> None:
        reopened = reopen(saved, self._progress)
        live = LiveRun(reopened.run, reopened.goal, self._launch.speed, self._launch.paused, saved)
        notes = [f"Resumed {saved.label} at step {reopened.goal.step:,}.", *reopened.notes]
        if live.saver.run != saved:
            notes.append("It is in use or read-only, so this is a copy.")
        self._show(live, " ".join(notes), read=False)

    def _load(self, scenario: Scenario, like: BranchingRun | None = None) -> BranchingRun:
        """It keeps the data and weights of the run that it is `like`, wherever their files are."""
        if like:
            before, now = like.scenario.as_asked().settings, scenario.settings
            weights_fit = like.start is None or before.hidden == now.hidden
            if weights_fit and data_key(before) == data_key(now):
                return BranchingRun(scenario, like.data, like.start)
        return BranchingRun(scenario, scenario_data(scenario, self._progress))

    def _once_saved(self, leave: Callable[[], Reply], anyway: bool = False) -> Reply:
        """Save the run, then `leave` it. If saving fails and it holds any work, ask first."""
        run, saver, place = self.live.run, self.live.saver, self.live.playback.bookmark
        saver.save_all(place)
        has_work = place != START or len(run.timeline.branches) > 1
        if anyway or not saver.problem or not has_work or run.scenario.pages:
            return leave()
        kept = "It has never been saved"
        if saver.saved_step is not None:
            kept = f"Its last save is from step {saver.saved_step:,}"
        text = (
            f"This run, at step {place.step:,}, could not be saved ({printable(saver.problem)}). "
            f"{kept}. Start a new run all the same?"
        )
        hint = "y leaves it · n keeps it, and w can write it elsewhere"
        return Ask(Question("Leave this run?", text, hint), lambda: self._once_saved(leave, True))

    def _let_go(self) -> str:
        """Gives what became of the run."""
        self.live.saver.release()
        if self.live.saver.problem:
            return "was not saved"
        self._earlier_runs.append(self.live.saver.run.id)
        return f"stays saved as {self.live.saver.run.id}"

    def _steer(self, command: Steer) -> Reply:
        if command.values.keys() <= CHANGEABLE.keys():
            return self.live.steering.steer(command)
        last, speed = self.live.run, self.live.playback.speed
        scenario = last.edited(command.values)
        rereads = bool(command.values.keys() & {"source", "weights"})

        def start_afresh() -> None:
            run = self._load(scenario, like=None if rereads else last)
            fresh = ", from fresh weights" if last.start and not run.start else ""
            news = f"A new run{fresh}; the last one {self._let_go()}."
            goal = run.cursor.branch.after_events(0)
            self._show(LiveRun(run, goal, speed, paused=False), news, crowding())

        return self._once_saved(start_afresh)

    def _fix(self, _: Fix) -> None:
        live = self.live
        live.repairing = Repairing(live.meter.mark(live.run.only_cursor()))
        live.playback.goal, live.playback.paused = None, True

    def _carry_out(self, does: Callable[[Command], Reply], command: Command) -> Reply:
        repairing = self.live.repairing
        if repairing is None:
            return does(command)
        match command:
            case ChooseFuture(index):
                repairing.choose(index, is_relative=False)
            case NextFuture(direction):
                repairing.choose(direction, is_relative=True)
            case EndWhatIf(adopt=True):
                return self._adopt(repairing)
            case EndWhatIf() if not repairing.search.is_over:
                repairing.search.stop()
            case EndWhatIf():
                self.live.repairing = None
                return "Nothing was changed. `space` goes on."
            case _:
                raise InputError("first adopt a cure with `enter`, or leave them with `esc`")
        return None

    def _adopt(self, repairing: Repairing) -> Reply:
        trial = repairing.adopted()
        cure, last = trial.cure, self.live

        def treat() -> str:
            run, goal = repairing.search.patient.treated(cure, trial.shown_step)
            last.repairing, old_run = None, "The run as it was stays in view `5`."
            if run is not last.run:
                old_run = f"It is a new run; the last one {self._let_go()}."
                self._show(LiveRun(run, START, last.playback.speed, paused=True), read=False)
            self.live.playback.stop_at(run.cursor.branch, goal, watched=True)
            return (
                f"Adopted: {cure.label}, to step {goal.step:,}. {old_run} `space` then trains on."
            )

        return treat() if cure.start.place else self._once_saved(treat)

    def _export(self, command: Export, outcome: Outcome | None = None) -> str:
        guard = Guard(self._protected, command.overwrite)
        exports = plan_exports(guard, {command.kind: Path(command.path)})
        outcome = outcome or self.live.run.outcome(self.live.playback.seconds_training)
        written, problems = write_exports(outcome, exports)
        if problems:
            raise InputError("; ".join(problems))
        result = outcome.result
        if result.kept == "best":
            return (
                f"Wrote {listing(written)}, with the best weights, from step {result.best_step:,}."
            )
        return f"Wrote {listing(written)}. {self.live.run.why_not_its_best}".strip()

    def _summary(self, result: Result) -> list[str]:
        notes = why_so_long(self.live.run.scenario)
        return list(result_lines(replace(result, notes=notes), "stopped"))

    def last_word(self) -> Closed:
        live, launch = self.live, self._launch
        run, playback, scene = live.run, live.playback, live.scene
        result = replace(scene.result(), train_seconds=playback.seconds_training)
        outcome = Outcome(
            run.scenario, result, run.cursor, run.cursor.branch.history, scene.case, scene.findings
        )
        if run.gives_its_best:
            outcome = run.outcome(playback.seconds_training)
        notes, errors = [], []
        for kind, path in launch.files.items():
            try:
                notes.append(self._export(Export(kind, path, launch.force), outcome))
            except InputError as error:
                errors.append(str(error))
        if notes and (earlier := self._earlier_runs):
            notes.append(
                f"That is the last run only. Those before it are saved as {listing(earlier, 20)}; "
                f"write one with: acttui export {earlier[0]} --out FOLDER"
            )
        lines = [*self._summary(outcome.result), *notes, *live.parting_notes()]
        return Closed(tuple(map(printable, lines)), tuple(map(printable, errors)))
