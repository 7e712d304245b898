"""The commands that open the dashboard, and what they do where there is no terminal."""

import gc
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from acttui.errors import InputError
from acttui.live.link import Link
from acttui.text import quoted

if TYPE_CHECKING:
    from acttui.export.formats import Export
    from acttui.scenario.scenario import Scenario
    from acttui.store.runs import SavedRun
    from acttui.ui.lesson import Lesson


@dataclass(frozen=True)
class Options:
    speed: str | None = None
    fps: float = 15
    paused: bool = False
    record: Path | None = None
    save_weights: Path | None = None
    force: bool = False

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

    def check(self, scenario: "Scenario") -> "list[Export]":
        """Gives the files to write at the end."""
        from acttui.cli.outcomes import allowed_exports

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
def _worker() -> Iterator[Link]:
    """Started first, so that its imports and ours run side by side."""
    link = Link()
    gc.disable()  # imports make many objects and no garbage
    try:
        yield link
    except (InputError, KeyboardInterrupt):
        link.abandon()
        raise
    finally:
        link.close()


def run(name: str | None, assignments: list[str], options: Options) -> int:
    def load() -> "Scenario":
        from acttui.cli.arguments import scenario_or_data
        from acttui.scenario.settings import parse_assignments

        return scenario_or_data(name, parse_assignments(assignments))

    if not has_terminal():
        from acttui.cli.headless import run_headless

        scenario = load()
        return run_headless(scenario, options.check(scenario))
    with _worker() as link:
        scenario = load()
        options.check(scenario)
        return _open(link, scenario, options)


def resume(name: str | None, assignments: list[str], options: Options) -> int:
    """`assignments` name other data to go on with, if there are any."""

    def find() -> "tuple[SavedRun, list[Export]]":
        from acttui.store.runs import find_run

        found = find_run(name)
        exports = options.check(found.scenario())
        if assignments:
            from acttui.cli.progress import progress_bar
            from acttui.scenario.settings import parse_assignments
            from acttui.store.new_data import with_new_data

            with progress_bar() as progress:
                found = with_new_data(found, parse_assignments(assignments), progress)
            options.check(found.scenario())
        return found, exports

    if not has_terminal():
        from acttui.cli.headless import resume_headless

        return resume_headless(*find())
    with _worker() as link:
        return _open(link, find()[0].folder, options)


def learn(name: str | None, options: Options) -> int:
    if not has_terminal():
        from acttui.cli.listing import print_lessons

        print_lessons(name)
        return 0
    with _worker() as link:
        from acttui.scenario.file import load_scenario
        from acttui.ui.lesson import open_lesson

        lesson = open_lesson(name) if name else None
        return _open(
            link,
            lesson.scenario if lesson else load_scenario("welcome"),
            options,
            lesson,
            menu=not lesson,
        )


def _open(
    link: Link,
    what: "Scenario | Path",
    options: Options,
    lesson: "Lesson | None" = None,
    menu: bool = False,
) -> int:
    from acttui.live.commands import Open

    files = {kind: path for kind, path in options.files.items() if path}
    speed = options.steps_a_second()
    link.send(Open(what, speed, options.paused, files, options.force, as_lesson=lesson is not None))

    from acttui.cli.report import print_result, say, warn
    from acttui.ui.app import Acttui

    gc.freeze()  # and looking through them again would hold up a frame
    gc.enable()
    closed = Acttui(link, options.fps, lesson, menu).run_to_the_end()
    if closed.result:
        print_result(closed.result, "stopped")
    for note in closed.notes:
        say(note)
    for error in closed.errors:
        warn(error)
    return 1 if closed.crashed else 2 if closed.errors else 0
