"""The commands that open the dashboard, and what they do where there is no terminal."""

import gc
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from acttui.errors import InputError, about, unknown
from acttui.subjects.builtin.process import TrainingProcess
from acttui.text import quoted
lazy from acttui.cli.arguments import scenario_or_data
lazy from acttui.cli.headless import resume_headless, run_headless
lazy from acttui.cli.listing import print_lessons
lazy from acttui.cli.outcomes import allowed_exports
lazy from acttui.cli.progress import progress_bar
lazy from acttui.cli.report import say, say_all, warn
lazy from acttui.export.formats import Export
lazy from acttui.scenario.file import load_scenario
lazy from acttui.scenario.lessons import load_lesson, parts_of
lazy from acttui.scenario.scenario import Scenario
lazy from acttui.scenario.settings import SETTINGS
lazy from acttui.store.new_data import with_new_data
lazy from acttui.store.runs import SavedRun, find_run
lazy from acttui.store.watched import WatchedFolder
lazy from acttui.subjects.builtin.launch import Launch
lazy from acttui.ui.app import Acttui
lazy from acttui.ui.views import VIEWS


@dataclass(frozen=True)
class Options:
    speed: str | None = None
    fps: float = 15
    paused: bool = False
    record: Path | None = None
    save_weights: Path | None = None
    force: bool = False
    hand_in: Path | None = None

    def steps_a_second(self) -> float | None:
        if self.speed is None:
            return None
        with suppress(ValueError):
            speed = math.inf if self.speed == "max" else float(self.speed)
            if speed >= 0.01:
                return speed
        raise InputError(
            f"--speed must be a number of steps a second, or max, not {quoted(self.speed)}"
        )

    def check(self, scenario: Scenario) -> list[Export]:
        """Gives the files to write at the end."""
        self.steps_a_second()
        if not self.fps >= 1:
            raise InputError("--fps must be from 1 to 60")
        return allowed_exports([scenario], self.files, self.force)

    @property
    def files(self) -> dict[str, Path | None]:
        return {"scenario": self.record, "weights": self.save_weights}


def has_terminal() -> bool:
    # Textual draws on stderr, and would spin on a pipe.
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(it and it.isatty() for it in streams) and os.environ.get("TERM") != "dumb"


@contextmanager
def _training_process() -> Iterator[TrainingProcess]:
    """Started first, so that its imports and ours run side by side."""
    process = TrainingProcess()
    gc.disable()  # imports make many objects and no garbage
    try:
        yield process
    except InputError, KeyboardInterrupt:
        process.abandon()
        raise
    finally:
        process.close()


def run(name: str | None, assignments: list[str], options: Options) -> int:
    def load() -> Scenario:
        return scenario_or_data(name, SETTINGS.parse(assignments))

    if not has_terminal():
        scenario = load()
        return run_headless(scenario, options.check(scenario))
    with _training_process() as process:
        scenario = load()
        options.check(scenario)
        return _open(process, scenario, options)


def is_watched(name: str) -> bool:
    return any(folder.is_called(name) for folder in WatchedFolder.all())


def resume(name: str | None, assignments: list[str], options: Options) -> int:
    """`assignments` name other data to go on with, if there are any."""

    def find() -> tuple[SavedRun, list[Export]]:
        found = find_run(name)
        exports = options.check(found.scenario())
        if assignments:
            with progress_bar() as progress:
                found = with_new_data(found, SETTINGS.parse(assignments), progress)
            options.check(found.scenario())
        return found, exports

    if not has_terminal():
        found, exports = find()
        is_new = bool(assignments) and not found.journal().position[0]
        return resume_headless(found, exports, is_new)
    with _training_process() as process:
        return _open(process, find()[0].id, options)


def learn(name: str | None, options: Options) -> int:
    if options.hand_in and not (name and has_terminal()):
        raise InputError("--hand-in needs a lesson, and a terminal to take it in")
    if not has_terminal():
        print_lessons(name)
        return 0
    with _training_process() as process:
        if name is None:
            return _open(process, load_scenario("welcome"), options, menu=True)
        return _open(process, _lesson(name), options, as_lesson=True)


def _lesson(name: str) -> Scenario:
    lesson = load_lesson(name)
    for part in parts_of(lesson):
        for place, page in enumerate(part.pages, 1):
            with about(f"{part.origin}: page {place}"):
                if page.view not in VIEWS:
                    raise unknown("view", page.view, VIEWS)
                if page.zoom and page.zoom not in VIEWS[page.view].panels:
                    raise unknown("panel", page.zoom, VIEWS[page.view].panels)
    return lesson


def _open(
    process: TrainingProcess,
    what: Scenario | str,
    options: Options,
    as_lesson: bool = False,
    menu: bool = False,
) -> int:
    files = {kind: str(path) for kind, path in options.files.items() if path}
    hand_in = str(options.hand_in.absolute()) if options.hand_in else ""
    launch = Launch(
        what, options.steps_a_second(), options.paused, files, options.force, as_lesson, hand_in
    )
    with suppress(OSError):  # a process that has gone is noticed below
        process.connection.send_bytes(launch.to_bytes())

    app = Acttui(process.connection, options.fps, menu)
    gc.freeze()  # looking through all that has been imported would hold up a frame
    gc.enable()
    try:
        closed = app.run_to_the_end()
    finally:
        if app.left_while_loading:
            process.abandon()
    if closed is None and app.left_while_loading:
        say("Stopped while loading; nothing was trained.")
        return 0
    if closed is None:
        warn(
            "the training process stopped unexpectedly; `acttui resume` goes on from its last save"
        )
        return 1
    say_all(closed.lines)
    for error in closed.errors:
        warn(error)
    return 2 if closed.errors else 0
