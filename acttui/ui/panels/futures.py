"""A what-if: several futures from the same weights, on the same batches."""

from acttui.draw.canvas import BOLD, Area, clipped
from acttui.draw.chart import LETTERS, Chart, Scale
from acttui.draw.marks import meter
from acttui.protocol.frame import Race
from acttui.protocol.probes import Curves
from acttui.text import number
from acttui.ui.context import Context, bound
from acttui.ui.panels.prediction import score_text


def draw_future_losses(area: Area, context: Context, race: Race) -> None:
    palette = area.palette
    inside = area.box("What if", ("training loss, from the same weights and batches", palette.dim))
    seen = context.ask(Curves())
    if seen is None or inside.empty:
        return
    furthest = max(int(curve.steps[-1]) for curve in seen.futures)
    parted = race.parted_at
    # The futures get most of the width, with a little of the shared past before them.
    reach = Scale.of_steps(furthest - parted).high
    x = Scale(max(parted - reach / 4, 0), parted + 1.04 * reach)
    y = Scale.around(
        *(it.train[it.steps >= x.low] for it in seen.futures), log=context.chosen.log_loss
    )
    chart = Chart(inside, x, y)
    chart.grid()
    order = sorted(range(len(seen.futures)), key=lambda index: index == race.chosen)
    for index in order:
        curve = seen.futures[index]
        since = curve.steps >= parted
        chart.line(curve.steps[since], curve.train[since], int(palette.nth(index)))
    shared = (seen.current.steps >= x.low) & (seen.current.steps <= parted)
    chart.line(seen.current.steps[shared], seen.current.train[shared], palette.dim)
    chart.vertical(parted, palette.faint)
    chart.letters([(curve.steps, curve.train) for curve in seen.futures])


def draw_future_table(area: Area, context: Context, race: Race) -> None:
    palette, frame = area.palette, context.frame
    inside = area.box("Futures")
    held_out = bool(frame.reading.test.rows)
    extra = max(inside.width - 78, 0) // 2
    bar = min(extra, 24)
    ends = (32, 43, 55, 64, 75 + bar)
    names = ("train loss", "test loss", "test" if held_out else "train", "dead", "inactive")
    for end, name in zip(ends, names, strict=True):
        inside.right(end, 0, name, palette.dim)
    for index, future in enumerate(race.futures):
        row, reading = inside.part(0, index + 1, height=1), future.reading
        row.on_click(f"choose_future({index})")
        if index == race.chosen:
            row.highlight()
            row.text(0, 0, "▶", palette.accent)
        row.text(
            2, 0, f"{LETTERS[index]} {clipped(future.label, 18)}", int(palette.nth(index)), BOLD
        )
        dead, inactive = (
            sum(getattr(it, state) for it in reading.layers) for state in ("dead", "inactive")
        )
        cells = (
            "diverged" if future.diverged else context.about + number(reading.train.loss),
            context.about + number(reading.test.loss),
            score_text(context, reading.test if held_out else reading.train),
            bound(dead, reading.exact),
            bound(inactive, reading.exact),
        )
        for end, cell in zip(ends, cells, strict=True):
            row.right(end, 0, cell, palette.bad if future.diverged else None)
        meter(row.part(ends[3] + 1, 0, bar - 1), reading.share("dead"), palette.bad)
        meter(row.part(ends[4] + 1, 0, bar - 1), reading.share("inactive"), palette.warning)
