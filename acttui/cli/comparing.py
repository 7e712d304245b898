"""`acttui compare`."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from acttui.cli.arguments import scenario_or_data
from acttui.cli.comparison_report import print_curves, print_duels, print_ranking
from acttui.cli.interrupts import finishing_up, interrupted
from acttui.cli.progress import progress_bar
from acttui.cli.report import put, say
from acttui.compare.pool import run_all
from acttui.compare.variants import CURVE_SEEDS, Variant, plan, ranked
from acttui.crew import usable_cores
from acttui.errors import InputError
from acttui.export.figures import write_curves_figure
from acttui.export.formats import plan_exports, protected_paths
from acttui.guard import Guard, Output
from acttui.protocol.kinds import show_value
from acttui.scenario.result import Result
from acttui.scenario.settings import SETTINGS
from acttui.text import counted, spreadsheet_safe

_CSV_FIELDS = (
    *("seed", "status", "passed", "step", "train_loss", "test_loss"),
    *("train_accuracy", "test_accuracy", "train_r2", "test_r2"),
    *("dead_fraction", "inactive_fraction", "weights_sha256"),
    *("validation_loss", "best_step"),
)
_MOST_CURVES = 6


def train_variants(
    variants: list[Variant], seeds: int, jobs: int | None
) -> Iterator[tuple[Variant, Result]]:
    """Each run as it finishes, until all have or the command is interrupted."""
    total, cores = seeds * len(variants), min(jobs or usable_cores(), usable_cores())
    with progress_bar() as progress:

        def watch(done: float) -> bool:
            progress(f"{int(done):,} of {total:,} runs", done / total)
            return interrupted()

        yield from run_all(variants, seeds, cores, watch)


@contextmanager
def _csv_rows(output: Output | None) -> Iterator[Any]:
    """The rows that were written are kept, even if the comparison then fails."""
    if output is None:
        yield None
        return
    failure = None
    with output.writing() as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        try:
            yield csv.writer(file)
        except (InputError, KeyboardInterrupt) as error:
            failure = error
    if failure:
        raise failure


def _csv_row(variant: Variant, result: Result) -> list[object]:
    chosen = [show_value(it) if isinstance(it, tuple) else it for it in variant.values.values()]
    return [*map(spreadsheet_safe, chosen), *(getattr(result, name) for name in _CSV_FIELDS)]


def compare_variants(
    name: str | None,
    assignments: list[str],
    vary: list[str],
    seeds: int,
    jobs: int | None,
    as_json: bool,
    table: Path | None,
    figure: Path | None,
    force: bool,
) -> None:
    scenario = scenario_or_data(name, SETTINGS.parse(assignments))
    choices = [SETTINGS.parse_choices(it) for it in vary]
    variants = plan(scenario, choices, seeds)
    guard = Guard(protected_paths([scenario, *(it.scenario for it in variants)]), force)
    outputs = dict(plan_exports(guard, {"metrics": table, "figure": figure}))

    with finishing_up():
        with _csv_rows(outputs.get("metrics")) as rows:
            if rows:
                rows.writerow([*(key for key, _ in choices), *_CSV_FIELDS])
            for variant, result in train_variants(variants, seeds, jobs):
                if rows:
                    rows.writerow(_csv_row(variant, result))
                if as_json:
                    put(result.to_json(variant=variant.values) + "\n")
        order = ranked(variants)
        trained = [it for it in order[:_MOST_CURVES] if it.scenario.settings.last_step]
        curves = {variant.label: variant.median_curve() for variant in trained}
        if figure and order:
            write_curves_figure(scenario.title or scenario.name, curves, outputs["figure"])
    if as_json:
        return
    if interrupted():
        say(f"Interrupted after {counted(sum(it.runs for it in variants), 'run')}.")
    if order:
        print_ranking(order)
        print_duels(order)
    if curves:
        print_curves(curves, min(order[0].runs, CURVE_SEEDS))
