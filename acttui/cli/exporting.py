"""`acttui export`."""

from dataclasses import replace
from pathlib import Path

from acttui.cli.arguments import run_or_scenario
from acttui.cli.outcomes import allowed_exports, outcome_at, outcome_of, write_files
from acttui.cli.report import say, warn
from acttui.protocol.kinds import whole
from acttui.scenario.lessons import load_lesson, parts_of
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import MAX_STEPS, SETTINGS
from acttui.writing import is_stream
lazy from acttui.export.handout import doubts_about, write_handout

_STEP = replace(whole(0, MAX_STEPS), wants="a step's number, or best")
_IN_A_FOLDER = {"script": "model.py", "metrics": "metrics.csv", "scenario": "scenario.toml"}


def export_run(
    what: str,
    assignments: list[str],
    paths: dict[str, Path],
    folder: Path | None,
    step: str | None,
    force: bool,
) -> None:
    wanted = None if step in (None, "best") else _STEP.parsed("--step", str(step))
    source = run_or_scenario(what, SETTINGS.parse(assignments))
    if folder or not paths:
        folder = folder or Path(f"{Path(what).stem}-export")
        paths = {kind: folder / name for kind, name in _IN_A_FOLDER.items()} | paths
    scenario = source if isinstance(source, Scenario) else source.scenario()
    exports = allowed_exports([scenario], paths, force)

    outcome = outcome_of(source, curves=True) if step is None else outcome_at(source, wanted)
    name = source.name if isinstance(source, Scenario) else source.label
    quietly = any(is_stream(output.path) for _, output in exports)  # it may be standard output
    if not quietly:
        say(f"{name}: {scenario.settings.source} at step {outcome.result.step:,}")
        if outcome.result.kept == "best":
            best = outcome.result.best_step
            say(f"The weights are the best, from step {best:,}; --step takes others.")
    for note in outcome.result.notes:
        warn(note)
    write_files(outcome, exports, quietly)


def export_handout(name: str, path: Path, force: bool) -> None:
    lesson = load_lesson(name)
    for written in write_handout(lesson, path, force):
        say(f"Wrote {written}")
    for part in parts_of(lesson):
        for doubt in doubts_about(part):
            warn(doubt)
