"""The loss over time, with each change marked where it was made."""

import math
from itertools import groupby

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, Area, clipped
from acttui.draw.chart import Chart, Scale
from acttui.protocol.commands import Jump
from acttui.protocol.frame import Mark
from acttui.protocol.probes import Curve, Curves
from acttui.text import number
from acttui.ui.context import Context


def step_scale(context: Context) -> Scale:
    return Scale.of_steps(context.frame.end, context.run.info.planned_steps)


def draw_loss(area: Area, context: Context) -> None:
    palette, frame, log = area.palette, context.frame, context.chosen.log_loss
    reading, step = frame.reading, frame.step
    seen, legend = context.ask(Curves()), []
    if seen and (seen.current.train < 0).any():  # which a log scale has no place for
        log = False
    elif seen:
        legend.append((f"`l` {'log' if log else 'linear'}", palette.dim))
    if seen and (len(seen.worst_batches[0]) or not frame.end):
        legend.append(("⠂ worst batch", palette.dim))
    about = "" if math.isnan(reading.train.loss) else context.about
    inside = area.box(
        "Loss",
        (f"train {about}{number(reading.train.loss):<6}", palette.primary, BOLD),
        (
            f"test {context.about}{number(reading.test.loss):<6}" if reading.test_rows else "",
            palette.accent,
            BOLD,
        ),
        footer=legend,
    )
    if seen is None or inside.empty:
        return
    curve, (batch_steps, worst) = seen.current, seen.worst_batches
    steps, train, test = _through_now(curve, step, reading.train.loss, reading.test.loss)
    furthest = max([frame.end, *(int(it.steps[-1]) for it in seen.others if len(it.steps))])
    # A fresh branch is not squeezed into a corner by a much longer one.
    x = Scale.of_steps(min(furthest, 3 * frame.end + 1000), context.run.info.planned_steps)
    highest = np.max(worst, initial=np.nanmax(train, initial=0), keepdims=True)
    others = [it.train[it.steps <= x.high] for it in seen.others]
    chart = Chart(inside, x, Scale.around(train, test, highest, *others, log=log))
    chart.grid()
    if context.run.can(Jump):
        chart.plot.on_click(f"seek({{x}}, {chart.plot.width}, {x.high})")

    _worst_batches(chart, batch_steps, worst, steps, train)
    for other in seen.others:
        shown = other.steps <= x.high
        chart.line(other.steps[shown], other.train[shown], palette.faint, merge=False)
    past, future = steps <= step, steps >= step
    if step < frame.end:
        chart.line(steps[future], train[future], palette.faded(palette.dim, 0.8), merge=False)
    chart.line(steps[past], test[past], palette.accent, merge=False)
    chart.line(steps[past], train[past], palette.primary, merge=False)
    if step < frame.end:
        chart.vertical(step, palette.warning, "│")
    mark_changes(chart, frame.marks, frame.made)


def _through_now(curve: Curve, step: int, train: float, test: float) -> tuple[Array, Array, Array]:
    at = int(np.searchsorted(curve.steps, step, "right"))
    return (
        np.insert(curve.steps, at, step),
        np.insert(curve.train, at, train),
        np.insert(curve.test, at, test),
    )


def _worst_batches(
    chart: Chart, steps: Array, worst: Array, curve_steps: Array, train: Array
) -> None:
    """One dot for each column of dots, so that a single bad step always shows."""
    if not len(steps):
        return
    palette, columns = chart.plot.palette, (chart.x.place(steps) * 2 * chart.plot.width).astype(int)
    firsts = np.flatnonzero(np.diff(columns, prepend=-1))
    steps, worst = steps[firsts], np.maximum.reduceat(worst, firsts)
    spike = worst > 30 * np.interp(steps, curve_steps, train)
    quiet = palette.faded(palette.primary, 0.42) if palette.blends else palette.faint
    chart.dots(steps[~spike], worst[~spike], quiet)
    chart.dots(steps[spike], worst[spike], palette.primary)


def mark_changes(chart: Chart, changes: tuple[Mark, ...], made: int, labels: bool = True) -> None:
    """Where labels would collide, the later change keeps its own."""
    plot, palette = chart.plot, chart.plot.palette
    if plot.empty:
        return
    marks = [
        (int(it.step / chart.x.high * plot.width), index < made, it)
        for index, it in enumerate(changes)
        if it.label and it.step <= chart.x.high
    ]
    columns = [[*group][-1] for _, group in groupby(marks, key=lambda mark: mark[0])]
    for *_, change in columns:
        chart.vertical(change.step, palette.faint)
    if not labels:
        return
    taken = np.zeros((min(3, plot.height // 2), plot.width), bool)
    for column, done, change in reversed(columns):
        label = clipped(change.label, min(26, plot.width - 1))
        start = column + 1 if column + 1 + len(label) <= plot.width else max(column - len(label), 0)
        span = slice(max(start - 1, 0), start + len(label) + 1)
        free_rows = np.flatnonzero(~taken[:, span].any(1))
        if len(free_rows):
            plot.text(start, free_rows[0], label, palette.text if done else palette.dim)
            taken[free_rows[0], span] = True
