"""`acttui export`."""

from pathlib import Path

from acttui.cli.arguments import check_outputs, scenario_or_data
from acttui.cli.progress import progress_bar
from acttui.cli.replaying import play
from acttui.cli.report import say
from acttui.errors import InputError, about
from acttui.export.formats import FORMATS, check_export, files_of
from acttui.store.saved_format import read_session
from acttui.store.saved_runs import LATEST, SavedRun, find_run, saved_runs
from acttui.train.replay import Outcome
from acttui.train.trainer import blas_threads

_IN_A_FOLDER = {"script": "model.py", "metrics": "metrics.csv", "scenario": "scenario.toml"}


def export_run(
    what: str, assignments: list[str], paths: dict[str, Path], folder: Path | None, force: bool
) -> None:
    is_saved = what == LATEST or any(what in (it.id, it.name) for it in saved_runs())
    if is_saved and assignments:
        raise InputError("--set is for scenarios; a saved run is exported as it is")
    source = find_run(what) if is_saved else scenario_or_data(what, assignments)
    if folder or not paths:
        folder = folder or Path(f"{Path(what).stem}-export")
        paths = {kind: folder / name for kind, name in _IN_A_FOLDER.items()} | paths
    check_outputs(paths.values(), [source.scenario() if isinstance(source, SavedRun) else source])
    for kind, path in paths.items():
        check_export(kind, path, force)

    outcome = _reopen(source) if isinstance(source, SavedRun) else play(source, curves=True)
    name = source.label if isinstance(source, SavedRun) else source.name
    say(f"{name}: {outcome.scenario.settings.source} at step {outcome.result.step:,}")
    for kind, path in paths.items():
        FORMATS[kind].write(outcome, path)
        for file in files_of(kind, path):
            say(f"Wrote {file}")


def _reopen(run: SavedRun) -> Outcome:
    with progress_bar() as progress, about(run.label):
        reopened = read_session(run.folder, progress)
        if not reopened.same_data:
            say("Note: the data has changed since the run was saved.")
    session = reopened.session
    with blas_threads(session.scenario.settings.threads):
        session.runner.run_to(reopened.goal)
        session.runner.recall_divergence()
        return session.outcome()
