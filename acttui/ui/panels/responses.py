"""What a layer's units do to the input space."""

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, PAPER, Area
from acttui.draw.chart import Chart, Scale
from acttui.draw.marks import bars, class_points, scatter, signed_map
from acttui.protocol.probes import Fold, Prediction, UnitResponses
from acttui.protocol.reading import LayerReading, UnitState
from acttui.ui.context import Context, extent_text, window


def _room(area: Area) -> Area:
    return area.part(2, 1, area.width - 3, area.height - 2)


def _capacity(room: Area, height: int) -> int:
    return (room.width // (2 * height + 1)) * (room.height // (height + 1))


def _tile_height(room: Area, units: int) -> int:
    fitting = (height for height in range(18, 2, -1) if _capacity(room, height) >= units)
    return next(fitting, min(3, room.height - 1))


def responses_height(area: Area, units: int) -> int:
    """How much of the area the maps would use."""
    room = _room(area)
    height = max(_tile_height(room, units), 1)
    rows = -(-units // max(room.width // (2 * height + 1), 1))
    return min(rows, room.height // (height + 1)) * (height + 1) + 2


def draw_responses(area: Area, context: Context, layer: LayerReading, unit: int) -> None:
    palette = area.palette
    room = _room(area)
    height = _tile_height(room, layer.units)
    if height < 1 or not _capacity(room, height):
        return
    width, shown = 2 * height, window(layer.units, _capacity(room, height), unit)
    extent = extent_text(shown, layer.units)
    area.box("Each unit's output over the inputs", footer=[(extent, palette.dim)])
    maps = context.ask(
        UnitResponses(context.shown_layer, shown.start, len(shown), width, 2 * height)
    )
    if maps is None:
        return
    across = room.width // (width + 1)
    for place, (index, response) in enumerate(zip(shown, np.nan_to_num(maps), strict=True)):
        tile = room.part(
            place % across * (width + 1), place // across * (height + 1), width, height + 1
        )
        tile.on_click(f"choose_item({index})")
        picture, label = tile.cut_bottom(1)
        draw_response(picture, response)
        if layer.states[index] == UnitState.DEAD:
            picture.centre(
                height // 2, "dead" if context.frame.reading.exact else "dead?", palette.bad
            )
        if index == unit:
            label.centre(0, f"[{index + 1}]", palette.accent, BOLD)
        else:
            label.centre(0, str(index + 1), palette.dim)


def draw_response(area: Area, response: Array) -> None:
    if response.ndim == 2:
        signed_map(area, response)
    else:
        area.tile()
        low, high = min(float(response.min()), 0), max(float(response.max()), 0)
        bars(area, (response - low) / ((high - low) or 1), area.palette.primary)


def draw_fold(area: Area, context: Context) -> None:
    """A layer of two units is a map of the plane, so the data can be drawn at each stage."""
    seen = context.ask(Fold(context.shown_layer))
    inputs = context.ask(Prediction(1, 1)) if context.data.drawable_inputs == 2 else None
    if seen is None:
        return
    activation = context.frame.reading.layers[context.shown_layer].activation
    stages = [("z = Wx + b", seen.z), (f"{activation}(z)", seen.y)]
    if inputs is not None:
        stages.insert(0, ("Inputs", inputs.points[: len(seen.labels)].T))
    width = area.width // len(stages)
    for place, (title, points) in enumerate(stages, 1):
        is_last = place == len(stages)
        panel = area.part((place - 1) * width, 0, area.width if is_last else width)
        scales = (_with_margin(Scale.around(values)) for values in points)
        has_a_line = is_last and seen.divider is not None and seen.divider[:2].any()
        inside = panel.box(
            title, footer=[("the output's line" if has_a_line else "", area.palette.text)]
        )
        chart = Chart(inside, *scales)
        if has_a_line and seen.divider is not None and not chart.plot.empty:
            _divide(chart, context, seen.divider)
        _plane(chart, context, points, seen.labels[: points.shape[1]])


def _divide(chart: Chart, context: Context, divider: Array) -> None:
    """The line on which the logit is 0, and the class that each side is given."""
    plot, palette = chart.plot, chart.plot.palette
    across, down = ((np.arange(dots) + 0.5) / dots for dots in (2 * plot.width, 4 * plot.height))
    x = chart.x.low + across * (chart.x.high - chart.x.low)
    y = chart.y.high - down[:, None] * (chart.y.high - chart.y.low)
    is_second = divider[0] * x + divider[1] * y + divider[2] > 0
    if palette.blends:
        sides = context.colour_of(is_second[2::4, ::2].astype(int))
        plot.cells[PAPER] = palette.regions(sides, np.full(sides.shape, 0.3))
    is_edge = np.diff(is_second, axis=0, append=is_second[-1:])
    rows, columns = np.nonzero(is_edge | np.diff(is_second, axis=1, append=is_second[:, -1:]))
    scatter(plot, across[columns], 1 - down[rows], palette.text)


def _plane(chart: Chart, context: Context, points: Array, labels: Array) -> None:
    palette = context.palette
    chart.vertical(0, palette.faint)
    chart.horizontal(0, palette.faint)
    x, y = chart.x.place(points[0]), chart.y.place(points[1])
    if context.regression:
        scatter(chart.plot, x, y, np.where(labels < labels.mean(), palette.accent, palette.primary))
    else:
        class_points(chart.plot, x, y, context.colour_of(labels), fine=not context.plain)


def _with_margin(scale: Scale) -> Scale:
    margin = 0.1 * (scale.high - scale.low)
    return Scale(scale.low - margin, scale.high + margin)
