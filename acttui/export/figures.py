"""Figures for slides. matplotlib is an optional extra, imported only when one is drawn."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy import matplotlib
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import LogLocator

from acttui.arrays import Array
from acttui.export.metrics import change_labels, series
from acttui.guard import Output
from acttui.observe.histogram import histogram
from acttui.text import percent, printable
from acttui.train.measure import slice_rows, trace
from acttui.train.replay import Outcome

_BLUE, _ORANGE, _RED, _GREY = "#0072b2", "#e69f00", "#d55e00", "#777777"
_GREEN = "#009e73"
_MOST_HISTOGRAMS = 4
_STYLE: Any = {
    "font.size": 13,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a title with dollar signs in it is not a formula
}


@contextmanager
def _slide(output: Output, title: str) -> Iterator[Any]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(12.8, 7.2), layout="constrained")
        figure.suptitle(printable(title))
        yield figure
        with output.writing() as scratch:
            figure.savefig(scratch, format=output.path.suffix[1:].lower(), dpi=150)


def _log_axis(axes: Any) -> None:
    """With round numbers between the powers of ten, where it spans only a few of those."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    if high < 300 * low:
        subs = (1, 2, 5) if high > 40 * low else (1, 2, 3, 5, 7) if high > 6 * low else range(1, 10)
        axes.yaxis.set_major_locator(LogLocator(subs=subs))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")


def _drawable(losses: Array) -> Array:
    return np.where(np.isfinite(losses), np.clip(losses, 1e-30, 1e30), np.nan)


def write_run_figure(run: Outcome, output: Output) -> None:
    steps, columns, layers = run.history.samples["step"], series(run), run.result.layers
    count = min(len(layers), _MOST_HISTOGRAMS)
    with _slide(output, run.scenario.title or run.scenario.name) as figure:
        grid = figure.add_gridspec(max(count, 1), 3)
        loss, dead = (
            grid[:, : 2 if count else 3]
            .subgridspec(2, 1, height_ratios=[2, 1])
            .subplots(sharex=True)
        )
        for part, colour in (("train", _BLUE), ("validation", _GREEN), ("test", _ORANGE)):
            if getattr(run.result.data, f"{part}_rows"):
                loss.plot(steps, _drawable(columns[f"{part}_loss"]), color=colour, label=part)
        if run.result.best_step is not None:
            loss.axvline(run.result.best_step, color=_GREEN, linestyle="--", label="best step")
        for state, colour, line in (("inactive", _GREY, "--"), ("dead", _RED, "-")):
            dead.plot(steps, 100 * columns[f"{state}_fraction"], line, color=colour, label=state)
        for order, (step, label) in enumerate(change_labels(run).items()):
            for axes in (loss, dead):
                axes.axvline(step, color=_GREY, linestyle=":", linewidth=1)
            place = loss.get_xaxis_transform()
            loss.text(
                step, 0.98 - order % 5 * 0.07, f" {label}", transform=place, va="top", fontsize=11
            )
        _log_axis(loss)
        loss.set_ylabel("loss")
        dead.set(xlabel="step", ylabel="% of hidden units", ylim=(-3, 103))
        loss.legend()
        dead.legend()

        network = run.case.network
        traced = trace(network, run.trainer.data.train.x[: slice_rows(network)])
        for row, index in enumerate(np.linspace(0, len(layers) - 1, count).round().astype(int)):
            outputs = traced.sites[index].y
            bars = histogram(outputs.ravel(), 40, skip_zeros=True)
            axes = figure.add_subplot(grid[row, 2])
            axes.stairs(bars.shares, np.linspace(bars.low, bars.high, 41), fill=True, color=_BLUE)
            zeros = percent(float((outputs == 0).mean()))
            axes.set_title(
                f"layer {index + 1} {layers[index].activation}: {zeros} zeros", fontsize=12
            )
            axes.set_yticks([])
            if row == count - 1:
                shown = run.result.best_step if run.result.kept == "best" else run.result.step
                axes.set_xlabel(f"outputs at step {shown:,}")


def write_curves_figure(title: str, curves: dict[str, tuple[Array, Array]], output: Output) -> None:
    with _slide(output, title) as figure:
        axes = figure.add_subplot()
        for label, (steps, losses) in curves.items():
            axes.plot(steps, _drawable(losses), label=printable(label))
        _log_axis(axes)
        axes.set(xlabel="step", ylabel="batch loss, median over seeds")
        axes.legend()
