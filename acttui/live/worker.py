"""The worker process: take commands, train, measure, send frames, and keep the run saved."""

import math
import signal
import time
from collections import deque
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from acttui.errors import InputError
from acttui.export.formats import plan_exports, protected_paths, write_exports
from acttui.guard import Guard
from acttui.live import commands
from acttui.live.frame import Closed, Frame, Future, Loading, Notice, Opened, Question
from acttui.live.player import Player
from acttui.live.probes import Probe
from acttui.observe.diagnosis import Steady
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import CHANGEABLE
from acttui.store.reopen import reopen
from acttui.store.runs import SavedRun
from acttui.store.saver import Saver
from acttui.store.space import crowding
from acttui.text import counted, listing
from acttui.timeline.session import Session
from acttui.timeline.timeline import START
from acttui.train.replay import Outcome, scenario_data
from acttui.train.sources import data_key
from acttui.train.trainer import blas_threads

_MEASURING_SHARE = 0.07  # of the time, when training could use all of it
_UNWATCHED_SECONDS = 0.25  # between measurements for the history, when no frame is asked for
_MOVES = (commands.Travel, commands.Jump, commands.Undo, commands.Open)


class DashboardGoneError(Exception):
    """Not an OSError, which would be taken for trouble with a user's file."""


def serve(connection: "Connection[Any, Any]") -> None:
    with suppress(EOFError, DashboardGoneError), np.errstate(all="ignore"):
        Worker(connection).run(connection.recv())


