"""One example through the output layer: its logits, and what the head makes of them."""

from functools import partial

import numpy as np

from acttui.draw.canvas import BOLD, Area, clipped, codes
from acttui.draw.marks import bars, meter
from acttui.protocol.probes import Example, ExampleSeen
from acttui.rounding import round_up
from acttui.text import number, percent
from acttui.ui.context import Context
from acttui.ui.panels.example import draw_inputs
from acttui.ui.panels.prediction import draw_prediction
from acttui.ui.panels.softmax import draw_softmax
from acttui.ui.zoom import draw_panels


def draw(area: Area, context: Context) -> None:
    if context.chosen.logits:
        draw_softmax(area, context)
        return
    seen = context.ask(Example(context.chosen.point))
    if seen is None:
        return
    left, right = area.cut_left(area.width * 7 // 20)
    needed = 6 if context.regression else 2 * len(context.data.classes) + 4
    if needed > area.height - 8 and not context.regression:
        needed = len(context.data.classes) + 3
    through = picture = area.part(height=0)
    if seen.hidden and area.height - needed >= 4:
        through, right = right.cut_bottom(max(needed, area.height - 2 - 5 * len(seen.hidden)))
    if context.data.drawable_inputs and area.height >= 12:
        left, picture = left.cut_bottom(min(left.width // 2 + 1, left.height - 5))
    marked = picture, partial(draw_prediction, has_example=True)
    draw_panels(
        area,
        context,
        output=(right, partial(_output, seen=seen)),
        prediction=marked if context.data.drawable_inputs else None,
        inputs=(left, draw_inputs),
        hidden=(through, partial(_hidden, seen=seen)) if seen.hidden else None,
    )


def _output(area: Area, context: Context, seen: ExampleSeen) -> None:
    dim = area.palette.dim
    footer = [
        (f"{seen.loss_name} {number(seen.loss)}", dim),
        ("" if context.regression else "`v` type logits", dim),
    ]
    inside = area.box(f"Output: {seen.head}", (seen.formula, dim), footer=footer)
    if context.regression:
        _value(inside.part(1, 0, area.width - 4), seen)
    else:
        _classes(inside.part(1, 0, area.width - 4), context, seen)


def _hidden(area: Area, context: Context, seen: ExampleSeen) -> None:
    """The last layers that fit, each scaled to its own largest output."""
    palette = area.palette
    signs = ("positive", palette.primary), ("negative", palette.secondary)
    area = area.box("Hidden units' outputs", *signs)
    shown = list(enumerate(seen.hidden, 1))[-area.height :]
    height = area.height // len(shown)
    for place, (index, outputs) in enumerate(shown):
        name, rest = area.part(0, place * height, height=height - (height > 2)).cut_left(5)
        name.right(3, name.height - 1, str(index), palette.dim)
        wide = max((rest.width - 1) // len(outputs), 1)
        values = np.repeat(np.nan_to_num(outputs), wide)[: rest.width - 1]
        solid = np.arange(len(values)) % wide < max(wide - 1, 1)
        plot = rest.part(width=len(values))
        plot.part(y=plot.height - 1).stamp(codes("_"), palette.faint, solid)
        sizes = np.abs(values) / (np.abs(values).max() or 1)
        bars(plot, sizes * solid, np.where(values < 0, palette.secondary, palette.primary))


def _signed_bar(area: Area, share: float) -> None:
    half, palette = area.width // 2, area.palette
    length = 0 if np.isnan(share) else round(min(abs(share), 1) * (half - 1))
    area.text(half, 0, "┊", palette.faint)
    area.text(
        half + 1 if share > 0 else half - length,
        0,
        "■" * length,
        palette.primary if share > 0 else palette.secondary,
    )


def _classes(area: Area, context: Context, seen: ExampleSeen) -> None:
    palette, classes = area.palette, context.data.classes
    logits, chances = seen.logits, seen.outputs
    if len(logits) == 1:  # one logit speaks for both classes
        logits, chances = np.append(np.nan, logits), np.append(1 - chances, chances)
    label, room = int(seen.label), max(area.height - 1, 1)
    likeliest = np.argsort(-np.where(np.arange(len(classes)) == label, 2, chances), kind="stable")
    shown = np.sort(likeliest[:room])
    names = min(max(map(len, classes)), area.width // 4) + 3
    half = (area.width - names) // 2
    reach = round_up(float(np.nanmax(np.abs(logits), initial=1)))
    area.text(names + 1, 0, "logit", palette.dim)
    area.text(names + half + 1, 0, "probability", palette.dim)
    pitch = 2 if 2 * len(shown) <= room else 1
    for place, index in enumerate(shown.tolist(), 1):
        row, is_true = area.part(0, place * pitch, height=1), index == label
        if is_true:
            row.text(0, 0, "✓", palette.good, BOLD)
        style = BOLD if index == seen.predicted else 0
        row.text(2, 0, clipped(classes[index], names - 3), None, style)
        row.right(names + 6, 0, number(logits[index], 2 if abs(logits[index]) < 1 else 3))
        _signed_bar(row.part(names + 7, 0, half - 7), logits[index] / reach)
        row.right(names + half + 7, 0, percent(chances[index], 1))
        share = chances[index] if chances[index] > 0.005 else 0
        meter(row.part(names + half + 8), share, palette.good if is_true else palette.bad)


def _value(area: Area, seen: ExampleSeen) -> None:
    values = {
        "output, as the loss sees it": seen.logits[0],
        "predicted": seen.predicted,
        "actual": seen.label,
    }
    reach = round_up(max(abs(seen.predicted), abs(seen.label), 1e-9)) or 1
    for place, (name, value) in enumerate(values.items()):
        row = area.part(0, place * (2 if area.height > 5 else 1), height=1)
        row.text(0, 0, name, area.palette.dim)
        row.right(20 if place else 38, 0, number(value, 4), None, BOLD)
        if place:
            _signed_bar(row.part(22), value / reach)
