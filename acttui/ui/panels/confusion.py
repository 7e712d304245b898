"""The confusion matrix: counts where they fit, else shares of each row, else colour alone."""

from dataclasses import dataclass

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, PAPER, Area, clipped, wrap
from acttui.draw.marks import colour_map
from acttui.text import counted, percent
from acttui.ui.context import Context

_SHARE_WIDTH, _WORDS_WIDTH = 3, 15


@dataclass(frozen=True)
class _Table:
    gutter: int
    wide: int
    tall: int
    fits_counts: bool
    fits_shares: bool

    @staticmethod
    def within(width: int, height: int, context: Context) -> _Table:
        classes, counts = context.data.classes, _counts(context)
        size, needed = len(classes), _count_width(counts)
        gutter = min(max(map(len, classes)), width // 4) + 1
        # Names give way to numbers, down to three letters.
        gutter = max(min(gutter, width - size * needed), min(gutter, 4))
        wide = min((width - gutter) // size, 10)
        tall = min(max((height - 1) // size, 1), 3)
        fits = size <= height
        return _Table(gutter, wide, tall, fits and wide >= needed, fits and wide >= _SHARE_WIDTH)


def _counts(context: Context) -> Array:
    counts = context.frame.reading.shown.confusion
    assert counts is not None
    return counts


def _count_width(counts: Array) -> int:
    """With a space, so that neighbours never read as one number. A row's total never changes."""
    return len(str(counts.sum(1).max())) + 1


def wanted_width(context: Context) -> int:
    return 2 + 4 + len(context.data.classes) * _count_width(_counts(context))


def shows_shares(width: int, height: int, context: Context) -> bool:
    table = _Table.within(width, height, context)
    return table.fits_shares and not table.fits_counts


def _share_text(count: int, total: int) -> str:
    """100 is exact, so both of its neighbours are dots."""
    if count == total:
        return "100"
    return "<1" if 100 * count < total else str(min(round(100 * count / total), 99))


def draw_confusion(area: Area, context: Context) -> None:
    palette, classes, counts = area.palette, context.data.classes, _counts(context)
    size, totals = len(classes), counts.sum(1)
    strength = np.sqrt(counts / np.maximum(totals[:, None], 1))
    inks = np.where(np.eye(size, dtype=bool), palette.primary, palette.bad)
    table = _Table.within(area.width, area.height, context)
    if not (table.fits_counts or table.fits_shares):
        square, words = area.cut_left(2 * area.height + 2)
        if words.width < _WORDS_WIDTH:
            square = area
        else:
            _draw_in_words(words, classes, counts)
        _draw_colours(square, inks, strength)
        return

    gutter, wide, tall = table.gutter, table.wide, table.tall
    top = int(size * tall < area.height)
    whole = area.centred(gutter + size * wide, size * tall + top)
    grid = whole.part(gutter, top)
    if palette.blends:
        shades = palette.shades(inks, 0.5 * strength, 12)
        grid.cells[PAPER] = np.kron(shades, np.ones((tall, wide), np.int32))
    figure_width = _count_width(counts) - 1 if table.fits_counts else _SHARE_WIDTH
    end = (wide + figure_width + 1) // 2
    for row, name in enumerate(classes):
        y = row * tall + tall // 2
        whole.right(gutter - 1, top + y, clipped(name, gutter - 1), palette.dim)
        if top:
            heading = name[: wide - 1]
            whole.right(gutter + row * wide + max(end, len(heading)), 0, heading, palette.dim)
        for column, count in enumerate(counts[row].tolist()):
            if not count:
                grid.right(column * wide + end, y, "·", palette.faint)
                continue
            text = str(count) if table.fits_counts else _share_text(count, totals[row])
            ink = palette.text if palette.blends else int(inks[row, column])
            grid.right(column * wide + end, y, text, ink, BOLD if row == column else 0)


def _draw_in_words(area: Area, classes: tuple[str, ...], counts: Array) -> None:
    """What the colours would not tell."""
    called, errors = counts.sum(0), counts * (1 - np.eye(len(counts), dtype=int))
    actual, predicted = divmod(int(errors.argmax()), len(counts))
    names = [clipped(name, area.width - 2) for name in classes]
    text = "No row is wrong."
    if called.max() > 0.5 * called.sum():
        share = percent(called.max() / called.sum())
        text = f"It says {names[called.argmax()]} for {share} of the rows."
    elif errors.any():
        rows = counted(int(errors.max()), "row")
        text = f"The commonest error: {names[predicted]} for {names[actual]}, on {rows}."
    lines = wrap(text, area.width - 1)
    for y, line in enumerate(lines, max((area.height - len(lines)) // 2, 0)):
        area.text(0, y, line, area.palette.dim)


def _draw_colours(area: Area, inks: Array, strength: Array) -> None:
    """Many classes to a pixel show their strongest."""
    side = min(area.width, 2 * area.height) // 2
    if side:
        starts = np.arange(2 * side) * len(inks) // (2 * side)
        pooled = np.maximum.reduceat(np.maximum.reduceat(strength, starts, 0), starts, 1)
        colour_map(area.centred(2 * side, side), inks[np.ix_(starts, starts)], pooled)
