"""A row for each hidden layer: its outputs, its dead and inactive units, and its gradient."""

from collections.abc import Sequence

import numpy as np

from acttui.draw.canvas import BOLD, Area, clipped
from acttui.draw.chart import tick_label
from acttui.draw.marks import bars, histogram_bars, meter, size_meter
from acttui.protocol.probes import Curve, Curves, Outputs
from acttui.protocol.reading import Histogram, LayerReading
from acttui.text import number, percent
from acttui.ui.context import Context, extent_text, window
from acttui.ui.panels.fitting import fitted, grouped, short_names, worst_of

_TALLEST_ROW = 6
_MEANINGS = "inactive: fires on no row · dead: inactive, and its slope is 0"
_UNDER_A_FORMULA = "dead, and so inactive: its slope is 0 on every row"


def wanted_height(layers: int, available: int) -> int:
    """The layers take what they need, up to about half."""
    most = (available // 2 if layers > 5 else available * 4 // 9) - 3
    each = min(max(most // max(layers, 1), 1), _TALLEST_ROW, max(available // 9, 1) + 1)
    least = max(min(layers, 4, available - 10), 1)
    return max(min(layers * each, most), least) + 3


class _Columns:
    def __init__(self, row: Area, name_width: int) -> None:
        roomy, meter_width = row.width >= 100, row.width // 18
        self.name, rest = row.cut_left(name_width + 12)
        self.zeros, rest = rest.cut_left(6)
        rest, self.gradient = rest.cut_right(11 + meter_width if roomy else 9)
        has_room = roomy or rest.width >= 47  # the outputs matter more than the trend
        rest, self.trend = rest.cut_right(max(row.width // 11, 8) if has_room else 0)
        rest, self.inactive = rest.cut_right(10)
        self.outputs, self.dead = rest.cut_right(12 + meter_width if roomy else 11)
        self.histogram = self.outputs.part(6, 0, self.outputs.width - 12)


def draw_layers(area: Area, context: Context) -> None:
    palette, layers, chosen = area.palette, context.frame.reading.layers, context.chosen.layer
    room = max(area.height - 3, 1)
    shown: Sequence[int]
    if chosen is None and len(layers) > room > 1:
        groups = grouped(layers, room)
        shown = [worst_of(layers, group) for group in groups]
        extent = f"the worst of each group; `↑↓` all {len(layers)}"
    else:
        shown = page = window(len(layers), room, (chosen or 1) - 1)
        groups, extent = [], extent_text(page, len(layers))
    reading, units = context.frame.reading, sum(layer.units for layer in layers)
    totals = [
        (f"{context.count(count)} of {units} {state}", palette.dim)
        for state in ("dead", "inactive", "saturated")
        if (layers or reading.exact) and not any(layer.is_not_finite for layer in layers)
        if (count := sum(getattr(layer, state) for layer in layers)) or state != "saturated"
    ]
    rows_seen = sorted({layers[at].rows_seen or 0 for at in shown} - {0})
    if rows_seen:  # the counts mean little without it, so it is the last to be left out
        span = " to ".join(dict.fromkeys(f"{rows:,}" for rows in (rows_seen[0], rows_seen[-1])))
        footer = [f"not seen to fire in {span} rows", extent]
    else:
        has_a_formula = any(it.can_die and not it.activation.isidentifier() for it in layers)
        footer = [extent, _UNDER_A_FORMULA if has_a_formula else _MEANINGS if layers else ""]
    pattern, names = short_names([layer.name for layer in layers])
    title = f"Layers {fitted(pattern, area.width // 3)}".strip()
    inside = area.box(title, *totals, footer=[(text, palette.dim) for text in footer])
    if not layers:
        inside.note(context.no_layers("No hidden layer: the model is linear."))
        return
    heading, rows = inside.cut_top(1)
    others = [f" +{len(it) - 1}" if len(it) > 1 else "" for it in groups] or [""] * len(shown)
    longest = max(3, *map(len, names)) + max(map(len, others))
    name_width = min(longest, inside.width // (5 if inside.width < 100 else 4))
    labels = [
        fitted(names[at], name_width - len(it)) + it for at, it in zip(shown, others, strict=True)
    ]
    columns = _Columns(heading, name_width)
    columns.zeros.right(5, 0, "zeros", palette.dim)
    if context.run.can(Outputs):
        columns.outputs.text(min(6, columns.outputs.width - 7), 0, "outputs", palette.dim)
    columns.dead.right(11, 0, "dead", palette.dim)
    columns.inactive.right(9, 0, "inactive", palette.dim)
    if context.run.can(Curves):
        columns.trend.text(1, 0, "trend", palette.dim)
    columns.gradient.right(columns.gradient.width - 1, 0, "gradient", palette.dim)

    histograms = context.ask(Outputs(tuple(shown), max(columns.histogram.width, 1)))
    curves = context.ask(Curves())
    height = max(rows.height // len(shown), 1)
    step = context.frame.step
    for place, index in enumerate(shown):
        row = rows.part(0, place * height, height=height)
        if row.empty:
            break
        row.on_click(f"choose_layer({index + 1})")
        if index + 1 == chosen:
            row.highlight()
        columns = _Columns(row, name_width)
        _draw_row(columns, context, index, labels[place])
        if histograms and place < len(histograms) and not layers[index].is_not_finite:
            _draw_outputs(columns, histograms[place])
        if curves:
            _trend(columns.trend.part(1), curves.current, index, layers[index], step)


def _draw_outputs(columns: _Columns, bins: Histogram) -> None:
    area, y = columns.outputs, columns.outputs.height - 1
    if columns.histogram.empty:
        return
    area.right(5, y, tick_label(bins.low), area.palette.dim)
    area.text(area.width - 5, y, tick_label(bins.high), area.palette.dim)
    histogram_bars(columns.histogram, bins)


def _draw_row(columns: _Columns, context: Context, index: int, label: str) -> None:
    palette, layer = columns.name.palette, context.frame.reading.layers[index]
    y, is_chosen = columns.name.height - 1, index + 1 == context.chosen.layer
    x = columns.name.width - 10
    if is_chosen:
        columns.name.text(0, y, "▶", palette.accent)
    columns.name.right(x - 1, y, label, palette.dim)
    columns.name.text(x, y, clipped(layer.activation, 10), None, BOLD if is_chosen else 0)
    if y and layer.alpha is not None:
        columns.name.text(x, y - 1, f"α {number(layer.alpha)}", palette.dim)
    if layer.is_not_finite:
        columns.outputs.text(1, y, "not finite", palette.bad, BOLD)
        return
    zeros = context.about + percent(layer.zero_share)
    columns.zeros.right(5, y, zeros, palette.text if layer.zero_share else palette.dim)

    dead = f"{context.count(layer.dead)}/{layer.units}"
    columns.dead.right(11, y, dead, *((palette.bad, BOLD) if layer.dead else (palette.dim, 0)))
    meter(columns.dead.part(12, y, height=1), layer.dead / layer.units, palette.bad)
    worrying = layer.inactive and layer.rectifier
    columns.inactive.right(
        9, y, context.count(layer.inactive), palette.warning if worrying else palette.dim
    )

    gradient = columns.gradient
    if layer.is_frozen:
        gradient.right(gradient.width - 1, y, "frozen", palette.dim)
        return
    size_meter(gradient.part(2, y, gradient.width - 11, 1), layer.grad_norm, palette.good)
    about = context.about_norms(context.frame.reading.exact)
    gradient.right(gradient.width - 1, y, about + number(layer.grad_norm, 2))


def _trend(area: Area, curve: Curve, index: int, layer: LayerReading, step: int) -> None:
    """The share of inactive units over the run so far, in the dead ink where they were dead."""
    if area.empty or not len(curve.steps):
        return
    palette = area.palette
    at = np.maximum(np.searchsorted(curve.steps, np.linspace(0, step, area.width), "right") - 1, 0)
    inactive, dead = curve.inactive[at, index], curve.dead[at, index]
    inactive[-1], dead[-1] = layer.inactive, layer.dead
    idle = palette.warning if layer.rectifier else palette.dim
    area.text(
        0,
        area.height - 1,
        "▁" * area.width if palette.blends else "",
        palette.faded(palette.faint, 0.6),
    )
    bars(
        area,
        (1 - 0.25 / area.height) * inactive / layer.units,
        np.where(dead > 0, palette.bad, idle),
    )