class Worker:
    player: Player
    saver: Saver

    def __init__(self, connection: "Connection[Any, Any]") -> None:
        self._connection = connection
        self._probes: frozenset[Probe[Any]] = frozenset()
        self._frame_wanted = self._frame_urgent = self._stopping = False
        self._shown: object = None
        self._answered = self._runs = 0
        self._rest_until = self._measured_at = self._progress_at = 0.0
        self._steady = Steady()
        self._waiting: deque[object] = deque()
        self._protected: list[Path] = []
        self._earlier_runs: list[str] = []

    def run(self, opening: commands.Open) -> None:
        try:
            self.open(opening)
        except InputError as error:
            self._send(Closed(None, errors=(str(error),)))
            return
        signal.signal(signal.SIGTERM, self._stop)
        try:
            with suppress(DashboardGoneError):
                while not self._stopping:
                    self.turn()
            with suppress(DashboardGoneError):
                # Files must hold the step that was asked for. A summary is worth only a moment.
                patience = math.inf if opening.files else 0.3
                deadline = time.monotonic() + patience
                while self.player.state == "seeking" and time.monotonic() < deadline:
                    self.player.advance()
                    self._carry_out_waiting()
        finally:
            self.saver.close(self.player.bookmark)
        self._send(self._last_word(opening))

    def turn(self) -> None:
        self._take_commands(patience=self._work())
        self._carry_out_waiting()

    def _carry_out_waiting(self) -> None:
        """A change is meant for the step that was asked for, so it waits for a seek to end."""
        while self._waiting and (
            self.player.state != "seeking" or isinstance(self._waiting[0], _MOVES)
        ):
            self._answered += 1
            self._frame_urgent = True
            try:
                if notice := self._carry_out(self._waiting.popleft()):
                    self._send(Notice(notice))
            except InputError as error:
                self._send(Notice(str(error), is_error=True))

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def _send(self, message: object) -> None:
        try:
            self._connection.send(message)
        except OSError:
            raise DashboardGoneError from None

    def _progress(self, doing: str, share: float) -> None:
        if time.monotonic() - self._progress_at > 0.1:
            self._progress_at = time.monotonic()
            self._send(Loading(doing, share))

    def open(self, opening: commands.Open, reread: bool = False) -> None:
        """Start a run. If that fails, the one before it goes on."""
        earlier, resumed = getattr(self, "player", None), None
        if isinstance(opening.what, Path):
            resumed = SavedRun(opening.what)
            reopened = reopen(resumed, self._progress)
            session, goal = reopened.session, reopened.goal
            notes = [f"Resumed {resumed.label} at step {goal.step:,}.", *reopened.notes]
        else:
            session = self._new_session(opening.what, earlier.session if earlier else None, reread)
            goal = START if opening.as_lesson else session.runner.branch.after_changes(0)
            notes = [_what_was_read(session)]
        if earlier:
            self.saver.release()
            is_lost = bool(self.saver.problem)
            self._earlier_runs += [] if is_lost else [self.saver.run.id]
            fate = "was not saved" if is_lost else f"stays saved as {self.saver.run.id}"
            if not opening.as_lesson:
                fresh = (
                    ", from fresh weights" if earlier.session.start and not session.start else ""
                )
                notes = [f"A new run{fresh}; the last one {fate}.", *notes, crowding()]
        blas_threads(session.scenario.settings.threads)  # holds until the process ends
        finished = goal.step == session.scenario.settings.steps
        before_a_change = goal != session.runner.branch.after_changes(goal.step)
        self.player = Player(
            session,
            opening.speed,
            opening.paused or opening.as_lesson or finished or before_a_change,
        )
        self.player.seek(session.runner.branch, goal)
        self.player.advance()
        self.saver, self._steady = Saver(session, resumed), Steady()
        if resumed and self.saver.run != resumed:
            notes.append("It is in use or read-only, so this is a copy.")
        self._protected += protected_paths([session.scenario])
        data, sizes = session.data, session.runner.trainer.layout.sizes
        self._runs += 1
        opened = Opened(
            run=self._runs,
            scenario=session.scenario,
            data=data.summary,
            sizes=sizes,
            image=data.preprocessing.image,
            drawable_inputs=0 if data.points is None else data.points.shape[1],
            protected=tuple(self._protected),
        )
        self._send(opened)
        if any(notes):
            self._send(Notice(" ".join(filter(None, notes))))
        self._probes, self._frame_urgent = frozenset(), True

    def _new_session(self, scenario: Scenario, earlier: Session | None, reread: bool) -> Session:
        """It keeps the earlier run's data and weights, whatever has become of their files."""
        if earlier and not reread:
            before, now = earlier.scenario.settings, scenario.settings
            weights_fit = earlier.start is None or before.hidden == now.hidden
            if weights_fit and data_key(before) == data_key(now):
                return Session(scenario, earlier.data, earlier.start)
        return Session(scenario, scenario_data(scenario, self._progress))

    def _may_leave_the_run(self, command: object, confirmed: bool) -> bool:
        """Save it. If that fails and it holds any work, ask first."""
        player, saver = self.player, self.saver
        saver.save_all(player.bookmark)
        has_work = player.bookmark != START or len(player.session.timeline.branches) > 1
        if confirmed or not saver.problem or not has_work or player.session.scenario.pages:
            return True
        kept = (
            "It has never been saved"
            if saver.saved_step is None
            else f"Its last save is from step {saver.saved_step:,}"
        )
        self._send(
            Question(
                f"This run, at step {player.bookmark.step:,}, could not be saved "
                f"({saver.problem}). {kept}. Start a new run all the same?",
                command,
            )
        )
        return False

    def _take_commands(self, patience: float) -> None:
        while not self._stopping:
            try:
                if not self._connection.poll(patience):
                    return
                command = self._connection.recv()
            except (EOFError, OSError):
                raise DashboardGoneError from None
            patience = 0
            if isinstance(command, commands.Look):
                if command.run == self._runs:
                    self._probes, self._frame_wanted = command.probes, True
                    self._frame_urgent |= command.at_once
            elif isinstance(command, commands.Quit):
                self._stop()
            else:
                self._waiting.append(command)

    def _carry_out(self, command: object, confirmed: bool = False) -> str | None:
        player = self.player
        match command:
            case commands.Confirmed(wanted):
                return self._carry_out(wanted, confirmed=True)
            case commands.Open():
                if self._may_leave_the_run(command, confirmed):
                    self.open(command)
            case commands.Steer(values) if values.keys() - CHANGEABLE.keys():
                opening = commands.Open(player.session.edited(values), player.speed)
                if self._may_leave_the_run(command, confirmed):
                    self.open(opening, reread=bool(values.keys() & {"source", "weights"}))
            case commands.Export(kind, path, overwrite):
                outcome = player.session.outcome(player.seconds_training)
                return self._export(outcome, kind, path, overwrite)
            case _:
                notice = player.carry_out(command)
                self.saver.note(player.bookmark)
                return notice
        return None

    def _export(self, outcome: Outcome, kind: str, path: Path, overwrite: bool) -> str:
        exports = plan_exports(Guard(self._protected, overwrite), {kind: path})
        written, problems = write_exports(outcome, exports)
        if problems:
            raise InputError("; ".join(problems))
        return f"Wrote {listing(written)}."

    def _work(self) -> float:
        """Do the next small piece of work. Gives how long to wait for a command afterwards."""
        player, wait = self.player, 0.5
        if self._frame_urgent and player.state != "seeking":
            self._observe()
        if player.moving:
            wait = player.advance()
            if player.state == "running" and player.watcher.check_a_slice(player.session.runner):
                wait = 0
        elif runner := player.watcher.unconfirmed():
            wait = 0
            if player.watcher.confirm_a_slice(runner):
                self._shown = None

        now = time.monotonic()
        is_news = self._shown != self._situation()
        wanted = self._frame_wanted or self._frame_urgent
        if player.state == "seeking":
            # Steps on the way are worth showing only if the way is long.
            due = wanted and now - max(self._measured_at, player.set_out_at) > 0.2
        else:
            due = wanted or (player.moving and now - self._measured_at > _UNWATCHED_SECONDS)
        if due and (is_news or self._frame_urgent):
            if now >= self._rest_until or self._frame_urgent or not player.moving:
                self._observe()
            else:
                wait = min(wait, self._rest_until - now)
        self.saver.save_if_due(player.bookmark)
        return wait

    def _situation(self) -> object:
        player = self.player
        places = [(runner.branch.number, runner.position) for runner in player.session.runners]
        return places, player.state, self.saver.problem

    def _observe(self) -> None:
        started, player = time.monotonic(), self.player
        scenes = [player.watcher.scene(runner) for runner in player.session.runners]
        session, runner = player.session, player.session.runner
        chosen = session.runners.index(runner)
        scene = scenes[chosen]
        findings = self._steady.filter(scene.findings, started, player.state != "running")
        if self._frame_wanted or self._frame_urgent:
            labels = player.future_labels if session.futures else []
            frame = Frame(
                position=runner.position,
                branch=runner.branch.number,
                end=runner.branch.end.step,
                changes=tuple(runner.branch.changes[: runner.branch.end.made]),
                goal=player.goal,
                state=player.state,
                speed=player.speed,
                rate=player.rate,
                setup=runner.trainer.setup,
                settings=session.settings_now(),
                reading=scene.reading,
                findings=tuple(findings),
                checking=player.watcher.is_checking(runner),
                futures=tuple(
                    Future(label, it.reading, it.diverged)
                    for label, it in zip(labels, scenes, strict=False)
                ),
                chosen_future=chosen,
                parted_at=runner.branch.start.step,
                save_problem=self.saver.problem,
                seen={probe: probe.take(scene) for probe in self._probes},
                answered=self._answered,
            )
            self._send(frame)
            self._shown, self._frame_wanted = self._situation(), False
            self._frame_urgent = self._frame_urgent and player.state == "seeking"
        self._measured_at = time.monotonic()
        rest = 1 / _MEASURING_SHARE - 1 if player.flat_out else 1
        self._rest_until = self._measured_at + (self._measured_at - started) * rest

    def _last_word(self, opening: commands.Open) -> Closed:
        player, runner = self.player, self.player.session.runner
        notes, errors = [], []
        scene = player.watcher.scene(runner)
        result = scene.result(player.seconds_training)
        outcome = Outcome(
            player.session.scenario, result, runner.trainer, runner.branch.history, (*runner.made,)
        )
        for kind, path in opening.files.items():
            try:
                notes.append(self._export(outcome, kind, path, opening.force))
            except InputError as error:
                errors.append(str(error))
        if notes and self._earlier_runs:
            notes.append(
                f"That is the last run only. Those before it are saved as "
                f"{listing(self._earlier_runs, 20)}; write one with: "
                f"acttui export {self._earlier_runs[0]} --out FOLDER"
            )
        if not scene.reading.exact:
            notes.append(
                "These figures are from a sample of rows; dead and inactive are at most that."
            )
        if player.state == "seeking":
            notes.append(f"It was on its way to step {player.bookmark.step:,}, and resumes there.")
        if player.session.scenario.pages:
            notes.append(
                f"Take the lesson again with: acttui learn {player.session.scenario.origin}"
            )
        if self.saver.problem:
            notes.append(f"The run could not be saved: {self.saver.problem}")
        else:
            notes.append(f"Saved. Go on with: acttui resume {self.saver.run.id}")
        if crowded := crowding():
            notes.append(crowded)
        return Closed(result, tuple(notes), tuple(errors))


def _what_was_read(session: Session) -> str:
    summary = session.data.summary
    notes = [f"{note[0].upper()}{note[1:]}." for note in summary.notes]
    if summary.columns:
        left_out = sum(column.use == "left out" for column in summary.columns)
        used, dropped = len(summary.columns) - left_out - 1, sum(summary.dropped_rows.values())
        read_as = "" if summary.encoding == "utf-8" else f", read as {summary.encoding}"
        notes.insert(
            0,
            f"Predicting {summary.target} from {counted(used, 'column')}{read_as}; "
            f"{left_out} left out, {counted(dropped, 'row')} dropped. "
            "View `7` says what became of each.",
        )
    return " ".join(notes)
