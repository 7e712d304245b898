"""How far the user has got with each lesson of the course: a line of text in a file for each."""

from contextlib import suppress

from acttui.errors import InputError
from acttui.store.folders import lessons_folder
from acttui.text import printable
from acttui.writing import write_whole


def lessons_done() -> dict[str, str]:
    done = {}
    for path in lessons_folder().glob("lesson-*"):
        with suppress(OSError):
            done[path.name] = printable(path.read_text("utf-8", "replace"))[:30]
    return done


def note_done(name: str, standing: str) -> None:
    with suppress(InputError):  # a full disk is told of when the run is saved
        write_whole(lessons_folder() / name, standing)
