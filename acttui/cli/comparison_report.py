"""A comparison as printed: the ranking, the seed-by-seed tests and the curves."""

import math
import shutil
from collections.abc import Callable

import numpy as np
lazy from rich.console import Console
lazy from rich.segment import Segments

from acttui.arrays import Array
from acttui.cli.report import print_table, put, say
from acttui.compare.variants import Duel, Variant, threshold
from acttui.text import MISSING, counted, listing, number, percent
lazy from acttui.draw.canvas import Canvas
lazy from acttui.draw.chart import LETTERS, Chart, Scale
lazy from acttui.draw.encode import row_segments
lazy from acttui.draw.palette import Palette


def _spread(values: Array, show: Callable[[float], str]) -> str:
    known = values[~np.isnan(values)]
    if not len(known):
        return MISSING
    return (
        f"{show(float(np.median(known)))} ({show(float(known.min()))}–{show(float(known.max()))})"
    )


def print_ranking(order: list[Variant]) -> None:
    first = order[0]
    part = "/".join(sorted({it.ranked_on for it in order}))
    scored_on = f"{first.scored_on} " if first.scored_on != first.ranked_on else ""
    seeds = counted(max(it.runs for it in order), "seed")
    say(f"{first.scenario.name}: median (range) over {seeds}, best first")
    rows = [
        [
            "variant",
            f"{part} loss",
            scored_on + ("R²" if first.regression else "accuracy"),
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
    if any(it.loss_scale != 1 for it in order):
        say("The variants scale the target differently, so losses are in its own units.")
    if any(it.scenario.is_length_chosen for it in order):
        steps_of_each = listing([it.scenario.settings.last_step for it in order], 12)
        say(f"With so few rows, cross-validation chose their steps: {steps_of_each}.")
    for name in first.values:
        if steps := [it.step for it in first.scenario.events if name in it.values]:
            say(f"An event sets {name} at step {steps[0]:,}, in every variant alike.")
    if first.values.keys() & {"source", "target", "task"}:
        say("The variants learn different things, so their losses are not comparable.")


def print_duels(order: list[Variant]) -> None:
    best, rivals = order[0], order[1:]
    if not rivals:
        return
    bar = threshold(len(order))
    say(f"Seed by seed, {best.label} has a lower loss than")
    for rival in rivals:
        duel = Duel.between(best, rival)
        verdict = "a real difference" if duel.p_value < bar else "within the noise"
        say(
            f"  {rival.label} on {duel.wins} of {duel.seeds} seeds: {verdict} "
            f"(sign test, p = {number(duel.p_value, 2)})"
        )
    say(f"The threshold for {len(order)} variants is p < {number(bar, 2)}.")
    needed = math.floor(math.log2(2 / bar)) + 1
    if best.runs < needed:
        say(f"With so few seeds no difference can show as real; raise --seeds to {needed} or more.")


def print_curves(curves: dict[str, tuple[Array, Array]], seeds: int) -> None:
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
        legend.text(2, index, f"{LETTERS[index]} {label}", ink)
    chart.letters(list(curves.values()))
    console = Console()
    with console.capture() as drawn:
        for y in range(canvas.area.height):
            console.print(Segments(row_segments(canvas.cells, y)), crop=False, end="")
            console.print()
    put(drawn.get())
