"""How signals, gradients and updates change with depth."""

from functools import partial
from typing import NamedTuple

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, PAPER, Area
from acttui.draw.chart import Chart, Scale
from acttui.draw.marks import bars
from acttui.draw.palette import Palette
from acttui.protocol.probes import Curves, UpdateRatios
from acttui.text import counted, estimate_mark, number
from acttui.ui.context import Context
from acttui.ui.panels.fitting import fitted, short_names
from acttui.ui.panels.loss import mark_changes, step_scale
from acttui.ui.zoom import Panel, draw_panels


class _Panel(NamedTuple):
    name: str
    title: str
    values: list[float]
    """For each hidden layer, and then for the output layer if there is one."""
    band: tuple[float, float]
    """What healthy networks usually keep to."""
    ink: int
    mark: str
    """Nothing, if the figures are exact."""


def _panels(palette: Palette, context: Context) -> list[_Panel]:
    reading = context.frame.reading
    spreads = _overflowed([layer.std for layer in reading.layers])
    gradients = _overflowed([layer.grad_norm for layer in reading.layers])
    for at, layer in enumerate(reading.layers):
        if layer.is_frozen:
            gradients[at] = np.nan
    if reading.output_grad_norm is not None:
        spreads.append(np.nan)
        gradients += _overflowed([reading.output_grad_norm])
    spread = "Output spread (std)"
    if any(layer.has_a_way_round for layer in reading.layers):
        spread = "Spread of f(z) alone"
    norm_mark = context.about_norms(reading.exact)
    panels = [
        _Panel("spread", spread, spreads, (0.1, 10), palette.primary, context.about),
        _Panel("gradient", "Gradient norm", gradients, (1e-4, 10), palette.good, norm_mark),
    ]
    if ratios := context.ask(UpdateRatios()):
        mark = estimate_mark(reading.measured_at is None)
        panels.append(
            _Panel("update", "Update ÷ weights", ratios, (1e-5, 1e-2), palette.secondary, mark)
        )
    return panels


def draw(area: Area, context: Context) -> None:
    panels = _panels(area.palette, context)
    count, depth, is_tall = len(panels), len(panels[0].values), area.height >= 24
    if not depth:
        area.box("Flow").note(context.no_layers("No hidden layer."))
    if not depth or not context.complete:
        return
    wanted_width = Chart.GUTTER + 2 + depth * (6 if is_tall else 1)
    side_by_side = area.height < 18 or area.width // count >= wanted_width
    has_curves = bool(context.frame.reading.layers) and context.run.can(Curves)
    top, below = area.cut_bottom(
        area.height * 2 // 5 if side_by_side and is_tall and has_curves else 0
    )
    length, placed = top.width if side_by_side else top.height, dict[str, Panel]()
    for place, panel in enumerate(panels):
        start, stop = length * place // count, length * (place + 1) // count
        part = (
            top.part(start, 0, stop - start)
            if side_by_side
            else top.part(0, start, height=stop - start)
        )
        placed[panel.name] = part, partial(_draw_panel, panel=panel)
    over_time = (below, _gradients_over_time) if has_curves else None
    draw_panels(area, context, **placed, time=over_time)


def _draw_panel(area: Area, context: Context, panel: _Panel) -> None:
    band, dim = panel.band, area.palette.dim
    healthy = f"healthy {number(band[0])} to {number(band[1])}"
    title = f"{panel.mark} {panel.title}".strip()
    sampled = "from a sample" if panel.mark else ""
    inside = area.box(title, (sampled, dim), footer=[(healthy, dim)])
    _by_depth(inside, context, np.array(panel.values), band, panel.ink)


def _overflowed(values: list[float]) -> list[float]:
    """A figure that is not a number came from one that was too large."""
    return [np.inf if np.isnan(value) else value for value in values]


def _gradients_over_time(area: Area, context: Context) -> None:
    palette, layers = area.palette, context.frame.reading.layers
    inks = {len(layers) - 1: palette.accent, 0: palette.primary}
    names = [
        (f"layer {fitted(layers[index].name, area.width // 4)}", ink)
        for index, ink in sorted(inks.items())
    ]
    seen = context.ask(Curves())
    mark = context.about_norms(seen.current.exact) if seen else ""
    inside = area.box(f"{mark} Gradient norm over time".strip(), *names)
    if seen:
        norms = seen.current.grad_norm
        chart = Chart(inside, step_scale(context), Scale.around(norms[:, list(inks)], log=True))
        chart.grid()
        for index, ink in inks.items():
            chart.line(seen.current.steps, norms[:, index], ink, merge=False)
        mark_changes(chart, context.frame.marks, context.frame.made)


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
    if palette.depth != "full":
        for edge in band:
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

    free, layers = 0, context.frame.reading.layers
    _, names = short_names([layer.name for layer in layers])
    for place, index in enumerate(shown.tolist()):
        x, is_output = Chart.GUTTER + place * slot, index == len(layers)
        name = "out" if is_output else names[index]
        if len(name) > max(slot - 1, 3):
            name = fitted(name, slot - 1) if slot > 4 else str(index + 1)
        chosen = index + 1 == context.chosen.layer
        if not is_output:
            area.part(x, 0, slot).on_click(f"choose_layer({index + 1})")
        if slot >= 6:
            figure = "✗" if values[index] == np.inf else number(values[index], 2)
            if slot == 6 and len(figure) > 5:
                figure = number(values[index], 1)
            labels.part(x, 0, max(thick, 6)).centre(0, figure)
        start = min(x + max((thick - len(name)) // 2, 0), labels.width - len(name))
        if (start >= free and (slot > 2 or index % 5 == 4 or not index)) or chosen:
            label_ink = palette.accent if chosen else palette.dim
            free = labels.text(start, labels.height - 1, name, label_ink) + 1


def _mark_off_the_axis(plot: Area, values: Array, shown: Array, slot: int, thick: int) -> None:
    """A log axis has no place for these, and an empty chart would look like a healthy one."""
    bad, bottom = plot.palette.bad, plot.height - 1
    for place, value in enumerate(values[shown].tolist()):
        if value == 0:
            plot.text(place * slot, bottom, "▼" * thick, bad, BOLD)
        elif value == np.inf:
            plot.text(place * slot, 0, "▲" * thick, bad, BOLD)
    if np.isnan(values).all():
        plot.note("not defined")
    if zeros := np.count_nonzero(values == 0):
        plot.text(0, min(2, bottom - 1), f"{counted(int(zeros), 'layer')} at 0", bad, BOLD)
    if overflows := np.count_nonzero(values == np.inf):
        plot.text(0, 1, f" {overflows} not finite ", bad, BOLD)
