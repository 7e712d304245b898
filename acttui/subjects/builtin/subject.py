"""The built-in network as a subject: its runs, and the lessons that lead through them."""

import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from acttui.data.dataset import Progress, unwatched
from acttui.errors import InputError
from acttui.protocol.commands import (
    ChooseAnswer,
    Command,
    Learn,
    TurnPage,
)
from acttui.protocol.frame import Frame
from acttui.protocol.messages import Closed, LessonOver
from acttui.protocol.wire import Connection
from acttui.scenario.file import to_document
from acttui.scenario.hand_in import Bookmark
from acttui.scenario.lessons import load_lesson, place_after
from acttui.scenario.result import Result
from acttui.store.folders import runs_folder
from acttui.store.lessons_done import lessons_done
from acttui.store.runs import SavedRun
from acttui.subjects.builtin.coursework import Coursework
from acttui.subjects.builtin.launch import Launch
from acttui.subjects.builtin.lesson import Lesson
from acttui.subjects.builtin.lesson_card import attempt_at_repair, card_for
from acttui.subjects.builtin.live_run import LiveRun
from acttui.subjects.builtin.runs import Runs
from acttui.subjects.server import DashboardGoneError, Server, loading_screen, send
from acttui.subjects.subject import Pulse, Reply
from acttui.text import printable
from acttui.timeline.branching_run import BranchingRun
from acttui.train.length import planned
from acttui.train.trainer import START


def serve(connection: Connection) -> None:
    with suppress(EOFError, DashboardGoneError), np.errstate(all="ignore"):
        try:
            subject = BuiltIn(
                Launch.from_bytes(connection.recv_bytes()), loading_screen(connection)
            )
        except InputError as error:
            send(connection, Closed(errors=(printable(str(error)),)))
            return
        server = Server(subject, connection)
        signal.signal(signal.SIGTERM, server.stop)
        server.run()


