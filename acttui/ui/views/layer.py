"""One layer: where its inputs fall on its activation function, and what comes out."""

from functools import partial

import numpy as np

from acttui.draw.canvas import BOLD, Area, clipped
from acttui.draw.chart import Chart, Scale, tick_label
from acttui.draw.marks import colour_map, histogram_bars
from acttui.protocol.probes import Draft, FunctionSeen, LayerDetail, LayerSeen, Outputs
from acttui.protocol.reading import QUANTILES, Histogram, LayerReading
from acttui.text import counted, estimate_mark, number, percent
from acttui.ui.context import Context
from acttui.ui.panels.fitting import fitted
from acttui.ui.panels.functions import functions_over_inputs
from acttui.ui.panels.loss import step_scale
from acttui.ui.zoom import draw_panels


def draw(area: Area, context: Context) -> None:
    if not context.frame.reading.layers:
        area.box("Layer").note(context.no_layers("No hidden layer to look into."))
        return
    index, norms = context.shown_layer, context.frame.values.get("norm", ())
    top, bottom = area.cut_bottom(area.height // 3 if area.height >= 16 else 0)
    main, side = top.cut_right(area.width * 7 // 20)
    has_a_norm = index < len(norms) and norms[index] != "none"
    parts = min(2 + has_a_norm, max(side.height // 5, 2))  # the weights give way
    before, rest = side.cut_top(side.height // parts if has_a_norm else 0)
    outputs, weights = rest.cut_top(-(-rest.height // (parts - has_a_norm)))
    zoomed = context.chosen.zoom
    bins = max((area if zoomed else side).width - 4, 1)
    input_bins = max(Chart.inside(area if zoomed else main).width - 2, 1)
    seen = context.ask(LayerDetail(index, input_bins, bins))
    if seen is None:
        context.ask(Outputs((index,), bins))
        return
    over_time, alpha = bottom.cut_right(0 if seen.alphas is None else side.width)
    draw_panels(
        area,
        context,
        function=(main, partial(_draw_function, seen=seen)),
        norm=(before, partial(_draw_before_norm, seen=seen)) if seen.before_norm else None,
        outputs=(outputs, _draw_outputs),
        weights=(weights, partial(_draw_weights, seen=seen)),
        time=(over_time, partial(_inputs_over_time, seen=seen)),
        alpha=None if seen.alphas is None else (alpha, partial(_draw_alpha, seen=seen)),
    )


def _draw_function(area: Area, context: Context, seen: LayerSeen) -> None:
    palette, layer = area.palette, context.frame.reading.layers[context.shown_layer]
    alpha = "" if layer.alpha is None else f"α {number(layer.alpha)}"
    inside = area.box(
        f"Layer {fitted(layer.name, area.width - 22)}: {clipped(layer.activation, 14)}",
        (alpha, palette.accent, BOLD),
        (layer.source, palette.dim),
        ("z after the norm" if seen.before_norm else "", palette.dim),
        footer=[(_flat_text(context, layer, seen.function), palette.dim)],
    )
    _function(inside, context, seen)


def _draw_before_norm(area: Area, context: Context, seen: LayerSeen) -> None:
    if seen.before_norm:
        _histogram_box(area, seen.before_norm, "Before the norm", "", "")


def _draw_outputs(area: Area, context: Context) -> None:
    layer, about = context.frame.reading.layers[context.shown_layer], context.about
    zeros = f"{about}{percent(layer.zero_share)} zeros" if layer.zero_share else ""
    spread = f"mean {about}{number(layer.mean, 2)}  std {about}{number(layer.std, 2)}"
    if outputs := context.ask(Outputs((context.shown_layer,), max(area.width - 4, 1))):
        _histogram_box(area, outputs[0], "Outputs", zeros, spread)


def _draw_weights(area: Area, context: Context, seen: LayerSeen) -> None:
    about = estimate_mark(context.frame.reading.layers[context.shown_layer].rows_seen is None)
    _histogram_box(area, seen.weights, "Weights", "", f"std {about}{number(seen.weight_std, 2)}")


def _draw_alpha(area: Area, context: Context, seen: LayerSeen) -> None:
    if seen.alphas is not None:
        chart = Chart(area.box("α over time"), step_scale(context), Scale.around(seen.alphas))
        chart.line(seen.steps, seen.alphas, area.palette.accent)


def _flat_text(context: Context, layer: LayerReading, function: FunctionSeen) -> str:
    if layer.is_not_finite:
        return "its values are not finite"
    share = context.about + percent(layer.flat_share)
    if layer.can_die:
        return f"{share} of inputs have slope 0"
    if function.has_flat_tail:
        return f"{share} of inputs in a flat tail; {counted(layer.saturated, 'unit')} saturated"
    return "no flat part"


def _function(area: Area, context: Context, seen: LayerSeen) -> None:
    """With any formula that is being typed drawn over it."""
    palette, typed = area.palette, context.chosen.draft
    draft = context.ask(Draft(context.shown_layer, typed)) if typed else None
    functions, line = (
        [(seen.function, palette.accent, palette.good)],
        area.part(1, 0, area.width - 2),
    )
    if isinstance(draft, FunctionSeen):
        functions = [(seen.function, palette.faint, palette.faint), (draft, *functions[0][1:])]
    if isinstance(draft, str):
        line.text(0, 0, clipped(draft.removeprefix("formula: "), line.width), palette.warning)
    else:
        text = f"f(z) = {functions[-1][0].formula}"
        line.text(Chart.GUTTER - 1, 0, clipped(text, line.width - Chart.GUTTER + 1), palette.text)
    functions_over_inputs(area.part(y=1), functions, seen.inputs)


def _histogram_box(area: Area, bins: Histogram, title: str, detail: str, footer: str) -> None:
    dim = area.palette.dim
    inside = area.box(title, (detail, dim), footer=[(footer, dim)])
    plot, axis = inside.part(1, 0, inside.width - 2).cut_bottom(1)
    histogram_bars(plot, bins)
    zero = int(-bins.low / (bins.high - bins.low) * axis.width)
    if 5 < zero < axis.width - 5:
        axis.text(zero, 0, "0", dim)
    axis.text(0, 0, tick_label(bins.low), dim)
    axis.right(axis.width, 0, tick_label(bins.high), dim)


def _inputs_over_time(area: Area, context: Context, seen: LayerSeen) -> None:
    """Each column is the distribution of z at one time, rebuilt from its quantiles."""
    area = area.box("Inputs z over time")
    if Chart.inside(area).empty or not len(seen.steps):
        return
    palette, frame = area.palette, context.frame
    chart = Chart(area, step_scale(context), Scale.around(1.01 * seen.z_quantiles[:, [1, -2]]))
    plot = chart.plot.part(width=chart.column(frame.end) + 1)
    times = (np.arange(plot.width) + 0.5) / chart.plot.width * chart.x.high
    samples = np.maximum(np.searchsorted(seen.steps, times, "right") - 1, 0)
    edges = np.linspace(chart.y.low, chart.y.high, 2 * plot.height + 1)
    quantiles = np.nan_to_num(seen.z_quantiles[samples])
    columns = [np.diff(np.interp(edges, column, QUANTILES)) for column in quantiles]
    shares = np.flipud(np.transpose(columns))
    density = (shares / np.maximum(shares.max(0), 1e-9)) ** 0.6
    negative = (edges[1:] + edges[:-1] < 0)[::-1, None]
    inks = np.broadcast_to(np.where(negative, palette.secondary, palette.primary), density.shape)
    colour_map(plot, inks, density)
    if frame.step < frame.end:
        chart.vertical(frame.step, palette.warning, "│")
