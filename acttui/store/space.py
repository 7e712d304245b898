"""Keeps saved runs within their share of the disk, by dropping only what can be trained again."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from acttui.errors import InputError
from acttui.store.arrays import LATEST, REWIND
from acttui.store.kept_data import files_claimed_by
from acttui.store.run_folder import RunFolder
from acttui.store.runs import SavedRun, runs_of_both_kinds, saved_runs
from acttui.train.limits import count_parameters

KEPT_BYTES = 1_000_000_000
_MOST_RETRAINING_SECONDS = 60
# A slow machine's pace, which errs towards keeping.
_SECONDS_A_LAYER, _SECONDS_A_WEIGHT_AND_ROW, _UPDATE_AS_ROWS = 2e-5, 1e-10, 64


def _size(file: Path) -> int:
    with suppress(OSError):
        return file.stat().st_size
    return 0


def _bytes_used(runs: Iterable[RunFolder]) -> int:
    files = {file for it in runs for file in (*it.folder.glob("*"), *files_claimed_by(it.folder))}
    return sum(map(_size, files))


def _retraining_seconds(run: SavedRun) -> float:
    try:
        journal = run.journal()
        batch_size = journal.as_scenario(run.folder).settings.batch_size
    except InputError, OSError:
        return float("inf")
    batches = [batch_size]
    for branch in journal.branches:
        batches += [it["batch_size"] for it in branch.changes if "batch_size" in it]
    if 0 in batches:  # all rows, and their number is not at hand
        return float("inf")
    work = count_parameters(journal.sizes) * (max(batches) + _UPDATE_AS_ROWS)
    a_step = _SECONDS_A_LAYER * len(journal.sizes) + _SECONDS_A_WEIGHT_AND_ROW * work
    return a_step * journal.position[0]


def _drop(run: SavedRun, name: str) -> int:
    """Gives the bytes freed. A run that is open, or cannot be read, keeps everything."""
    with suppress(InputError, OSError), run.lock():
        if run.journal():
            size = _size(run.folder / name)
            (run.folder / name).unlink()
            return size
    return 0


def make_room() -> None:
    """Drop checkpoints until the unnamed runs fit: first those that only make rewinding quick."""
    runs = [run for run in reversed(saved_runs()) if not run.name]
    excess = _bytes_used(runs) - KEPT_BYTES
    if excess <= 0:
        return
    seconds = {run: _retraining_seconds(run) for run in runs}
    quick = [run for run in runs if seconds[run] <= _MOST_RETRAINING_SECONDS]
    quick.sort(key=lambda run: seconds[run] / max(_size(run.folder / LATEST), 1))
    for run, name in [(run, REWIND) for run in runs] + [(run, LATEST) for run in quick]:
        if excess > 0:
            excess -= _drop(run, name)


def crowding() -> str:
    """What to tell the user if the unnamed runs are over their bound."""
    used = _bytes_used([run for run in runs_of_both_kinds() if not run.name])
    if used <= KEPT_BYTES:
        return ""
    return (
        f"Unnamed runs take {used / 1e6:,.0f} MB, over their {KEPT_BYTES / 1e6:,.0f} MB. None has "
        "been deleted; choose some with: acttui runs remove"
    )
