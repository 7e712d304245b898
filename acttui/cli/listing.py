"""`acttui list` and `acttui runs`."""

import time
from contextlib import suppress
from pathlib import PurePath

from acttui.cli.report import print_table, say
from acttui.data.catalogue import BUILT_IN
from acttui.draw.canvas import clipped
from acttui.errors import InputError, about
from acttui.net.activations import ACTIVATIONS
from acttui.net.initializers import INITIALIZERS
from acttui.protocol.kinds import show_value
from acttui.scenario.file import load_scenario, shipped_scenarios
from acttui.scenario.lessons import course, load_lesson
from acttui.scenario.settings import SETTINGS, Settings
from acttui.text import counted, printable
lazy from acttui.store.folders import state_folder
lazy from acttui.store.runs import find_either, runs_of_both_kinds, saved_runs
lazy from acttui.store.space import crowding
lazy from acttui.store.watched import WatchedFolder


def _section(title: str, rows: list[list[str]]) -> None:
    say(title)
    print_table(rows, left=range(3))
    say()


def print_catalogue() -> None:
    _section(
        "Scenarios",
        [
            [name, load_scenario(name).title]
            for name in shipped_scenarios()
            if not name.startswith("lesson-")
        ],
    )
    _section(
        "Lessons",
        [[str(place), name, load_scenario(name).title] for place, name in course().items()],
    )
    _section("Data sets", [[*item] for item in BUILT_IN.items()])
    _section("Activations", [[name, it.formula] for name, it in ACTIVATIONS.items()])
    _section("Inits", [[name, it.summary] for name, it in INITIALIZERS.items()])
    _section(
        "Settings",
        [[name, show_value(getattr(Settings(), name)), it.help] for name, it in SETTINGS.items()],
    )


def print_lessons(wanted: str | None) -> None:
    if wanted:
        load_lesson(wanted)
        raise InputError(
            "a lesson needs a terminal; over SSH use `ssh -t`, or check it with `acttui replay`"
        )
    _section(
        "Lessons (they need a terminal)",
        [[str(place), load_scenario(name).title] for place, name in course().items()],
    )


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def _watched_rows(unreadable: list[str]) -> list[list[str]]:
    rows = []
    for run in WatchedFolder.all():
        try:
            with about(run.label):
                entry, size = run.entry(), run.size()
                state = printable(entry.state)
                if entry.socket:
                    state = "running" if run.is_supervised() else "lost"
        except InputError as error:
            unreadable.append(str(error))
            continue
        figures = f"{entry.step:,}", f"{size / 1e6:.1f}"
        rows.append(
            [
                run.id,
                run.name,
                _when(entry.saved_at),
                clipped(printable(entry.command), 50),
                state,
                *figures,
            ]
        )
    return rows


def print_runs() -> None:
    rows = [["id", "name", "saved", "data", "network", "step", "branches", "MB", "data MB"]]
    unreadable = []
    for run in saved_runs():
        try:
            with about(run.label):
                journal, size = run.journal(), run.size()
        except InputError as error:
            unreadable.append(str(error))
            continue
        rows.append(
            [
                run.id,
                run.name,
                _when(journal.saved_at),
                PurePath(journal.scenario["data"]["source"]).name,
                show_value(journal.sizes[1:-1]) or "linear",
                f"{journal.position[0]:,}",
                str(len(journal.branches)),
                f"{size / 1e6:.1f}",
                f"{run.data_size() / 1e6:.1f}",
            ]
        )
    if len(rows) > 1:
        print_table(rows, indent=0, left=range(5))
    watched = _watched_rows(unreadable)
    if watched:
        if len(rows) > 1:
            say()
        say("Watched programs; `acttui attach` opens one:")
        heading = ["id", "name", "saved", "program", "state", "step", "MB"]
        print_table([heading, *watched], indent=0, left=range(5))
    for line in unreadable:
        say(line)
    if len(rows) == 1 and not unreadable and not watched:
        say("No saved runs yet; `acttui` starts one.")
        return
    say(f"Kept in {state_folder()}. Runs on the same data share one copy of it.")
    if crowded := crowding():
        say(crowded)


def remove_saved_runs(names: list[str], older_than_days: float | None) -> None:
    if not names and older_than_days is None:
        raise InputError("name the runs to remove, or give --older-than DAYS")
    for run in dict.fromkeys(find_either(name) for name in names):
        run.remove()
    if older_than_days is None:
        return
    removed, cutoff = 0, time.time() - older_than_days * 86_400
    for run in runs_of_both_kinds():
        with suppress(InputError):  # it is open, or cannot be read
            if not run.name and run.saved_at() < cutoff:
                run.remove()
                removed += 1
    say(f"Removed {counted(removed, 'unnamed run')}.")
