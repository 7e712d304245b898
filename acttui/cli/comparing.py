"""`acttui compare`."""

import csv
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from acttui.cli.arguments import check_outputs, scenario_or_data
from acttui.cli.comparison_report import print_curves, print_duels, print_ranking
from acttui.cli.progress import progress_bar
from acttui.cli.report import say
from acttui.compare.pool import available_cores, run_all
from acttui.compare.variants import (
    CURVE_SEEDS,
    MAX_SEEDS,
    Variant,
    plan,
    ranked,
)
from acttui.errors import InputError
from acttui.export.figures import write_curves_figure
from acttui.export.formats import check_export
from acttui.files import replacing
from acttui.scenario.result import Result
from acttui.scenario.settings import parse_choices, show_value
from acttui.text import counted, spreadsheet_safe

_CSV_FIELDS = (
    *("seed", "status", "passed", "step", "train_loss", "test_loss"),
    *("train_accuracy", "test_accuracy", "train_r2", "test_r2"),
    *("dead_fraction", "inactive_fraction", "weights_sha256"),
)
_MOST_CURVES = 6
_INTERRUPTED = 130


def train_variants(
    variants: list[Variant], seeds: int, jobs: int | None, each: Callable[[Variant, Result], object]
) -> bool:
    """False if ctrl+c cut it short. What had finished is in the variants either way."""
    if seeds > MAX_SEEDS:
        raise InputError(f"--seeds is over the limit of {MAX_SEEDS:,}")
    total = seeds * len(variants)
    with progress_bar() as progress:

        def show(done: float) -> None:
            progress(f"{int(done):,} of {total:,} runs", done / total)

        runs = run_all(variants, seeds, min(jobs or available_cores(), available_cores()), show)
        try:
            for variant, result in runs:
                each(variant, result)
        except KeyboardInterrupt:
            return False
        finally:
            runs.close()
    return True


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
) -> int:
    scenario, choices = scenario_or_data(name, assignments), [parse_choices(it) for it in vary]
    check_outputs([table, figure], [scenario])
    for kind, path in (("metrics", table), ("figure", figure)):
        if path:
            check_export(kind, path, force)
    variants = plan(scenario, choices)

    with ExitStack() as files:
        rows = None
        if table:
            scratch = files.enter_context(replacing(table))
            rows = csv.writer(files.enter_context(scratch.open("w", newline="", encoding="utf-8")))
            rows.writerow([*(key for key, _ in choices), *_CSV_FIELDS])

        def write(variant: Variant, result: Result) -> None:
            if as_json:
                print(result.to_json(variant=variant.values), flush=True)
            if rows:
                chosen = [
                    show_value(it) if isinstance(it, tuple) else it
                    for it in variant.values.values()
                ]
                rows.writerow(
                    [*map(spreadsheet_safe, chosen), *(getattr(result, it) for it in _CSV_FIELDS)]
                )

        finished = train_variants(variants, seeds, jobs, write)

    order = ranked(variants)
    curves = {
        it.label: it.median_curve() for it in order[:_MOST_CURVES] if it.scenario.settings.last_step
    }
    if not as_json:
        if not finished:
            say(f"Interrupted after {counted(sum(it.runs for it in variants), 'run')}.")
        if order:
            print_ranking(order)
            print_duels(order)
        if curves:
            print_curves(curves, min(order[0].runs, CURVE_SEEDS))
    if figure and order:
        write_curves_figure(scenario.title or scenario.name, curves, figure)
    return 0 if finished else _INTERRUPTED
