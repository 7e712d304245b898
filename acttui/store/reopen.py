"""The one way to open a saved run again."""

from dataclasses import dataclass
from pathlib import Path

from acttui.data.dataset import Progress, unwatched
from acttui.errors import about
from acttui.net.layers.base import Named
from acttui.scenario.file import read_event
from acttui.store.arrays import (
    CURVES,
    LATEST,
    REWIND,
    START,
    read_arrays,
    read_checkpoints,
    read_history,
)
from acttui.store.contents import Contents
from acttui.store.format_1 import read_format_1
from acttui.store.journal import JOURNAL, DamagedError, read_journal
from acttui.store.kept_data import kept_data
from acttui.store.runs import SavedRun
from acttui.timeline.branching_run import BranchingRun
from acttui.timeline.timeline import Branch
from acttui.train.limits import blas_threads
from acttui.train.trainer import Position


@dataclass(frozen=True)
class Reopened:
    run: BranchingRun
    goal: Position
    """Where the run stood. After a crash the cursor is short of it, and must catch up."""
    notes: list[str]

    def caught_up(self, progress: Progress = unwatched) -> BranchingRun:
        cursor = self.run.cursor
        with blas_threads(self.run.scenario.settings.threads):
            while not cursor.reached(self.goal):
                progress("training to where it stood", cursor.step / max(self.goal.step, 1))
                cursor.stride(self.goal)
            cursor.recall_divergence()
        return self.run


def reopen(run: SavedRun, progress: Progress = unwatched) -> Reopened:
    with about(run.label):
        read = read_format_1 if run.journal().is_format_1 else _read_format_2
        return rebuild(read(run.folder, progress))


def _read_format_2(folder: Path, progress: Progress) -> Contents:
    notes = []

    def checkpoints(name: str) -> Named | None:
        try:
            return read_arrays(folder / name) if (folder / name).exists() else None
        except DamagedError:
            notes.append(f"Its {name} was damaged, so those steps are trained again.")
            return None

    # Read last, the journal is never older than the rest, even while another instance saves.
    latest, rewind, curves = checkpoints(LATEST), checkpoints(REWIND), read_arrays(folder / CURVES)
    journal = read_journal(folder)
    scenario = journal.as_scenario(folder)
    data = kept_data(journal.data, scenario.settings, progress)
    start = read_arrays(folder / START) if journal.has_start else None
    return Contents(journal, scenario, data, start, curves, latest, rewind, notes)


def rebuild(saved: Contents) -> Reopened:
    live = BranchingRun(saved.scenario, saved.data, saved.start)
    timeline, cursor = live.timeline, live.cursor
    layout, origin = cursor.state.layout, timeline.origin.snapshot
    goal = Position(*saved.journal.position)
    try:
        timeline.branches[:] = _branches(saved)
        cursor.follow(timeline.branches[0])
        if saved.rewind:
            timeline.keep(read_checkpoints(saved.rewind, layout, origin))
        if saved.latest:
            (latest,) = read_checkpoints(saved.latest, layout, origin)
            cursor.go_to(latest, timeline.branches[latest.branch])
        cursor.head_for(timeline.branches[saved.journal.branch], goal)
    except (KeyError, IndexError, ValueError) as error:
        raise DamagedError(JOURNAL, f"the other files do not match it: {error}") from None
    return Reopened(live, goal, saved.notes)


def _branches(saved: Contents) -> list[Branch]:
    branches: list[Branch] = []
    for number, it in enumerate(saved.journal.branches):
        start, end = Position(*it.start), Position(*it.end)
        changes = [read_event(table, at) for at, table in enumerate(it.changes, 1)]
        history = read_history(saved.curves, number, saved.scenario.settings.hidden)
        if it.parent is not None:
            parent = branches[it.parent]
            changes = parent.events[: start.made] + changes
            history = history or parent.history.until(start.step)
        if history is None:
            raise KeyError("the first branch has no curves")
        branches.append(Branch(number, it.parent, start, end, changes, history, it.diverges))
    return branches
