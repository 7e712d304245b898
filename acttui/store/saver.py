"""Keeps a run on disk while it runs. docs/saved-runs.md describes the files."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from acttui.errors import InputError, about
from acttui.store.arrays import (
    CURVES,
    LATEST,
    REWIND,
    START,
    checkpoint_tensors,
    curve_tensors,
    write_arrays,
)
from acttui.store.format_1 import ARRAYS
from acttui.store.journal import JOURNAL, journal_bytes
from acttui.store.kept_data import keep_data
from acttui.store.runs import SavedRun
from acttui.store.space import make_room
from acttui.timeline.branching_run import BranchingRun
from acttui.train.trainer import Position
from acttui.writing import PARTIAL, write_whole

_SAVE_EVERY, _REWIND_EVERY = 2.0, 30.0
_REWIND_BYTES = 16_000_000
_BYTES_A_SECOND = 10_000_000  # a fiftieth of what a disk takes


class Saver:
    """A run that is open elsewhere goes on as a copy."""

    def __init__(self, live: BranchingRun, resumed: SavedRun | None = None) -> None:
        self._live = live
        self.run = resumed or SavedRun.new()
        self._lock = self.run.lock()
        try:
            if resumed:
                self._lock.acquire()
        except OSError:  # held by another instance, or on a read-only disk
            self.run = SavedRun.new()
            self._lock = self.run.lock()
        self._is_whole = self.run == resumed and not self.run.journal().is_format_1
        self.lesson = resumed.journal().lesson if resumed else None
        self._saved: tuple[object, ...] = ()
        self._noted: tuple[object, ...] = ()
        self.saved_step = live.cursor.step if resumed else None
        """The step of the last good save, if there has been one."""
        self._journal_due = 0.0
        self._arrays_due = time.monotonic() + live.cursor.state.buffer.nbytes / _BYTES_A_SECOND
        self._rewind_due = time.monotonic() + _REWIND_EVERY
        self.problem = ""
        """Why the last save failed, if it did."""

    def _state(self, position: Position) -> tuple[object, ...]:
        return (
            position.step,
            position.made,
            self._live.cursor.branch.number,
            len(self._live.timeline.branches),
            self.lesson,
        )

    def note(self, position: Position, is_moving: bool) -> None:
        """Write the journal, which is small, before a change is shown. Mere steps can wait."""
        state, skipped = self._state(position), int(is_moving)
        if self._noted and state[skipped:] != self._noted[skipped:]:
            with self._saving():
                self._write_journal(position)
        self._noted = state

    def save_if_due(self, position: Position) -> None:
        started = time.monotonic()
        if started < self._journal_due or self._state(position) == self._saved:
            return
        self._journal_due = started + _SAVE_EVERY
        with self._saving():
            self._write_journal(position)
            if started >= self._arrays_due:
                self._write_arrays(rewind=started >= self._rewind_due)
                # A huge network writes them less often; the journal can rebuild the rest.
                self._arrays_due = started + 50 * (time.monotonic() - started)

    def save_all(self, position: Position) -> None:
        with self._saving():
            self._write_journal(position)
            self._write_arrays(rewind=True)
            for leftover in self.run.folder.glob(f"{PARTIAL}*"):
                leftover.unlink()

    def release(self) -> None:
        self._lock.release()
        make_room()

    def close(self, position: Position) -> None:
        self.save_all(position)
        self.release()

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            with about(None):
                yield
            self.problem = ""
        except InputError as error:
            self.problem = str(error)

    def _write_journal(self, position: Position) -> None:
        live, folder = self._live, self.run.folder
        if not self._lock.is_locked:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._lock.acquire()
        # A run is listed once it has a journal, so what it cannot open without goes first.
        if not self._is_whole:
            keep_data(live.data, folder)
            if live.start:
                write_arrays(folder / START, live.start)
            write_arrays(folder / CURVES, curve_tensors(live.timeline.branches))
            if (folder / ARRAYS).exists():
                self._write_arrays(rewind=True)
        write_whole(folder / JOURNAL, journal_bytes(live, position, self.lesson))
        (folder / ARRAYS).unlink(missing_ok=True)
        self._is_whole, self._saved, self.saved_step = True, self._state(position), position.step

    def _write_arrays(self, rewind: bool) -> None:
        """They may refer only to what the journal holds, so they follow it."""
        live, folder = self._live, self.run.folder
        timeline, layout = live.timeline, live.cursor.state.layout
        keep_data(live.data, folder)
        write_arrays(folder / CURVES, curve_tensors(timeline.branches))
        if live.cursor.step:
            latest = checkpoint_tensors([live.cursor.checkpoint(is_kept=False)], layout)
            write_arrays(folder / LATEST, latest)
        room = _REWIND_BYTES // timeline.origin.snapshot.buffer.nbytes
        others = sorted(timeline.checkpoints(), key=lambda it: (it.branch, it.position))
        if rewind and room and others:
            spread = others[:: -(-len(others) // room)]
            write_arrays(folder / REWIND, checkpoint_tensors(spread, layout))
            self._rewind_due = time.monotonic() + _REWIND_EVERY