class BuiltIn(Runs):
    def __init__(self, launch: Launch, progress: Progress = unwatched) -> None:
        super().__init__(launch, progress)
        self._pages_turned, self._done = 0, lessons_done()
        self.lesson: Lesson | None = None
        self._coursework: Coursework | None = None
        if isinstance(launch.what, str):
            self._resume(SavedRun(runs_folder() / launch.what))
            if place := self.live.saver.lesson:
                self._return_to(place)
        elif launch.as_lesson:
            self._coursework = Coursework(launch.what, launch.hand_in)
            self._begin(self._load(launch.what), self._coursework.lesson(0), launch.speed)
        else:
            run = self._load(launch.what)
            goal = run.cursor.branch.after_events(0)
            self._show(LiveRun(run, goal, launch.speed, launch.paused))

    def pulse(self) -> Pulse:
        pulse = super().pulse()
        return replace(pulse, place=(pulse.place, self._pages_turned))

    def work(self) -> float:
        if self.lesson and self.lesson.task_is_done(self.live) and not self.lesson.is_last_page:
            self._open_page(self.lesson, self.lesson.index + 1)
        return super().work()

    def read(self) -> Frame:
        lesson, coursework, live = self.lesson, self._coursework, self.live
        if not (lesson and coursework):
            live.saver.lesson = None
            return structs.replace(live.read(), lessons_done=self._done)
        lesson.follow(live)
        attempt = attempt_at_repair(lesson, live.scene, coursework.has_repaired(lesson))
        repair = attempt.repair if attempt else None
        live.saver.lesson = coursework.note(lesson, repair, not live.playback.moving)
        frame, self._done = live.read(), coursework.done
        return structs.replace(
            frame,
            card=card_for(lesson, live.scene, self._pages_turned, attempt),
            lessons_done=self._done,
            warning=printable(coursework.problem) or frame.warning,
        )

    def close(self) -> None:
        if self.lesson:
            self.read()  # which keeps the learner's latest work
        super().close()

    def _show(self, live: LiveRun, before: str = "", after: str = "", read: bool = True) -> None:
        if self._coursework and self._coursework.hand_in:
            self._protected.append(Path(self._coursework.hand_in))
        super()._show(live, before, after, read)
        self.commands = {
            **self.commands,
            Learn: self._learn,
            TurnPage: self._turn_page,
            ChooseAnswer: self._choose_answer,
        }

    def _carry_out(self, does: Callable[[Command], Reply], command: Command) -> Reply:
        if self.lesson:
            self.lesson.check_allowed(command)
        return super()._carry_out(does, command)

    def _summary(self, result: Result) -> list[str]:
        is_hidden = self.lesson and self.lesson.hides_findings
        lines = super()._summary(replace(result, findings=[]) if is_hidden else result)
        if self._coursework and self._coursework.is_homework:
            lines.append(self._coursework.parting_note())
        return lines

    def _return_to(self, place: Bookmark) -> None:
        """The run stays where it stood, which may be far from the page."""
        try:
            self._coursework, lesson = Coursework.resumed(place)
        except InputError as error:
            self._show(self.live, f"Resumed without its lesson: {error}.", read=False)
            return
        run = self.live.run
        lesson.scenario = planned(lesson.scenario, run.data)
        if to_document(lesson.scenario) == to_document(run.scenario):
            run.scenario, run.trunk.is_fixed = lesson.scenario, True
        lesson.take_up()
        self.lesson, self._pages_turned, self.live.playback.paused = lesson, 1, True
        if lesson.is_on_the_way(self.live):
            self.live.playback.stop_at(run.trunk, lesson.position)
        self._show(self.live, "Resumed the lesson.", read=False)

    def _learn(self, command: Learn) -> Reply:
        if not command.lesson:
            self.lesson = None
            return None
        first, before = load_lesson(command.lesson), self._coursework
        is_the_same = before and before.parts[0].file == first.file
        coursework = Coursework(first, before.hand_in if before and is_the_same else "")
        return self._switch_to(coursework, coursework.lesson(0))

    def _switch_to(self, coursework: Coursework, lesson: Lesson) -> Reply:
        def begin() -> None:
            run = self._load(lesson.scenario, like=self.live.run)
            self._let_go()
            self._coursework = coursework
            self._begin(run, lesson, speed=None)

        return self._once_saved(begin)

    def _begin(self, run: BranchingRun, lesson: Lesson, speed: float | None) -> None:
        # None of its events is made until a page asks: they may be the learner's to make.
        is_unkept = lesson.scenario.is_handout and not lesson.must_answer
        warning = (
            "Nothing is being handed in: for that, add --hand-in FILE.toml." if is_unkept else ""
        )
        self._show(LiveRun(run, START, speed, paused=True), warning)
        self.lesson, lesson.scenario = lesson, run.scenario
        self._open_page(lesson, lesson.index)

    def _open_page(self, lesson: Lesson, index: int) -> Reply:
        """Go to a page, from wherever the learner has got to."""
        assert self._coursework
        is_onward = lesson.turn_to(index)
        if self.live.run.scenario != lesson.scenario:
            return self._switch_to(self._coursework, lesson)
        self._pages_turned += 1
        self.live.repairing = None
        self.live.playback.stop_at(self.live.run.trunk, lesson.position, watched=is_onward)
        return None

    def _turn_page(self, command: TurnPage) -> Reply:
        lesson, coursework = self.lesson, self._coursework
        if not (lesson and coursework):
            return None
        if command.direction < 0:
            return self._open_page(lesson, max(lesson.index - 1, 0))
        if lesson.whereabouts not in ("here", "working"):
            if self.live.run.scenario != lesson.scenario:
                return self._open_page(lesson, lesson.index)
            self.live.repairing = None
            self.live.playback.stop_at(self.live.run.trunk, lesson.position)
            return None
        lesson.answer()
        self.read()  # which keeps the answer or the repair, before the page is left
        if not lesson.is_last_page:
            return self._open_page(lesson, lesson.index + 1)
        if lesson.part + 1 < len(coursework.parts):
            return self._switch_to(coursework, coursework.lesson(lesson.part + 1))
        if coursework.is_homework:  # its locks stay on
            return f"That was the last page. {coursework.parting_note()}"
        self.lesson = None
        return LessonOver(place_after(lesson.scenario.name))

    def _choose_answer(self, command: ChooseAnswer) -> None:
        if self.lesson:
            self.lesson.choose(command.number or (self.lesson.choice or 0) + 1)
