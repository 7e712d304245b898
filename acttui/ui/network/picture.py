"""The whole network: units as nodes, and weights as lines."""

from itertools import pairwise

import numpy as np
from rich.cells import cell_len

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, Area, Span, clipped
from acttui.protocol.probes import Journey, Nodes, NodesSeen, Passage
from acttui.protocol.reading import UnitState
from acttui.ui.context import Context
from acttui.ui.network.layout import Column, Layout, lay_out
from acttui.ui.network.links import draw_links
from acttui.ui.network.nodes import as_a_picture, draw_figure, draw_response, ink_for
from acttui.ui.panels.states import STATE_MARKS, state_inks

_KEYS = "`↑↓` choose  `s` follow an example"
_FOLLOWING = "`s` on  `S` back  `n` example  `esc` done"


def output_name(context: Context, unit: int) -> str:
    """One logit speaks for the second of two classes."""
    classes = context.data.classes
    name = classes[unit if context.run.info.sizes[-1] > 1 else 1] if classes else "y"
    return f"y={name}" if name.isdigit() and len(classes) == 2 else name


def draw_network(area: Area, context: Context) -> None:
    pointer, palette, inside = context.chosen.pointer, area.palette, area.part(1, 1, area.width - 2)
    inside = inside.part(height=area.height - 2)
    heads, rest = inside.cut_top(1)
    margins, classes = _margins(inside, context), len(context.data.classes)
    least_width = 0 if context.data.drawable_inputs else min(classes or 6, 10, inside.width // 12)
    body, feet = rest, rest.part(height=0)
    layout = lay_out(body, pointer, margins, least_width)
    if rest.height > 8 and _has_more(layout, context):
        body, feet = rest.cut_bottom(1)
        layout = lay_out(body, pointer, margins, least_width)
    shown = tuple(column.units for column in layout.columns)
    seen = context.ask(Nodes(shown, layout.width, layout.pixels))
    passages: dict[int, Passage] | None = {}
    if pointer.stage is not None:
        passages = context.ask(Journey(context.chosen.point, tuple(it.column for it in shown)))
    if seen is None or passages is None:
        return

    drawn = 0
    for columns, nodes in zip(pairwise(layout.columns), seen[1:], strict=True):
        if nodes.weights is not None:
            values, is_dark = _along_the_lines(context, *columns, nodes.weights, passages)
            drawn += draw_links(body, layout, pointer, columns, values, is_dark)
    room = (layout.columns[1].x - layout.columns[0].x) - 1
    for column, nodes in zip(layout.columns, seen, strict=True):
        _draw_column(body, context, layout, column, nodes, passages.get(column.units.column))
        middle = column.x + layout.width // 2
        _centred(heads, middle, room, _head(context, column.units.column, room))
        _centred(feet, middle, room, _foot(context, column, room))
    weights = sum(inputs * units for inputs, units in pairwise(pointer.sizes))
    extent = f"{drawn:,} of {weights:,} weights" if drawn < weights else ""
    footer = (extent, _KEYS) if pointer.stage is None else (_FOLLOWING, extent)
    area.box(
        "Network",
        (_layers_shown(layout, pointer.last), palette.warning),
        *_legend(context),
        footer=[(text, palette.dim) for text in footer],
    )


def _margins(area: Area, context: Context) -> tuple[int, int]:
    sizes = context.run.info.sizes
    inputs = [context.data.input_name(at) for at in (*range(min(sizes[0], 40)), sizes[0] - 1)]
    outputs = [output_name(context, at) for at in range(sizes[-1])]
    left, right = (min(max(map(cell_len, it)), area.width // 5) + 2 for it in (inputs, outputs))
    return left, right


def _has_more(layout: Layout, context: Context) -> bool:
    sizes = context.run.info.sizes
    return any(it.units.count < sizes[it.units.column] for it in layout.columns)


def _legend(context: Context) -> list[Span]:
    pointer, palette = context.chosen.pointer, context.palette
    if pointer.is_on_the_way_back:
        return [("backward: ∂loss/∂z", palette.good, BOLD)]
    if pointer.stage is not None:
        return [("forward: outputs", palette.good, BOLD)]
    tiles = "tiles: output over the inputs"
    if not context.data.drawable_inputs:
        tiles = f"bars: mean output by {'target' if context.regression else 'class, in order'}"
    return [
        ("positive", palette.primary),
        ("negative", palette.accent),
        ("✗ dead" if any(it.dead for it in context.frame.reading.layers) else "", palette.bad),
        (tiles, palette.dim),
    ]


def _states(context: Context, column: Column) -> Array:
    layers, units = context.frame.reading.layers, column.units
    if not 1 <= units.column <= len(layers):
        return np.zeros(units.count, int)
    return layers[units.column - 1].states[units.indexes]


def _along_the_lines(
    context: Context, left: Column, right: Column, weights: Array, passages: dict[int, Passage]
) -> tuple[Array, Array]:
    """What each line stands for, and whether it is dark. NaN if the example has yet to come."""
    pointer, column = context.chosen.pointer, right.units.column
    if pointer.stage is None:
        starts, ends = (_states(context, it) == UnitState.DEAD for it in (left, right))
        return weights, starts | ends[:, None]
    with np.errstate(all="ignore"):
        values = weights * np.nan
        if pointer.has_gradient(column) and column > 1:
            values = weights * passages[column].d_total[right.units.indexes, None]
        elif pointer.has_value(column) and not pointer.is_on_the_way_back:
            values = weights * passages[column - 1].out[left.units.indexes]
    return values, np.isnan(values)


def _draw_column(
    area: Area,
    context: Context,
    layout: Layout,
    column: Column,
    nodes: NodesSeen,
    passage: Passage | None,
) -> None:
    pointer, palette, number = context.chosen.pointer, area.palette, column.units.column
    states, is_output = _states(context, column), number == pointer.last
    for place, (unit, top) in enumerate(zip(column.units.indexes, column.tops, strict=True)):
        node, middle = layout.node(area, column, top), top + (layout.rows - 1) // 2
        state, is_chosen = (
            UnitState(states[place]),
            (number, unit) == (pointer.column, pointer.unit),
        )
        if node.empty:
            continue
        node.on_click(f"point_at({number}, {unit})")
        is_a_class = is_output and pointer.sizes[-1] > 1
        ink = int(palette.nth(context.colour_of(unit))) if is_a_class else palette.primary
        if passage:
            _draw_its_figure(node, context, layout.pixels, number, unit, passage)
        else:
            largest = 1 if is_output and context.data.classes else 0
            picture = as_a_picture(nodes.responses[place], layout.pixels, largest)
            draw_response(node, picture, ink, is_dark=state == UnitState.DEAD)
        if state > UnitState.DORMANT:
            x = column.x + (layout.width if passage else (layout.width - 1) // 2)
            area.text(x, middle, STATE_MARKS[state], int(state_inks(palette)[state]), BOLD)
        if is_chosen:
            area.text(column.x - 1, middle, "▶", palette.text, BOLD)
        if number == 0:
            name = context.input_name(unit, column.x - 2)
            area.right(column.x - 1, middle, name, palette.text if is_chosen else palette.dim)
        elif is_output:
            x = column.x + layout.width + 1
            area.text(x, middle, clipped(output_name(context, unit), area.width - x), ink)


def _draw_its_figure(
    node: Area, context: Context, pixels: int, column: int, unit: int, seen: Passage
) -> None:
    pointer, palette = context.chosen.pointer, node.palette
    is_back = pointer.has_gradient(column)
    if not (is_back or (pointer.has_value(column) and not pointer.is_on_the_way_back)):
        draw_figure(node, pixels, None, 0, palette.dim)
        return
    with np.errstate(all="ignore"):
        values = seen.d_z if is_back else seen.out
        share = float(np.nan_to_num(abs(values[unit]) / np.abs(values).max()))
    is_stopped = is_back and seen.slope[unit] == 0
    ink = palette.bad if is_stopped else ink_for(palette, values[unit])
    draw_figure(node, pixels, float(values[unit]), share, ink)


def _head(context: Context, column: int, room: int) -> list[Span]:
    palette, layers = context.palette, context.frame.reading.layers
    style = BOLD if column == context.chosen.pointer.column else 0
    if not 1 <= column <= len(layers):
        return [("output" if column else "inputs", palette.dim, style)]
    layer = layers[column - 1]
    name = f"{layer.activation} + x" if layer.has_a_way_round else layer.activation
    return [(f"{column} ", palette.dim), (clipped(name, room - 3), palette.text, style)]


def _foot(context: Context, column: Column, room: int) -> list[Span]:
    """Of the whole column, though only some of it may show."""
    palette, layers, units = context.palette, context.frame.reading.layers, column.units
    size, spans = context.run.info.sizes[units.column], list[Span]()
    dead = layers[units.column - 1].dead if 1 <= units.column <= len(layers) else 0
    told = f"✗{context.count(dead)}" if dead else ""
    if units.count < size:
        page = f"{units.first + 1}–{units.first + units.count}"
        ways = (f"{page} of {size}", f"{page}/{size}", f"of {size}")
        fitting = next((it for it in ways if len(it) + len(told) < room), ways[-1])
        told = told if len(fitting) + len(told) < room else "✗" if dead else ""
        spans.append((fitting + (" " if told else ""), palette.dim))
    return [*spans, (told, palette.bad, BOLD)]


def _centred(line: Area, middle: int, room: int, spans: list[Span]) -> None:
    width = min(sum(cell_len(span[0]) for span in spans), room)
    line.part(min(max(middle - width // 2, 0), line.width - width), 0, width).spans(0, 0, spans)


def _layers_shown(layout: Layout, last: int) -> str:
    first, final = (layout.columns[at].units.column for at in (0, -1))
    return "" if (first, final) == (0, last) else f"layers {max(first, 1)}–{final} of {last}"
