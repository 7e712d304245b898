"""The model's picture: regions, a fitted curve, a confusion matrix or predicted against actual."""

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, GLYPH, INK, PAPER, Area, clipped, codes
from acttui.draw.chart import Chart, Scale
from acttui.draw.marks import class_points, colour_map, paint, scatter, signed_map
from acttui.draw.palette import blend
from acttui.live.probes.pictures import PredictedAgainstActual, Prediction, Surface
from acttui.observe.histogram import round_range
from acttui.observe.reading import Fit
from acttui.text import number, percent
from acttui.ui.context import Context


def score_text(context: Context, fit: Fit) -> str:
    return context.about + (
        f"R² {number(round(fit.score, 3))}" if context.regression else percent(fit.score)
    )


def draw_prediction(area: Area, context: Context, marked: Array | None = None) -> None:
    """`marked` is a raw input to point out, on a map of two inputs."""
    palette, reading, inputs = area.palette, context.frame.reading, context.run.drawable_inputs
    part = "test" if reading.test_rows else "train"
    if inputs:
        title, draw = "Prediction", _regions if inputs == 2 else _curve
    elif context.regression:
        title, draw = "Predicted ↑ actual →", _against_actual
    else:
        title, draw = "Actual ↓ predicted →", _confusion
    scores = [(f"test {score_text(context, reading.test)}", palette.accent)] * bool(
        reading.test_rows
    )
    scores.append((f"train {score_text(context, reading.train)}", palette.primary))
    rows = "" if inputs else f"{part} rows" if reading.exact else "sample"
    inside = area.box(title, (rows, palette.dim), footer=scores)
    if not inside.empty:
        draw(inside, context)
    if marked is not None and inputs == 2 and not inside.empty:
        _point_out(inside, context, marked[:2])


def _point_out(area: Area, context: Context, point: Array) -> None:
    if surface := context.ask(Prediction(area.width, 2 * area.height)):
        x, y = np.clip(
            (point - surface.span[0]) / (surface.span[1] - surface.span[0]), 0.001, 0.999
        )
        area.text(int(x * area.width), int((1 - y) * area.height), "◆", None, BOLD)


def _regions(area: Area, context: Context) -> None:
    surface = context.ask(Prediction(area.width, 2 * area.height))
    if surface is None:
        return
    palette = area.palette
    x, y = ((surface.points - surface.span[0]) / (surface.span[1] - surface.span[0])).T
    if context.regression:
        middle = float(surface.point_labels.mean())
        reach = float(np.abs(surface.point_labels - middle).max())
        signed_map(area, np.clip(surface.labels - middle, -reach, reach), reach * 1.5)
        if palette.blends and not context.plain:
            inks = np.where(surface.point_labels < middle, palette.accent, palette.primary)
            scatter(
                area,
                x,
                y,
                blend(palette.text, inks, np.abs(surface.point_labels - middle) / (reach or 1)),
            )
        return
    _class_regions(area, surface, len(context.run.data.classes))
    class_points(area, x, y, surface.point_labels, fine=not context.plain)


def _class_regions(area: Area, surface: Surface, classes: int) -> None:
    palette = area.palette
    if not palette.blends:
        textures = codes(" ░·:" if palette.depth == "mono" else "░")
        labels = surface.labels[::2]
        area.stamp(textures[labels % len(textures)], palette.nth(labels))
        return
    sureness = (surface.confidence - 1 / classes) / (1 - 1 / classes)
    paint(area, palette.regions(surface.labels, np.clip(sureness, 0, 1)))


def _curve(area: Area, context: Context) -> None:
    palette, dots = area.palette, max(2 * Chart.inside(area).width, 1)
    surface = context.ask(Prediction(dots, 1))
    if surface is None:
        return
    x = Scale(*surface.span[:, 0].tolist())
    low, high = float(surface.point_labels.min()), float(surface.point_labels.max())
    margin = 0.12 * (high - low) or 1
    chart = Chart(area, x, Scale(low - margin, high + margin))
    ink = (
        palette.faded(palette.accent, 0.6)
        if context.regression
        else palette.nth(surface.point_labels)
    )
    chart.dots(surface.points[:, 0], surface.point_labels, ink)
    fitted = surface.labels
    if len(context.run.data.classes) == 2:  # the probability of the second class
        fitted = np.where(fitted == 1, surface.confidence, 1 - surface.confidence)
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


def _confusion(area: Area, context: Context) -> None:
    palette, reading, classes = area.palette, context.frame.reading, context.run.data.classes
    counts = (reading.test if reading.test_rows else reading.train).confusion
    if counts is None:
        return
    size = len(classes)
    strength = np.sqrt(counts / np.maximum(counts.sum(1, keepdims=True), 1))
    inks = np.where(np.eye(size, dtype=bool), palette.primary, palette.bad)
    gutter = min(max(map(len, classes)), area.width // 4) + 1
    wide, tall = min((area.width - gutter) // size, 10), min(max((area.height - 1) // size, 1), 3)
    if wide < 2 or size > area.height:
        side = min(area.width, 2 * area.height) // 2
        starts = np.arange(2 * side) * size // max(2 * side, 1)
        if side:  # many classes to a pixel show their strongest
            pooled = np.maximum.reduceat(np.maximum.reduceat(strength, starts, 0), starts, 1)
            colour_map(area.centred(2 * side, side), inks[np.ix_(starts, starts)], pooled)
        return
    headed = size * tall < area.height
    table = area.centred(gutter + size * wide, size * tall + headed)
    for row, name in enumerate(classes):
        table.right(
            gutter - 1, headed + row * tall + tall // 2, clipped(name, gutter - 1), palette.dim
        )
        if headed:
            table.part(gutter + row * wide, 0, wide).centre(0, name[: wide - 1], palette.dim)
    grid = table.part(gutter, headed)
    if palette.blends:
        grid.cells[PAPER] = np.kron(
            palette.shades(inks, 0.5 * strength, 12), np.ones((tall, wide), np.int32)
        )
    grid.cells[GLYPH, tall // 2 :: tall, (wide - 1) // 2 :: wide] = ord("·")
    grid.cells[INK] = palette.faint
    for row, column in np.argwhere(counts).tolist():
        text = str(counts[row, column])
        ink = palette.text if palette.blends else int(inks[row, column])
        cell = grid.part(column * wide, row * tall + tall // 2, wide, 1)
        cell.centre(
            0, text if len(text) < wide + (row == column) else " ", ink, BOLD * (row == column)
        )
