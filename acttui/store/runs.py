"""Finding saved runs: those of the built-in network, and those of watched programs."""

from dataclasses import dataclass

from acttui.errors import InputError, about
from acttui.scenario.scenario import Scenario
from acttui.store.journal import JOURNAL, Journal, read_journal
from acttui.store.kept_data import files_claimed_by, remove_unclaimed
from acttui.store.run_folder import LATEST, RunFolder, run_called
from acttui.store.watched import WatchedFolder


@dataclass(frozen=True)
class SavedRun(RunFolder):
    INDEX = JOURNAL
    IN_USE = "it is open in another acttui; quit that first"

    def data_size(self) -> int:
        return sum(file.stat().st_size for file in files_claimed_by(self.folder) if file.exists())

    def journal(self) -> Journal:
        return read_journal(self.folder)

    def saved_at(self) -> float:
        return self.journal().saved_at

    def scenario(self) -> Scenario:
        with about(self.label):
            return self.journal().as_scenario(self.folder)

    def remove(self) -> None:
        super().remove()
        with about(self.label):
            remove_unclaimed()


def saved_runs() -> list[SavedRun]:
    """The latest first."""
    return SavedRun.all()


def runs_of_both_kinds() -> list[SavedRun | WatchedFolder]:
    return [*SavedRun.all(), *WatchedFolder.all()]


def find_either(wanted: str | None) -> SavedRun | WatchedFolder:
    """By name or id. None is the latest."""
    runs = runs_of_both_kinds()
    if not runs:
        raise InputError("there are no saved runs yet; `acttui` starts one")
    if wanted is None or wanted == LATEST:
        return max(runs, key=lambda run: (run.folder / run.INDEX).stat().st_mtime_ns)
    return run_called(wanted, runs, "run")


def find_run(wanted: str | None) -> SavedRun:
    """Of the built-in network."""
    trained = saved_runs()
    run = trained[0] if trained and wanted in (None, LATEST) else find_either(wanted)
    if isinstance(run, WatchedFolder):
        raise InputError(f"{run.label} is a watched program, whose weights acttui does not keep")
    return run


def is_saved_run(name: str) -> bool:
    return name == LATEST or any(run.is_called(name) for run in runs_of_both_kinds())
