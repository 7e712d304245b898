"""`acttui compare`."""

import csv
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from acttui.arrays import Array
from acttui.cli.arguments import check_outputs, scenario_or_data
from acttui.cli.progress import progress_bar
from acttui.cli.report import print_table, say
from acttui.errors import InputError
from acttui.export.figures import write_curves_figure
from acttui.export.formats import check_export
from acttui.files import replacing
from acttui.run.compare import (
    CURVE_SEEDS,
    MAX_SEEDS,
    Duel,
    Variant,
    available_cores,
    plan,
    ranked,
    run_all,
)
from acttui.run.result import Result
from acttui.run.settings import parse_choices, show_value
from acttui.text import MISSING, counted, number, percent, spreadsheet_safe

_CSV_FIELDS = (
    *("seed", "status", "passed", "step", "train_loss", "test_loss", "train_accuracy"),
    *(
        "test_accuracy",
        "train_r2",
        "test_r2",
        "dead_fraction",
        "inactive_fraction",
        "weights_sha256",
    ),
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
            _print_ranking(order)
            _print_duels(order)
        if curves:
            _print_curves(curves, min(order[0].runs, CURVE_SEEDS))
    if figure and order:
        write_curves_figure(scenario.title or scenario.name, curves, figure)
    return 0 if finished else _INTERRUPTED


def _spread(values: Array, show: Callable[[float], str]) -> str:
    known = values[~np.isnan(values)]
    if not len(known):
        return MISSING
    return (
        f"{show(float(np.median(known)))} ({show(float(known.min()))}–{show(float(known.max()))})"
    )


def _print_ranking(order: list[Variant]) -> None:
    first = order[0]
    part = (
        "test"
        if all(it.held_out for it in order)
        else "train"
        if not any(it.held_out for it in order)
        else "test/train"
    )
    seeds = counted(max(it.runs for it in order), "seed")
    say(f"{first.scenario.name}: median (range) over {seeds}, best first")
    rows = [
        [
            "variant",
            f"{part} loss",
            "R²" if first.regression else "accuracy",
            "dead",
            "inactive",
            "diverged",
            "passed",
        ]
    ]
    for variant in order:
        rows.append(
            [
                variant.label,
                _spread(variant.figure("loss"), number),
                _spread(
                    variant.figure("score"),
                    number if variant.regression else lambda it: percent(it, 1),
                ),
                *(
                    percent(float(np.median(variant.figure(f"{it}_fraction"))))
                    for it in ("dead", "inactive")
                ),
                str(variant.diverged),
                f"{variant.passed}/{variant.runs}",
            ]
        )
    print_table(rows, left=(0, 1, 2))


def _print_duels(order: list[Variant]) -> None:
    best, rivals = order[0], order[1:]
    if rivals:
        say(f"Seed by seed, {best.label} has a lower loss than")
    for rival in rivals:
        duel = Duel.between(best, rival)
        # Holding the best against many rivals gives luck many chances, so the bar is raised.
        clear = duel.p_value * len(rivals) < 0.05
        verdict = "a real difference" if clear else "within the noise"
        say(
            f"  {rival.label} on {duel.wins} of {duel.seeds} seeds: {verdict} "
            f"(sign test, p = {number(duel.p_value, 2)})"
        )


def _print_curves(curves: dict[str, tuple[Array, Array]], seeds: int) -> None:
    from rich.console import Console
    from rich.segment import Segments

    from acttui.draw.canvas import Canvas
    from acttui.draw.chart import LETTERS, Chart, Scale
    from acttui.draw.encode import row_segments
    from acttui.draw.palette import Palette

    palette = Palette.of_terminal()
    canvas = Canvas(min(shutil.get_terminal_size().columns, 110), 16 + len(curves), palette)
    plot, legend = canvas.area.cut_top(16)
    inside = plot.box("Batch loss", (f"median of {counted(seeds, 'seed')}", palette.dim))
    last = max(int(steps[-1]) for steps, _ in curves.values())
    chart = Chart(
        inside,
        Scale(0, 1.03 * last + 1),
        Scale.around(*(it for _, it in curves.values()), log=True),
    )
    for index, (label, (steps, losses)) in enumerate(curves.items()):
        ink, finite = int(palette.nth(index)), np.isfinite(losses)
        chart.line(steps[finite], losses[finite], ink)
        chart.letter(steps, losses, index)
        legend.text(2, index, f"{LETTERS[index]} {label}", ink)
    console = Console()
    for y in range(canvas.area.height):
        console.print(Segments(row_segments(canvas.cells, y)), crop=False, end="")
        console.print()
