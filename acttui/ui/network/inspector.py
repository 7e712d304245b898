"""The chosen unit's weights, or its sum and its gradient for the example that is followed."""

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, Area, Span, clipped
from acttui.protocol.probes import Example, Journey, Passage, UnitWeights
from acttui.protocol.reading import UnitState
from acttui.text import number
from acttui.ui.context import Context, window
from acttui.ui.network.nodes import figure, ink_for
from acttui.ui.network.picture import output_name
from acttui.ui.panels.example import draw_inputs, target_text
from acttui.ui.panels.states import state_span

Fact = tuple[str, float | str]


def draw_inspector(area: Area, context: Context) -> None:
    pointer = context.chosen.pointer
    column, unit = pointer.column, pointer.unit
    if not column:
        draw_inputs(area, context, unit if column == 0 else None)
        return
    seen, passages = context.ask(UnitWeights(column - 1, unit)), None
    if pointer.has_value(column):
        passages = context.ask(Journey(context.chosen.point, (column - 1, column)))
    facts = _facts(context, passages[column]) if passages else []
    if seen is None:
        return
    title = f"Layer {column}, unit {unit + 1}"
    if column == pointer.last:
        title = f"Output: {output_name(context, unit)}"
    keys = "`c` a weight  `v` type" if pointer.input is None else "`{` `}` nudge  `v` type"
    inside = area.box(title, _state(context), footer=[(keys, area.palette.dim)])
    table, below = inside.cut_top(min(len(seen[0]) + 2, inside.height - len(facts)))
    _draw_weights(table, context, *seen[:2], passages)
    for y, (name, value) in enumerate(facts):
        text = value if isinstance(value, str) else number(value)
        below.text(1, y, clipped(name, below.width - len(text) - 3), area.palette.dim)
        below.right(below.width - 1, y, text, None, BOLD)


def _state(context: Context) -> Span:
    pointer, reading = context.chosen.pointer, context.frame.reading
    if not pointer.column or pointer.column == pointer.last:
        return "", context.palette.dim
    state = UnitState(reading.layers[pointer.column - 1].states[pointer.unit])
    return state_span(context.palette, state, reading.exact)


def _facts(context: Context, seen: Passage) -> list[Fact]:
    pointer = context.chosen.pointer
    column, unit = pointer.column or 0, pointer.unit
    if column == pointer.last:
        return _of_the_output(context, seen)
    has_a_norm = context.frame.values["norm"][column - 1] != "none"
    layer = context.frame.reading.layers[column - 1]
    if pointer.has_gradient(column):
        facts: list[Fact] = [
            ("∂loss/∂y, from above", seen.d_y[unit]),
            (f"× slope at z = {figure(seen.z[unit])}", seen.slope[unit]),
            ("= ∂loss/∂z", seen.d_z[unit]),
        ]
        return [*facts, ("before the norm", seen.d_total[unit])] if has_a_norm else facts
    facts = [("sum", seen.total[unit])] if has_a_norm else []
    facts += [
        ("z, after the norm" if has_a_norm else "z, the sum", seen.z[unit]),
        (
            f"y = {layer.activation}" + ("(z)" if layer.activation.isidentifier() else ""),
            seen.y[unit],
        ),
    ]
    return [*facts, ("y + its input", seen.out[unit])] if layer.has_a_way_round else facts


def _of_the_output(context: Context, seen: Passage) -> list[Fact]:
    unit, example = context.chosen.pointer.unit, context.ask(Example(context.chosen.point))
    if example is None:
        return []
    target: Fact = ("target", clipped(target_text(context, example), 12))
    made: Fact = (
        ("predicted", example.predicted) if context.regression else ("probability", seen.y[unit])
    )
    if context.chosen.pointer.is_on_the_way_back:
        return [made, target, ("∂loss/∂z", seen.d_total[unit])]
    return [("z, the sum", seen.total[unit]), made, target, ("loss", example.loss)]


def _draw_weights(
    area: Area, context: Context, weights: Array, bias: float, passages: dict[int, Passage] | None
) -> None:
    """The bias comes last, as a weight on an input of 1."""
    pointer, palette = context.chosen.pointer, area.palette
    column, count = pointer.column or 0, len(weights) + 1
    chosen = None if pointer.input is None else (pointer.input - 1) % count
    heads = ["weight"]
    if passages:
        heads += ["input", "∂loss/∂w" if pointer.has_gradient(column) else "product"]
    if area.height < 2:
        return
    ends = [
        area.width - 1 - sum(max(len(it), 6) + 1 for it in heads[at + 1 :])
        for at in range(len(heads))
    ]
    shown = window(count, area.height - 1, chosen or 0)
    for end, head in zip(ends, heads, strict=True):
        area.right(end, 0, head, palette.dim)
    if len(shown) < count and ends[0] > 10 + len(str(count)):
        area.text(1, 0, f"of {count}", palette.dim)
    for y, at in enumerate(shown, 1):
        row, is_bias = area.part(0, y, height=1), at == count - 1
        row.on_click(f"point_at({column}, {pointer.unit}, {(at + 1) % count})")
        if at == chosen:
            row.highlight()
            row.text(0, 0, "▶", palette.text)
        name = (
            "bias"
            if is_bias
            else f"h{at + 1}"
            if column > 1
            else context.input_name(at, ends[0] - 8)
        )
        row.text(1, 0, clipped(name, ends[0] - 8), palette.dim)
        values = [bias if is_bias else float(weights[at])]
        if passages:
            given = 1.0 if is_bias else float(passages[column - 1].out[at])
            delta = float(passages[column].d_total[pointer.unit])
            values += [given, given * (delta if pointer.has_gradient(column) else values[0])]
        for end, value in zip(ends, values, strict=True):
            row.right(end, 0, figure(value), ink_for(palette, value))
