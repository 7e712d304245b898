"""The commands that open the dashboard, and what they do where there is no terminal."""

import gc
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from acttui.errors import InputError
from acttui.live.link import Link
from acttui.text import printable, quoted

if TYPE_CHECKING:
    from acttui.scenario.scenario import Scenario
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

    def check(self, scenario: "Scenario") -> None:
        from acttui.cli.arguments import check_outputs

        self.steps_a_second()
        if not self.fps >= 1:
            raise InputError("--fps must be from 1 to 60")
        check_outputs([self.record, self.save_weights], [scenario])
        if self.record and self.record.is_file() and not self.force:
            raise InputError(
                f"{self.record} exists; choose another name, or replace it with --force"
            )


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
    except InputError:
        link.abandon()
        raise
    finally:
        link.close()


def run(name: str | None, assignments: list[str], options: Options) -> int:
    def scenario() -> "Scenario":
        from acttui.cli.arguments import scenario_or_data

        loaded = scenario_or_data(name, assignments)
        options.check(loaded)
        return loaded

    if not has_terminal():
        from acttui.cli.headless import run_headless

        return run_headless(scenario(), options.record, options.save_weights)
    return _dashboard(scenario, options)


def resume(name: str | None, options: Options) -> int:
    def folder() -> Path:
        from acttui.store.saved_runs import find_run

        found = find_run(name)
        options.check(found.scenario())
        return found.folder

    if not has_terminal():
        from acttui.cli.headless import resume_headless

        return resume_headless(folder(), options.record, options.save_weights)
    return _dashboard(folder, options)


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


def _dashboard(what: Callable[[], "Scenario | Path"], options: Options) -> int:
    with _worker() as link:
        return _open(link, what(), options)


def _open(
    link: Link,
    what: "Scenario | Path",
    options: Options,
    lesson: "Lesson | None" = None,
    menu: bool = False,
) -> int:
    from acttui.live.commands import Open

    files = options.record, options.save_weights
    link.send(Open(what, options.steps_a_second(), options.paused, *files, lesson is not None))

    from acttui.cli.report import print_result
    from acttui.ui.app import Acttui

    gc.freeze()  # and looking through them again would hold up a frame
    gc.enable()
    closed = Acttui(link, options.fps, lesson, menu).run_to_the_end()
    with suppress(OSError):  # the terminal may be what went away
        if closed.result:
            print_result(closed.result, "stopped")
        for note in closed.notes:
            print(printable(note))
        for error in closed.errors:
            print(f"acttui: {printable(error)}", file=sys.stderr)
    return 1 if closed.crashed else 2 if closed.errors else 0
