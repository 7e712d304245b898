"""How signals, gradients and updates change with depth."""

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, PAPER, Area
from acttui.draw.chart import Chart, Scale
from acttui.draw.marks import bars
from acttui.live.probes.layers import UpdateRatios
from acttui.live.probes.over_time import Curves
from acttui.text import counted, number
from acttui.ui.context import Context
from acttui.ui.panels.loss import mark_changes, step_scale


def draw(area: Area, context: Context) -> None:
    reading, palette = context.frame.reading, area.palette
    ratios = context.ask(UpdateRatios())
    if ratios is None:
        return
    # Title, a value for each layer, and the band that healthy networks usually keep to.
    panels = [
        (
            "Output spread (std)",
            [*_overflowed([it.std for it in reading.layers]), np.nan],
            (0.1, 10),
            palette.primary,
        ),
        (
            "Gradient norm",
            _overflowed([*(it.grad_norm for it in reading.layers), reading.output_grad_norm]),
            (1e-4, 10),
            palette.good,
        ),
        ("Update ÷ weights", ratios, (1e-5, 1e-2), palette.secondary),
    ]
    side_by_side = area.height < 18 or area.width // 3 >= Chart.GUTTER + 2 + len(ratios) * (
        1 if area.height < 24 else 6
    )
    if side_by_side and area.height >= 24 and reading.layers:
        area, below = area.cut_bottom(area.height * 2 // 5)
        _gradients_over_time(below, context)
    for place, (title, values, band, ink) in enumerate(panels):
        if side_by_side:
            start, stop = (area.width * it // 3 for it in (place, place + 1))
            panel = area.part(start, 0, stop - start)
        else:
            start, stop = (area.height * it // 3 for it in (place, place + 1))
            panel = area.part(0, start, height=stop - start)
        healthy = f"healthy {number(band[0])} to {number(band[1])}"
        sampled = "from a sample" * (place < 2 and not reading.exact)
        inside = panel.box(title, (sampled, palette.dim), footer=[(healthy, palette.dim)])
        _by_depth(inside, context, np.array(values), band, ink)


def _overflowed(values: list[float]) -> list[float]:
    """A figure that is not a number came from one that was too large."""
    return [np.inf if np.isnan(value) else value for value in values]


def _gradients_over_time(area: Area, context: Context) -> None:
    palette, last = area.palette, len(context.frame.reading.layers) - 1
    inks = {last: palette.accent, 0: palette.primary}
    names = [(f"layer {index + 1}", ink) for index, ink in sorted(inks.items())]
    inside = area.box("Gradient norm over time", *names)
    if seen := context.ask(Curves()):
        norms = seen.current.grad_norm
        chart = Chart(inside, step_scale(context), Scale.around(norms[:, list(inks)], log=True))
        chart.grid()
        for index, ink in inks.items():
            chart.line(seen.current.steps, norms[:, index], ink, merge=False)
        mark_changes(chart, context.frame.changes, context.frame.position.made)


def _by_depth(
    area: Area, context: Context, values: Array, band: tuple[float, float], ink: int
) -> None:
    palette = area.palette
    slot = min(max(Chart.inside(area).width // len(values), 1), 14)
    upper, labels = area.cut_bottom(2 if slot >= 6 else 1)
    margins = np.array([band[0] / 10, band[1] * 10])
    chart = Chart(
        upper, Scale(0, 1), Scale.around(values / 2, values, margins, log=True), x_labels=False
    )
    plot = chart.plot
    if plot.empty:
        return
    top, bottom = chart.row(band[1] * 0.99), chart.row(band[0] * 1.01)
    if palette.blends:
        plot.part(0, top, height=bottom - top + 1).cells[PAPER] = palette.faded(palette.good, 0.11)
    for edge in band if palette.depth != "full" else ():
        chart.horizontal(edge, palette.good)

    shown = np.unique(
        np.linspace(0, len(values) - 1, min(len(values), plot.width)).round().astype(int)
    )
    thick = max(slot - 1 - slot // 4, 1)
    heights = np.nan_to_num(chart.y.place(values[shown]))
    healthy = (values[shown] >= band[0]) & (values[shown] <= band[1])
    inks = np.repeat(np.where(healthy, ink, palette.warning), slot)
    bars(
        plot.part(width=len(inks)),
        np.repeat(heights, slot) * (np.arange(len(inks)) % slot < thick),
        inks,
    )
    _mark_off_the_axis(plot, values, shown, slot, thick)

    free = 0
    for place, index in enumerate(shown.tolist()):
        x, is_output = Chart.GUTTER + place * slot, index == len(values) - 1
        name, chosen = "out" if is_output else str(index + 1), index + 1 == context.chosen.layer
        if not is_output:
            area.part(x, 0, slot).on_click(f"choose_layer({index + 1})")
        if slot >= 6:
            figure = number(values[index], 2)
            if slot == 6 and len(figure) > 5:
                figure = number(values[index], 1)
            labels.part(x, 0, max(thick, 6)).centre(0, figure)
        start = min(x + max((thick - len(name)) // 2, 0), labels.width - len(name))
        if (start >= free and (slot > 2 or index % 5 == 4 or not index)) or chosen:
            free = (
                labels.text(
                    start, labels.height - 1, name, palette.accent if chosen else palette.dim
                )
                + 1
            )


def _mark_off_the_axis(plot: Area, values: Array, shown: Array, slot: int, thick: int) -> None:
    """A log axis has no place for these, and an empty chart would look like a healthy one."""
    bad, bottom = plot.palette.bad, plot.height - 1
    for place, value in enumerate(values[shown].tolist()):
        if value == 0:
            plot.text(place * slot, bottom, "▼" * thick, bad, BOLD)
        elif value == np.inf:
            plot.text(place * slot, 0, "▲" * thick, bad, BOLD)
    if zeros := np.count_nonzero(values == 0):
        plot.text(0, bottom - 1, f"{counted(int(zeros), 'layer')} at 0", bad, BOLD)
    if overflows := np.count_nonzero(values == np.inf):
        plot.text(0, 1, f"{overflows} overflowed", bad, BOLD)
