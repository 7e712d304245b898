"""The model's picture: regions, a fitted curve, a confusion matrix or predicted against actual."""

import numpy as np

from acttui.draw.canvas import BOLD, Area, codes
from acttui.draw.chart import Chart, Scale
from acttui.draw.marks import class_points, paint, scatter, signed_map
from acttui.draw.palette import blend
from acttui.protocol.probes import Example, PredictedAgainstActual, Prediction, PredictionMap
from acttui.protocol.reading import Fit
from acttui.rounding import round_range
from acttui.text import percent, r_squared
from acttui.ui.context import Context
from acttui.ui.panels.confusion import draw_confusion, shows_shares


def score_text(context: Context, fit: Fit) -> str:
    if context.regression:
        return f"{context.about}R² {r_squared(fit.score)}"
    return context.about + percent(fit.score, 1 if fit.rows >= 1000 else 0)


def has_picture(context: Context) -> bool:
    if context.data.drawable_inputs:
        return context.run.can(Prediction)
    if context.regression:
        return context.run.can(PredictedAgainstActual)
    return context.frame.reading.train.confusion is not None


def draw_prediction(area: Area, context: Context, has_example: bool = False) -> None:
    palette, reading, inputs = area.palette, context.frame.reading, context.data.drawable_inputs
    part = "test" if reading.test.rows else "train"
    if inputs:
        title, draw = "Prediction", _regions if inputs == 2 else _curve
    elif context.regression:
        title, draw = "Predicted ↑ actual →", _against_actual
    else:
        title, draw = "Actual ↓ predicted →", draw_confusion
    shown, ink = reading.shown, palette.accent if reading.test.rows else palette.primary
    scores = [(f"{part} {score_text(context, shown)}", ink)]
    if shown.confusion is not None:
        scores.append((f"guess {context.about}{percent(shown.guess_score)}", palette.dim))
    if shown.is_uneven:
        name = "per class" if area.width >= 46 else "bal."
        scores.append((f"{name} {context.about}{percent(shown.balanced_score)}", ink))
    if reading.test.rows:
        scores.append((f"train {score_text(context, reading.train)}", palette.primary))
    rows = ""
    if not inputs:
        rows = f"{part} rows" if reading.exact else "sample"
    if draw is draw_confusion and shows_shares(area.width - 2, area.height - 2, context):
        rows = "% of row" if reading.exact else "≈% of row"
    inside = area.box(title, (rows, palette.dim), footer=scores)
    if not inside.empty:
        draw(inside, context)
    if inputs and not inside.empty and context.run.can(Example):
        _with_the_example(inside, context, has_example)


def _prediction(area: Area, context: Context) -> tuple[Area, PredictionMap | None]:
    """And the part of the area that it covers."""
    if context.data.drawable_inputs == 2:
        return area, context.ask(Prediction(area.width, 2 * area.height))
    return Chart.inside(area), context.ask(Prediction(max(2 * Chart.inside(area).width, 1), 1))


def _with_the_example(area: Area, context: Context, is_shown: bool) -> None:
    """A click puts it there."""
    plot, seen = _prediction(area, context)
    example = context.ask(Example(context.chosen.point)) if is_shown else None
    if seen is None or plot.empty:
        return
    (low, high), inputs = seen.span, context.data.drawable_inputs

    def clicked(x: int, y: int) -> str:
        shares = np.array([(x + 0.5) / plot.width, 1 - (y + 0.5) / plot.height])[:inputs]
        return f"place_example({', '.join(map(repr, (low + shares * (high - low)).tolist()))})"

    plot.on_click(clicked)
    if example:
        context.example = example.x[:inputs], seen.span
        x, *y = np.clip((example.x[:inputs] - low) / (high - low), 0.001, 0.999)
        row = int((1 - y[0]) * plot.height) if y else plot.height - 1
        plot.text(int(x * plot.width), row, "◆" if y else "▲", None, BOLD)


def _regions(area: Area, context: Context) -> None:
    _, seen = _prediction(area, context)
    if seen is None:
        return
    palette = area.palette
    x, y = ((seen.points - seen.span[0]) / (seen.span[1] - seen.span[0])).T
    if context.regression:
        middle = float(seen.point_labels.mean())
        reach = float(np.abs(seen.point_labels - middle).max())
        signed_map(area, np.clip(seen.labels - middle, -reach, reach), reach * 1.5)
        if palette.blends and not context.plain:
            inks = np.where(seen.point_labels < middle, palette.accent, palette.primary)
            scatter(
                area,
                x,
                y,
                blend(palette.text, inks, np.abs(seen.point_labels - middle) / (reach or 1)),
            )
        return
    _class_regions(area, context, seen)
    class_points(area, x, y, context.colour_of(seen.point_labels), fine=not context.plain)
    if seen.tied.all():
        area.note(" a tie everywhere ")


def _class_regions(area: Area, context: Context, seen: PredictionMap) -> None:
    """Where classes are tied, rounding alone would pick one, so none is shown."""
    palette, classes, colours = (
        area.palette,
        len(context.data.classes),
        context.colour_of(seen.labels),
    )
    if palette.blends:
        sureness = (seen.confidence - 1 / classes) / (1 - 1 / classes)
        inks = palette.regions(colours, np.clip(sureness, 0, 1))
        paint(area, np.where(seen.tied, palette.paper, inks))
    else:
        textures = codes(" ░·:" if palette.depth == "mono" else "░")
        labels = colours[::2]
        area.stamp(textures[labels % len(textures)], palette.nth(labels), ~seen.tied[::2])


def _curve(area: Area, context: Context) -> None:
    _, seen = _prediction(area, context)
    if seen is None:
        return
    palette, dots = area.palette, len(seen.labels)
    x = Scale(*seen.span[:, 0].tolist())
    low, high = float(seen.point_labels.min()), float(seen.point_labels.max())
    margin = 0.12 * (high - low) or 1
    chart = Chart(area, x, Scale(low - margin, high + margin))
    ink = (
        palette.faded(palette.accent, 0.6)
        if context.regression
        else palette.nth(context.colour_of(seen.point_labels))
    )
    chart.dots(seen.points[:, 0], seen.point_labels, ink)
    fitted = seen.labels
    if len(context.data.classes) == 2:  # the probability of the second class
        fitted = np.where(fitted == 1, seen.confidence, 1 - seen.confidence)
    across = x.low + (np.arange(dots) + 0.5) / dots * (x.high - x.low)
    chart.line(across, fitted, palette.primary if context.regression else palette.text, merge=False)


def _against_actual(area: Area, context: Context) -> None:
    if seen := context.ask(PredictedAgainstActual()):
        actual, predicted = seen
        low, high = float(actual.min()), float(actual.max())
        scale = Scale(low, high) if high > low else Scale(*round_range(low, high))
        chart, ends = Chart(area, scale, scale), np.array([scale.low, scale.high])
        chart.line(ends, ends, area.palette.faint)
        chart.dots(actual, predicted, area.palette.accent)
