"""`acttui fix`."""

from pathlib import Path
from typing import Any

import msgspec

from acttui.cli.arguments import run_or_scenario
from acttui.cli.interrupts import finishing_up, interrupted
from acttui.cli.outcomes import allowed_exports, run_to_its_end, write_files
from acttui.cli.progress import progress_bar
from acttui.cli.report import print_table, put, say, say_all
from acttui.data.dataset import Progress
from acttui.repair.patient import as_scenario
from acttui.repair.search import Search
from acttui.repair.trial import Trial
from acttui.repair.words import in_order, nothing_to_fix, outcome_of, verdict
from acttui.scenario.report import finding_lines, score_text
from acttui.scenario.result import Result, finite
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import SETTINGS
from acttui.text import counted, number, percent
from acttui.train.limits import blas_threads
from acttui.train.replay import Outcome

_MOST_LISTED = 16


def fix(
    what: str,
    assignments: list[str],
    budget: int | None,
    as_json: bool,
    out: Path | None,
    force: bool,
) -> int:
    source = run_or_scenario(what, SETTINGS.parse(assignments))
    scenario = source if isinstance(source, Scenario) else source.scenario()
    exports = allowed_exports([scenario], {"scenario": out}, force)
    run, before = run_to_its_end(source)
    after, search = before, None
    if before.result.findings:
        with progress_bar() as progress, blas_threads(scenario.settings.threads):
            search = Search(run, before.case, before.findings, budget)
            with finishing_up():
                while not (search.is_over or interrupted()):
                    search.do_a_slice()
                    progress(
                        f"racing {counted(len(search.trials), 'cure')}",
                        search.spent / search.budget,
                    )
                search.stop()
                if winner := search.winner:
                    after = _treated(search, winner, progress)

    causes = {it.kind for it in before.result.findings if not it.symptom_of}
    is_well = not {*causes, "not_learning"} & {it.kind for it in after.result.findings}
    with finishing_up():
        if as_json:
            put(_as_json(before, after, search))
        else:
            _report(before, after.result, search)
        if search is None or search.winner:
            write_files(after, exports, quietly=as_json)
    return 0 if is_well else 1


def _treated(search: Search, winner: Trial, progress: Progress) -> Outcome:
    run, goal = search.patient.treated(winner.cure, winner.last_step)
    while not run.cursor.reached(goal):
        progress("training with the cure", run.cursor.step / goal.step)
        run.cursor.stride(goal)
    run.scenario = as_scenario(run, goal.step)
    return run.outcome()


def _changes(winner: Trial) -> list[dict[str, Any]]:
    cure, place = winner.cure, winner.cure.start.place
    step = place.step if place else 0
    changes: list[dict[str, Any]] = []
    if cure.start.undoes or not (place or cure.moves):
        changes.append({"undo": cure.start.undoes or "the training so far", "step": step})
    changes += [
        {"setting": name, "value": value, "step": step} for name, value in cure.values.items()
    ]
    return changes or [{"setting": "steps", "value": winner.last_step, "step": step}]


def _tried(search: Search) -> list[dict[str, Any]]:
    return [
        {
            "label": trial.cure.label,
            "settings": trial.cure.values,
            "from_step": trial.began,
            "afresh": trial.cure.start.place is None,
            "steps": trial.last_step - trial.began,
            "judged_on": trial.judged_on,
            "score": finite(trial.score),
            "outcome": outcome_of(trial, search),
        }
        for trial in in_order(search)
    ]


def _as_json(before: Outcome, after: Outcome, search: Search | None) -> str:
    tried = _tried(search) if search else []
    changes = _changes(search.winner) if search and search.winner else []
    document = {"before": before.result, "after": after.result, "changes": changes, "tried": tried}
    return msgspec.json.encode(document).decode() + "\n"


def _standing(result: Result) -> str:
    part = "test" if result.data.test_rows else "train"
    guessing = f" (guessing {percent(result.baseline_accuracy, 1)})" if result.data.classes else ""
    best = (
        f", with the best weights, from step {result.best_step:,}" if result.kept == "best" else ""
    )
    return f"{part} {score_text(result, part)}{guessing} at step {result.step:,}{best}"


def _report(outcome: Outcome, after: Result, search: Search | None) -> None:
    before = outcome.result
    say(f"{before.scenario}: {_standing(before)}")
    if search is None:
        say(nothing_to_fix(outcome.case))
        return
    say_all(finding_lines(before, remedies=not search.winner))
    if trials := in_order(search):
        show = percent if before.data.classes else lambda it: number(round(it, 3))
        measure = f"{trials[0].judged_on} {'accuracy' if before.data.classes else 'R²'}"
        rows = [
            [it.cure.label, f"{it.last_step - it.began:,}", show(it.score), outcome_of(it, search)]
            for it in trials[:_MOST_LISTED]
        ]
        print_table([["tried", "steps", measure, "outcome"], *rows], left=(0, 3))
        if len(trials) > _MOST_LISTED:
            say(f"  and {len(trials) - _MOST_LISTED} more; --json lists them all")
    say(verdict(search))
    if search.winner:
        say(f"With it: {_standing(after)}")
        say_all(finding_lines(after))
