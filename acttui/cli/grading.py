"""`acttui grade`."""

import csv
import io
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec

from acttui.cli.interrupts import finishing_up, interrupted
from acttui.cli.progress import progress_bar
from acttui.cli.report import print_table, put, say
from acttui.errors import InputError, about
from acttui.export.formats import protected_paths
from acttui.guard import Guard
from acttui.scenario.lessons import load_lesson, parts_of
from acttui.text import printable, spreadsheet_safe
from acttui.train.grading import Grader, Marks

_COLUMNS = ["file", "name", "score", "out_of", "status", "note"]
_SIGNS = {"right": "✓", "wrong": "✗", "missing": "–"}


def _hand_ins(paths: list[Path], not_these: set[Path]) -> list[Path]:
    """A folder stands for every file in it, as learners misname theirs."""
    files = []
    for path in paths:
        with about(path):
            found = [path]
            if path.is_dir() and not (path.is_symlink() and len(paths) > 1):
                named = (it for it in sorted(path.rglob("*")) if _is_a_visible_file(it, path))
                found = [it for it in named if it.is_symlink() or it.resolve() not in not_these]
            elif not path.is_symlink():
                path.stat()
            if not found:
                raise InputError("there is no file in this folder")
        files += found
    return list(dict.fromkeys(files))


def _is_a_visible_file(path: Path, folder: Path) -> bool:
    return not path.is_dir() and not any(
        it.startswith(".") for it in path.relative_to(folder).parts
    )


def _as_csv(rows: list[Marks], names: list[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*_COLUMNS, *names])
    for marks in rows:
        cells = [*(getattr(marks, it) for it in _COLUMNS), *map(marks.points.get, names)]
        writer.writerow(map(spreadsheet_safe, cells))
    return text.getvalue()


def grade(name: str, paths: list[Path], as_json: bool, csv_path: Path | None, force: bool) -> None:
    lesson = load_lesson(name)
    parts, grader = parts_of(lesson), Grader(lesson)
    own = protected_paths(parts)
    earlier_marks = [csv_path] if csv_path and csv_path.suffix.lower() == ".csv" else []
    files = _hand_ins(paths, {it.resolve() for it in (*own, *earlier_marks)})
    output = csv_path and Guard([*own, *files], force).allow(csv_path)
    rows: list[Marks] = []
    with progress_bar() as progress, finishing_up(), closing(grader.mark_all(files)) as marked:
        for marks in marked:
            rows.append(marks)
            progress("marking", len(rows) / len(files))
            if interrupted():
                break
    rows = [
        replace(it, file=printable(it.file), name=printable(it.name), note=printable(it.note))
        for it in rows
    ]
    if output:
        output.write(_as_csv(rows, list(grader.names.values())))
    if as_json:
        put("".join(f"{msgspec.json.encode(marks).decode()}\n" for marks in rows))
        return
    table = [
        [it.file, f"{it.score} of {it.out_of}", f"refused: {it.note}" if it.note else _signs(it)]
        for it in rows
    ]
    print_table([["file", "score", "questions, then repairs"], *table], indent=0, left=(0, 2))
    if output:
        say(f"Wrote {output.path}")


def _signs(marks: Marks) -> str:
    return " ".join(_SIGNS[it] for it in marks.points.values())
