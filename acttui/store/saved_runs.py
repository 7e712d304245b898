"""The folder of saved runs: finding, naming, locking, saving and pruning them."""

import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from acttui.errors import InputError, about, unknown
from acttui.files import write_whole
from acttui.scenario.file import from_document
from acttui.scenario.scenario import Scenario
from acttui.store.saved_format import (
    ARRAYS,
    JOURNAL,
    Journal,
    arrays_bytes,
    journal_bytes,
    read_journal,
)
from acttui.text import printable, quoted
from acttui.timeline.session import Session
from acttui.timeline.timeline import Position

LATEST = "latest"
KEPT_RUNS, KEPT_BYTES = 50, 1_000_000_000
_SAVE_EVERY = 2.0
_CHECKPOINT_BYTES_RUNNING, _CHECKPOINT_BYTES_AT_CLOSE = 1_000_000, 16_000_000


def runs_folder() -> Path:
    return user_state_path("acttui", appauthor=False) / "runs"


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / "lock", blocking=False)


@dataclass(frozen=True)
class SavedRun:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def name(self) -> str:
        try:
            return printable((self.folder / "name").read_text("utf-8", "replace"))
        except FileNotFoundError:
            return ""

    @property
    def label(self) -> str:
        return f"run {self.name or self.id}"

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.iterdir())

    def journal(self) -> Journal:
        return read_journal(self.folder)

    def scenario(self) -> Scenario:
        with about(self.label):
            journal = self.journal()
            return from_document(journal.scenario, journal.name, self.folder)

    def rename(self, name: str) -> None:
        if not name.strip() or name != printable(name) or len(name) > 60:
            raise InputError("a name must be 1 to 60 printable characters")
        if name == LATEST or any(
            name in (run.id, run.name) and run != self for run in saved_runs()
        ):
            raise InputError(f"another run is already called {quoted(name)}")
        write_whole(self.folder / "name", name)

    def remove(self) -> None:
        with about(self.label):
            try:
                with _lock(self.folder):
                    (self.folder / JOURNAL).unlink(missing_ok=True)
            except Timeout:
                raise InputError("it is open in another acttui; quit that first") from None
            shutil.rmtree(self.folder)


def saved_runs() -> list[SavedRun]:
    """The latest first."""
    dated = []
    for journal in runs_folder().glob(f"*/{JOURNAL}"):
        with suppress(OSError):  # another instance may be pruning
            dated.append((journal.stat().st_mtime_ns, journal.parent))
    return [SavedRun(folder) for _, folder in sorted(dated, reverse=True)]


def find_run(wanted: str | None) -> SavedRun:
    """By name or id. None is the latest."""
    runs = saved_runs()
    if not runs:
        raise InputError("there are no saved runs yet; `acttui` starts one")
    for run in runs:
        if wanted in (None, LATEST, run.id) or (wanted and wanted == run.name):
            return run
    raise unknown("run", str(wanted), [run.name or run.id for run in runs])


def prune() -> None:
    """Remove the oldest unnamed runs past the bounds. What cannot be read is left alone."""
    count = size = 0
    for run in saved_runs():
        with suppress(InputError, OSError):
            if not run.name and run.journal():
                count, size = count + 1, size + run.size()
                if count > KEPT_RUNS or (size > KEPT_BYTES and count > 1):
                    run.remove()


class Saver:
    """Keeps one session on disk while it runs. A run that is open elsewhere goes on as a copy."""

    def __init__(self, session: Session, resumed: SavedRun | None = None) -> None:
        self._session = session
        self.run = resumed or self._new_run()
        self._lock = _lock(self.run.folder)
        try:
            if resumed:
                self._lock.acquire()
        except OSError:  # held by another instance, or on a read-only disk
            self.run = self._new_run()
            self._lock = _lock(self.run.folder)
        self._has_arrays = self.run == resumed
        self._saved: object = None
        self._journal_due = self._arrays_due = 0.0
        self.problem = ""
        """Why the last save failed, if it did."""

    @staticmethod
    def _new_run() -> SavedRun:
        return SavedRun(runs_folder() / secrets.token_hex(4))

    def _state(self, position: Position) -> object:
        return self._session.runner.branch.number, position, len(self._session.timeline.branches)

    def note(self, position: Position) -> None:
        """Write the journal, which is small. Call it before a change is shown."""
        if self._state(position) != self._saved:
            with self._saving():
                self._write(position, None if self._has_arrays else 0)

    def is_behind(self, position: Position) -> bool:
        return self._state(position) != self._saved

    def save_if_due(self, position: Position) -> None:
        started = time.monotonic()
        if started < self._journal_due or not self.is_behind(position):
            return
        self._journal_due = started + _SAVE_EVERY
        with_arrays = started >= self._arrays_due or not self._has_arrays
        with self._saving():
            self._write(position, _CHECKPOINT_BYTES_RUNNING if with_arrays else None)
        if with_arrays:  # a huge network writes them less often; the journal can rebuild the rest
            self._arrays_due = started + 50 * (time.monotonic() - started)

    def close(self, position: Position) -> None:
        with self._saving():
            self._write(position, _CHECKPOINT_BYTES_AT_CLOSE)
            for leftover in self.run.folder.glob(".partial-*"):
                leftover.unlink()
        prune()
        self._lock.release()

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            with about(None):
                yield
            self.problem = ""
        except InputError as error:
            self.problem = str(error)

    def _write(self, position: Position, checkpoint_bytes: int | None) -> None:
        folder, first = self.run.folder, not self._has_arrays
        if not self._lock.is_locked:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._lock.acquire()
        # Arrays may refer only to what the journal holds, and a run is listed once it has a
        # journal. So the journal goes first, but for the very first time.
        files = {JOURNAL: journal_bytes(self._session, position)}
        if checkpoint_bytes is not None:
            files[ARRAYS] = arrays_bytes(self._session, checkpoint_bytes)
        for name in reversed(files) if first else files:
            write_whole(folder / name, files[name])
        self._has_arrays, self._saved = True, self._state(position)
        if first:
            prune()
