"""Axes with round ticks, and the lines and marks that go on them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, GLYPH, Area, codes
from acttui.draw.lines import line_dots
from acttui.draw.marks import add_dots, scatter
from acttui.draw.palette import blend
from acttui.rounding import round_range, round_up
from acttui.text import number

LETTERS = "ABCDEF"
_SMALLEST, _LARGEST = 1e-300, 1e300


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    log: bool = False

    @staticmethod
    def around(*series: Array, log: bool = False) -> Scale:
        """Round limits that hold every finite value."""
        values = np.concatenate([np.empty(0), *(np.ravel(it) for it in series)])
        values = np.clip(values[np.isfinite(values)], -_LARGEST, _LARGEST)
        if not log:
            return Scale(*round_range(values.min(initial=0), values.max(initial=0)))
        values = np.log10(values[values > _SMALLEST])
        if not len(values):
            return Scale(0.1, 1, log=True)
        low, high = math.floor(values.min()), round_up(10 ** values.max(), (1, 3))
        return Scale(10.0**low, max(high, 10.0 ** (low + 1)), log=True)

    @staticmethod
    def of_steps(furthest: int, planned: int | None = None) -> Scale:
        if planned and planned / 50 <= furthest <= planned:
            return Scale(0, planned)
        return Scale(0, round_up(max(furthest, min(planned or 500, 500)), (1, 1.5, 2, 3, 5, 7)))

    def place(self, values: Array | float) -> Array:
        """From 0 at the low end to 1 at the high. On a log scale, zero lies far below."""
        values, low, high = np.asarray(values, np.float64), self.low, self.high
        with np.errstate(all="ignore"):
            if self.log:
                values, low, high = (
                    np.log10(np.maximum(values, _SMALLEST)),
                    math.log10(low),
                    math.log10(high),
                )
            placed: Array = np.clip((values - low) / (high - low), -9, 9)
        return placed

    def ticks(self, most: int) -> list[float]:
        most = max(most, 2)
        if self.log:
            low, high = round(math.log10(self.low)), math.floor(math.log10(self.high) + 1e-9)
            if (high - low) * 2 < most and high - low <= 2:
                halves = (float(f"{d}e{p}") for p in range(low, high + 1) for d in (1, 3))
                return [tick for tick in halves if tick <= self.high * 1.001]
            stride = math.ceil((high - low) / (most - 1))
            return [10.0**power for power in range(high, low - 1, -stride)]
        gap = round_up((self.high - self.low) / (most - 1))
        if not gap:
            return []
        first, last = math.ceil(self.low / gap - 1e-9), math.floor(self.high / gap + 1e-9)
        return [count * gap for count in range(first, last + 1)]


def tick_label(value: float) -> str:
    if 1e4 <= abs(value) < 1e9:
        return f"{value / 1e3:g}k" if abs(value) < 1e6 else f"{value / 1e6:g}M"
    label = number(value, 6 if 1e-3 <= abs(value) < 1e4 else 2)
    return re.sub(r"^(-?)0\.", r"\1.", label) if len(label) >= Chart.GUTTER else label


class Chart:
    """Draws the tick labels at once. `plot` is the area left inside them."""

    GUTTER = 6

    def __init__(self, area: Area, x: Scale, y: Scale | None, *, x_labels: bool = True) -> None:
        self.x, self.y = x, y or Scale(0, 1)
        self.plot = self.inside(area, x_labels)
        room = (self.plot.height + 1) // 2 + (self.plot.height < 7)
        self._y_ticks = y.ticks(room) if y and not self.plot.empty else []
        if self.plot.empty:
            return
        dim = area.palette.dim
        for value in self._y_ticks:
            area.right(self.GUTTER - 1, self.row(value), tick_label(value), dim)
        if not x_labels:
            return
        free = 0
        for value in x.ticks(max(self.plot.width // 10 + 1, 4)):
            label = tick_label(value)
            start = min(self.GUTTER + self.column(value) - len(label) // 2, area.width - len(label))
            if start >= free:
                free = area.text(start, self.plot.height, label, dim) + 1

    @classmethod
    def inside(cls, area: Area, x_labels: bool = True) -> Area:
        return area.part(cls.GUTTER, 0, height=area.height - x_labels)

    def column(self, x: float) -> int:
        return int(np.clip(self.x.place(x) * self.plot.width, 0, self.plot.width - 1))

    def row(self, y: float) -> int:
        return int(np.clip((1 - self.y.place(y)) * self.plot.height, 0, self.plot.height - 1))

    def line(self, x: Array, y: Array, ink: int, *, merge: bool = True) -> None:
        """What lies above or below the axes is drawn along their edge."""
        dots = line_dots(self.x.place(x), self.y.place(y), self.plot.width, self.plot.height)
        add_dots(self.plot, dots, ink, merge=merge)

    def lines(self, *lines: tuple[Array, Array, int]) -> None:
        """A cell that two share has the dots of both, in a mix of their inks, so neither breaks."""
        plot = self.plot
        dots, inks = np.zeros((2, plot.height, plot.width), np.int32)
        for x, y, ink in lines:
            own = line_dots(self.x.place(x), self.y.place(y), plot.width, plot.height)
            mixed = blend(inks, ink, 0.5) if plot.palette.blends else ink
            inks = np.where(own == 0, inks, np.where(dots == 0, ink, mixed))
            dots = dots | own
        add_dots(plot, dots, inks, merge=False)

    def dots(self, x: Array, y: Array, ink: Array | int) -> None:
        scatter(self.plot, self.x.place(x), np.clip(self.y.place(y), 0, 1), ink)

    def letters(self, lines: Sequence[tuple[Array, Array]]) -> None:
        """Name lines at their ends, so that colour is not all that tells them apart.

        Each letter is on its own line's row. Those that share one stand side by side, lowest first.
        """
        ends = []
        for index, (x, y) in enumerate(lines):
            finite = np.flatnonzero(np.isfinite(y))
            if len(finite) and not self.plot.empty:
                ends.append((y[finite[-1]], self.column(x[finite[-1]]) + 1, index))
        for row, on_row in groupby(sorted(ends), key=lambda end: self.row(end[0])):
            sharing, taken = list(on_row), set()
            for _, column, index in sharing:
                column = min(column, self.plot.width - len(sharing))
                while column in taken:
                    column += 1
                taken.add(column)
                self.plot.text(column, row, LETTERS[index], int(self.plot.palette.nth(index)), BOLD)

    def grid(self) -> None:
        """Faint rules at the ticks, where the terminal can make them faint."""
        palette = self.plot.palette
        if palette.depth == "full":
            for value in self._y_ticks:
                self.horizontal(value, palette.faded(palette.faint, 0.45))

    def vertical(self, x: float, ink: int, glyph: str = "┊") -> None:
        _behind(self.plot.part(self.column(x), 0, 1), glyph, ink)

    def horizontal(self, y: float, ink: int) -> None:
        _behind(self.plot.part(0, self.row(y), height=1), "┈", ink)


def _behind(area: Area, glyph: str, ink: int) -> None:
    area.stamp(codes(glyph), ink, (area.cells[GLYPH][..., None] == codes(" ┊┈")).any(-1))
