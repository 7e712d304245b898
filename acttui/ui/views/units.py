"""Every unit of one layer: its state, what it responds to, and when it died or came back."""

from functools import partial

import numpy as np

from acttui.draw.canvas import (
    GLYPH,
    PAPER,
    REVERSE,
    STYLE,
    Area,
    codes,
    ending,
    wrap,
)
from acttui.draw.chart import Chart
from acttui.draw.marks import bars, colour_map, signed_map
from acttui.protocol.probes import Fold, UnitResponses, UnitTimeline, UnitWeights
from acttui.protocol.reading import LayerReading, UnitState
from acttui.text import counted, number, percent
from acttui.ui.context import Context, window
from acttui.ui.panels.fitting import fitted
from acttui.ui.panels.loss import mark_changes, step_scale
from acttui.ui.panels.responses import draw_fold, draw_response, draw_responses, responses_height
from acttui.ui.panels.states import STATE_MARKS, state_inks, state_span
from acttui.ui.zoom import draw_panels


def draw(area: Area, context: Context) -> None:
    if not context.frame.reading.layers:
        area.box("Units").note(context.no_layers("No hidden layer, so no hidden units."))
        return
    layer = context.frame.reading.layers[context.shown_layer]
    if layer.is_not_finite:
        area.box(f"Layer {layer.name}").note(
            "Its values are not finite, so its units have no state."
        )
        return
    unit = context.chosen.item % layer.units
    is_a_plane = layer.units == 2 and context.run.can(Fold)
    has_maps = bool(context.data.drawable_inputs) and context.run.can(UnitResponses)
    has_timeline = context.run.can(UnitTimeline)
    top, timeline = area.cut_bottom(
        max(area.height // 4, 5) if has_timeline and area.height >= 16 else 0
    )
    left, detail = top.cut_right(max(area.width // 4, 24))
    rows = -(-layer.units // max((left.width - 3) // _cell_width(left, layer), 1))
    grid, pictures = left.cut_top(
        min(rows + 2, max(left.height // 2, 3)) if is_a_plane or has_maps else left.height
    )
    if is_a_plane and area.height < 26:
        grid, pictures = area.cut_top(4 if area.height >= 16 else 0)
        detail = timeline = area.part(height=0)
    elif has_maps and not is_a_plane:
        grid, pictures = left.cut_bottom(responses_height(pictures, layer.units))
    maps = pictures, partial(draw_responses, layer=layer, unit=unit)
    draw_panels(
        area,
        context,
        fold=(pictures, draw_fold) if is_a_plane else None,
        maps=maps if has_maps and not is_a_plane else None,
        units=(grid, partial(_grid, layer=layer, unit=unit)),
        unit=(detail, partial(_detail, layer=layer, unit=unit)),
        time=(timeline, _timeline) if has_timeline else None,
    )


def _cell_width(area: Area, layer: LayerReading) -> int:
    return 2 if layer.units <= 2 * area.width else 1


def _grid(area: Area, context: Context, layer: LayerReading, unit: int) -> None:
    palette, inks = area.palette, state_inks(area.palette)
    counts = []
    for state, mark in STATE_MARKS.items():
        name = state.name.lower()
        count = getattr(layer, name)
        figure = context.count(count) if state >= UnitState.INACTIVE else f"{context.about}{count}"
        is_a_fault = count and (layer.rectifier or state != UnitState.INACTIVE)
        counts.append((f"{mark} {figure} {name}", int(inks[state]) if is_a_fault else palette.dim))
    inside = area.box(
        f"Layer {fitted(layer.name, area.width // 2)}",
        *counts[:2],
        ("bar: how often it fires", palette.dim),
        footer=counts[:1:-1],
    ).part(1, 0, area.width - 3)
    if inside.empty:
        return
    # The largest cells that let every unit fit.
    sizes = [(8, 4), (6, 3), (4, 3), (4, 2), (3, 2), (3, 1), (2, 1)]
    fits = (it for it in sizes if (inside.width // it[0]) * (inside.height // it[1]) >= layer.units)
    wide, tall = next(fits, (1, 1))
    across, ink_width = max(inside.width // wide, 1), max(wide - 1, 1)
    lines = window(-(-layer.units // across), inside.height // tall, unit // across)
    marks = codes("".join(STATE_MARKS.get(state, " ") for state in UnitState))
    for place, line in enumerate(lines):
        units = np.arange(line * across, min((line + 1) * across, layer.units))
        row = inside.part(0, place * tall, len(units) * wide, tall - (tall > 2 and len(lines) > 1))
        row.on_click(f"choose_item({units[0]}, {{x}}, {wide})")
        states = np.repeat(layer.states[units], wide)[: row.width]
        in_cell = np.arange(row.width) % wide
        heights = np.repeat(layer.firing[units], wide)[: row.width] * (in_cell < ink_width)
        if palette.blends and wide > 1:
            row.cells[PAPER][:, in_cell < ink_width] = palette.faded(palette.text, 0.06)
        bars(row, heights * (states < UnitState.INACTIVE), inks[states])
        flagged = (states > UnitState.ALIVE) & (in_cell == (ink_width - 1) // 2)
        row.part(y=row.height - 1).stamp(marks[states], inks[states], flagged)
        if unit in units:
            cell = row.part((unit - int(units[0])) * wide, 0, ink_width)
            cell.highlight()
            if palette.blends:
                cell.stamp(cell.cells[GLYPH], palette.accent)
            else:
                cell.cells[STYLE] = REVERSE


def _detail(area: Area, context: Context, layer: LayerReading, unit: int) -> None:
    palette, state = area.palette, UnitState(layer.states[unit])
    inside = area.box(
        f"Unit {unit + 1}",
        state_span(palette, state, context.frame.reading.exact),
        footer=[("`n` `N` next, previous", palette.dim)],
    ).part(1, 0, area.width - 4)
    inside.text(0, 0, "rows it fires", palette.dim)
    inside.right(inside.width, 0, context.about + percent(layer.firing[unit]))
    if layer.rows_seen is not None:
        basis = f"Dead counts rest on the last {counted(layer.rows_seen, 'row')} seen."
        lines = wrap(f"{basis}\n\n{layer.activation} at {layer.source}", inside.width)
        for y, line in enumerate(lines, 2):
            inside.text(0, y, ending(line, inside.width), palette.dim)
    seen = context.ask(UnitWeights(context.shown_layer, unit))
    if seen is None:
        return
    weights, bias, outgoing = seen
    facts = {
        "bias": number(bias),
        "outgoing norm": number(outgoing, 2),
        "largest |w|": number(float(np.abs(weights).max()), 2),
    }
    for y, (name, value) in enumerate(facts.items(), 1):
        inside.text(0, y, name, palette.dim)
        inside.right(inside.width, y, value)
    below = inside.part(y=len(facts) + 1)
    if below.empty:
        return
    side = min(below.width, 2 * (below.height - min(len(weights), 4) - 1)) // 2
    if context.data.drawable_inputs and side >= 4:
        below, picture = below.cut_bottom(side + 1)
        probe = UnitResponses(context.shown_layer, unit, 1, 2 * side, 2 * side)
        if (response := context.ask(probe)) is not None:
            draw_response(picture.part(y=1).centred(2 * side, side), np.nan_to_num(response[0]))
    if context.data.image and context.shown_layer == 0:
        side = min(below.width, 2 * below.height)
        side -= side % context.data.image[0] if side > context.data.image[0] else 0
        signed_map(
            below.centred(side, side // 2),
            weights[: np.prod(context.data.image)].reshape(context.data.image),
        )
    elif len(weights) <= below.height:
        for y, weight in enumerate(weights.tolist()):
            room = below.width - len(number(weight)) - 2
            name = f"unit {y + 1}" if context.shown_layer else context.input_name(y, room)
            below.text(1, y, name, palette.dim)
            below.right(
                below.width, y, number(weight), palette.accent if weight < 0 else palette.primary
            )
    else:  # a tile for each weight, in reading order
        across = int(np.ceil(np.sqrt(len(weights) * below.width / (2 * below.height))))
        tiles = np.pad(weights, (0, -len(weights) % across)).reshape(-1, across)
        signed_map(below, tiles)


def _timeline(area: Area, context: Context) -> None:
    palette, frame = area.palette, context.frame
    seen = context.ask(UnitTimeline(context.shown_layer)) if not area.empty else None
    if seen is None:
        return
    steps, inactive = seen
    ever, is_a_fault = (
        np.flatnonzero(inactive.any(0)),
        frame.reading.layers[context.shown_layer].rectifier,
    )
    ink = palette.bad if is_a_fault else palette.dim
    flips = np.diff(inactive.astype(np.int8), axis=0)
    inside = area.box(
        "When units were dead or inactive",
        (f"{context.about}{len(ever)} so far", palette.dim),
        (f"{context.about}{int((flips < 0).any(0).sum())} came back", palette.good),
    )
    if not len(ever):
        inside.note("Every unit has been firing at every look so far.")
        return
    chart = Chart(inside, step_scale(context), None)
    plot = chart.plot.part(width=chart.column(frame.end) + 1)
    if plot.empty:
        return
    ever = ever[np.argsort(inactive[:, ever].argmax(0), kind="stable")]  # first to die on top
    times = (np.arange(plot.width) + 1) / chart.plot.width * chart.x.high
    columns = inactive[np.maximum(np.searchsorted(steps, times, "right") - 1, 0)][:, ever].T
    if len(ever) <= plot.height:
        for y, unit in enumerate(ever.tolist()):
            inside.right(Chart.GUTTER - 1, y, str(unit + 1), palette.dim)
        plot.part(height=len(ever)).stamp(
            np.where(columns, ord("■"), ord("─")), np.where(columns, ink, palette.faint)
        )
    else:
        starts = np.unique(np.arange(2 * plot.height) * len(ever) // (2 * plot.height))
        shares = np.zeros((2 * plot.height, plot.width))
        shares[: len(starts)] = np.add.reduceat(columns, starts, dtype=np.float64)
        shares[: len(starts)] /= np.diff(starts, append=len(ever))[:, None]
        shares[1::2] *= 0.75  # stripes, so that neighbouring units stay apart
        colour_map(plot, ink, np.ceil(shares * 4) / 6)
        inside.text(0, 0, "units", palette.dim)
    mark_changes(chart, frame.marks, frame.made, labels=False)
    if frame.step < frame.end:
        chart.vertical(frame.step, palette.warning, "│")
