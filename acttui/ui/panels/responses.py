"""What a layer's units do to the input space."""

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, Area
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
    fitting = (height for height in range(10, 2, -1) if _capacity(room, height) >= units)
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
    z, y, labels = seen
    stages = [
        ("z = Wx + b", z),
        (f"{context.frame.reading.layers[context.shown_layer].activation}(z)", y),
    ]
    if inputs is not None:
        stages.insert(0, ("Inputs", inputs.points[: len(labels)].T))
    width = area.width // len(stages)
    for place, (title, points) in enumerate(stages):
        panel = area.part(place * width, 0, area.width if place == len(stages) - 1 else width)
        _plane(panel.box(title), context, points, labels[: points.shape[1]])


def _plane(area: Area, context: Context, points: Array, labels: Array) -> None:
    chart = Chart(area, *(_with_margin(Scale.around(values)) for values in points))
    chart.vertical(0, area.palette.faint)
    chart.horizontal(0, area.palette.faint)
    x, y = chart.x.place(points[0]), chart.y.place(points[1])
    if context.regression:
        scatter(
            chart.plot,
            x,
            y,
            np.where(labels < labels.mean(), area.palette.accent, area.palette.primary),
        )
    else:
        class_points(chart.plot, x, y, labels, fine=not context.plain)


def _with_margin(scale: Scale) -> Scale:
    margin = 0.1 * (scale.high - scale.low)
    return Scale(scale.low - margin, scale.high + margin)
