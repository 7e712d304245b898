"""The loss over time, with each change marked where it was made."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, Area, Span, clipped
from acttui.draw.chart import Chart, Scale
from acttui.draw.lines import line_dots
from acttui.draw.marks import add_dots
from acttui.protocol.commands import Jump
from acttui.protocol.frame import Mark
from acttui.protocol.probes import Curve, Curves, CurvesSeen
from acttui.protocol.reading import Reading
from acttui.text import number
from acttui.ui.context import Context
from acttui.ui.panels.prediction import score_text


def step_scale(context: Context) -> Scale:
    return Scale.of_steps(context.frame.end, context.run.info.planned_steps)


def draw_loss(area: Area, context: Context) -> None:
    """Or the accuracy or R², if the user has chosen that."""
    palette, frame, reading = area.palette, context.frame, context.frame.reading
    seen, step, scores = context.ask(Curves()), frame.step, context.chosen.shows_score
    # A log scale has no place for a loss below zero.
    can_be_log = not scores and seen is not None and not (seen.current.train < 0).any()
    inside = area.box(
        _score_name(context) if scores else "Loss",
        *_figures(context, area),
        footer=_legend(context, seen, can_be_log, area),
    )
    if seen is None or inside.empty:
        return
    curve, (batch_steps, worst) = seen.current, seen.worst_batches
    steps, train, test = _through_now(curve, step, reading, scores)
    check_steps, checks = seen.validation[0], seen.validation[2 if scores else 1]
    furthest = max([frame.end, *(int(it.steps[-1]) for it in seen.others if len(it.steps))])
    # A fresh branch is not squeezed into a corner by a much longer one.
    x = Scale.of_steps(min(furthest, 3 * frame.end + 1000), context.run.info.planned_steps)
    others = [
        (it.steps[it.steps <= x.high], (it.train_score if scores else it.train)[it.steps <= x.high])
        for it in seen.others
    ]
    if scores:
        y = _score_scale(
            *(
                it[at > steps.max(initial=0) / 10]
                for at, it in ((steps, train), (steps, test), (check_steps, checks))
            )
        )
    else:
        highest = np.max(worst, initial=np.nanmax(train, initial=0), keepdims=True)
        log = can_be_log and context.chosen.log_loss
        y = Scale.around(train, test, checks, highest, *(it for _, it in others), log=log)
    chart = Chart(inside, x, y)
    chart.grid()
    if context.run.can(Jump):
        chart.plot.on_click(f"seek({{x}}, {chart.plot.width}, {x.high})")

    if not scores:
        _worst_batches(chart, batch_steps, worst, steps, train)
    elif not context.regression:
        _mark_guessing(chart, reading.shown.guess_score)
    if seen.rates:
        _draw_rate(chart, *seen.rates)
    for other in others:
        chart.line(*other, palette.faint, merge=False)
    past, future, checked = steps <= step, steps >= step, check_steps <= step
    if step < frame.end:
        chart.line(steps[future], train[future], palette.faded(palette.dim, 0.8), merge=False)
    chart.lines(
        (check_steps[checked], checks[checked], palette.good),
        (steps[past], test[past], palette.accent),
        (steps[past], train[past], palette.primary),
    )
    if step < frame.end:
        chart.vertical(step, palette.warning, "│")
    mark_changes(chart, frame.marks, frame.made)
    if frame.best and len(checks):
        value = float(np.interp(frame.best.step, check_steps, checks))
        if frame.best.is_the_end:  # it may be past the curve's last point
            value = reading.validation.score if scores else reading.validation.loss
        _mark_best(chart, frame.best.step, value)


def _score_scale(*series: Array) -> Scale:
    """It closes in on scores that are all high."""
    lowest = np.nanmin(np.concatenate([[1], *series]))
    is_known = any(len(it) for it in series)
    return Scale(max((it for it in (0.5, 0.75, 0.9) if is_known and it <= lowest), default=0), 1)


def _score_name(context: Context) -> str:
    return "R²" if context.regression else "Accuracy"


def _figures(context: Context, area: Area) -> Iterator[Span]:
    palette, reading = area.palette, context.frame.reading
    parts = (
        ("train", reading.train, palette.primary),
        ("validation" if area.width > 66 else "val", reading.validation, palette.good),
        ("test", reading.test, palette.accent),
    )
    for name, fit, ink in parts:
        if fit.rows or name == "train":
            text = ("" if math.isnan(fit.loss) else context.about) + number(fit.loss)
            if context.chosen.shows_score:
                text = score_text(context, fit).replace("R² ", "")
            yield f"{name} {text:<6}", ink, BOLD


def _legend(context: Context, seen: CurvesSeen | None, can_be_log: bool, area: Area) -> list[Span]:
    dim, scores = area.palette.dim, context.chosen.shows_score
    legend: list[Span] = []
    if best := context.frame.best:
        name = "`B` ◆ best" if best.counts_the_end else "◆ best check"
        legend.append((f"{name} {best.step:,}", area.palette.good))
    if seen and seen.rates:
        now, top = number(seen.rates[1][-1], 2), number(seen.rates[1].max(), 2)
        legend.append((f"⠤ lr {now}, top {top}", area.palette.secondary))
    if "m" in context.keys:
        legend.append(
            ("`m` " + ("loss" if scores else _score_name(context).replace("A", "a")), dim)
        )
    if can_be_log:
        legend.append((f"`l` {'log' if context.chosen.log_loss else 'linear'}", dim))
    if seen and not scores and (len(seen.worst_batches[0]) or not context.frame.end):
        legend.append(("⠂ worst batch", dim))
    return legend


def _through_now(curve: Curve, step: int, now: Reading, scores: bool) -> tuple[Array, Array, Array]:
    """Without what is not known. A small sample's figures would only make a steady curve jump."""
    steps, train, test = curve.steps, curve.train, curve.test
    if scores:
        train, test = curve.train_score, curve.test_score
    is_known = ~np.isnan(train)
    if now.exact or is_known.all():
        at = int(np.searchsorted(steps, step, "right"))
        steps, is_known = np.insert(steps, at, step), np.insert(is_known, at, True)
        train = np.insert(train, at, now.train.score if scores else now.train.loss)
        test = np.insert(test, at, now.test.score if scores else now.test.loss)
    return steps[is_known], train[is_known], test[is_known]


def _draw_rate(chart: Chart, steps: Array, rates: Array) -> None:
    """On a scale of its own, from 0 at the foot of the chart."""
    if chart.plot.empty:
        return
    plot, ink = chart.plot, chart.plot.palette.secondary
    heights = 0.9 * rates / (rates.max() or 1)
    add_dots(
        plot, line_dots(chart.x.place(steps), heights, plot.width, plot.height), ink, merge=False
    )


def _mark_guessing(chart: Chart, score: float) -> None:
    if not chart.plot.empty and score >= chart.y.low:
        chart.horizontal(score, chart.plot.palette.dim)
        chart.plot.right(chart.plot.width, chart.row(score), " guessing", chart.plot.palette.dim)


def _mark_best(chart: Chart, step: int, value: float) -> None:
    if not chart.plot.empty and step <= chart.x.high and math.isfinite(value):
        chart.plot.text(chart.column(step), chart.row(value), "◆", chart.plot.palette.good, BOLD)


def _worst_batches(
    chart: Chart, steps: Array, worst: Array, curve_steps: Array, train: Array
) -> None:
    """One dot for each column of dots, so that a single bad step always shows."""
    if not len(steps) or not len(curve_steps):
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
            plot.text(start, int(free_rows[0]), label, palette.text if done else palette.dim)
            taken[free_rows[0], span] = True
