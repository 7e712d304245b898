"""Finding, naming, locking and removing saved runs."""

import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from acttui.errors import InputError, about, unknown
from acttui.scenario.scenario import Scenario
from acttui.store.folders import runs_folder
from acttui.store.journal import JOURNAL, Journal, read_journal
from acttui.store.kept_data import files_claimed_by, remove_unclaimed
from acttui.text import printable, quoted
from acttui.writing import write_whole

LATEST = "latest"


@dataclass(frozen=True)
class SavedRun:
    folder: Path

    @staticmethod
    def new() -> "SavedRun":
        return SavedRun(runs_folder() / secrets.token_hex(4))

    def lock(self) -> FileLock:
        return FileLock(self.folder / "lock", blocking=False)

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

    def data_size(self) -> int:
        return sum(file.stat().st_size for file in files_claimed_by(self.folder) if file.exists())

    def journal(self) -> Journal:
        return read_journal(self.folder)

    def scenario(self) -> Scenario:
        with about(self.label):
            return self.journal().as_scenario(self.folder)

    def rename(self, name: str) -> None:
        if not name.strip() or name != printable(name) or len(name) > 60:
            raise InputError("a name must be 1 to 60 printable characters")
        if name == LATEST:
            raise InputError(f"{quoted(name)} always means the latest run; choose another name")
        if any(name in (run.id, run.name) and run != self for run in saved_runs()):
            raise InputError(f"another run is already called {quoted(name)}")
        write_whole(self.folder / "name", name)

    def remove(self) -> None:
        with about(self.label):
            try:
                with self.lock():
                    (self.folder / JOURNAL).unlink(missing_ok=True)
            except Timeout:
                raise InputError("it is open in another acttui; quit that first") from None
            shutil.rmtree(self.folder)
            remove_unclaimed()


def saved_runs() -> list[SavedRun]:
    """The latest first."""
    dated = []
    for journal in runs_folder().glob(f"*/{JOURNAL}"):
        with suppress(OSError):  # another instance may be removing it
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


def is_saved_run(name: str) -> bool:
    return name == LATEST or any(name in (run.id, run.name) for run in saved_runs())
