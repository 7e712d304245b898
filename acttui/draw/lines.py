"""The one place that calls plotext.

plotext aborts the process on a NaN or a point far outside its limits, and its log axis fails on
empty or constant data. So it is given only a few whole-numbered points inside the picture.
"""

from functools import lru_cache

import numpy as np
import plotext

from acttui.arrays import Array

BRAILLE = 0x2800
_MOST_BUCKETS = 100


def line_dots(x: Array, y: Array, width: int, height: int) -> Array:
    """Braille dot patterns, (height, width), of a line. x and y go from 0 to 1; x must not fall."""
    keep = np.isfinite(x) & ~np.isnan(y)
    if not keep.any() or width < 1 or height < 1:
        return np.zeros((height, width), np.int32)
    columns, rows = (
        np.clip(values[keep] * dots, 0, dots - 1).astype(np.intp)
        for values, dots in ((x, 2 * width), (y, 4 * height))
    )
    kept = _extremes(columns * min(_MOST_BUCKETS, 2 * width) // (2 * width), rows)
    columns, rows = columns[kept], rows[kept]
    run, rise = np.diff(columns), np.diff(rows)
    bends = np.ones(len(rows), bool)
    bends[1:-1] = (run[1:] * rise[:-1] != run[:-1] * rise[1:]) | (run[1:] * run[:-1] == 0)
    return _plot(tuple(columns[bends].tolist()), tuple(rows[bends].tolist()), width, height)


def _extremes(buckets: Array, rows: Array) -> Array:
    """The ends, and each bucket's lowest and highest point, so that no spike is lost."""
    order = np.lexsort((rows, buckets))
    firsts = np.flatnonzero(np.diff(buckets[order], prepend=-1))
    lowest, highest = order[firsts], order[np.append(firsts[1:], len(rows)) - 1]
    return np.unique(np.r_[0, lowest, highest[rows[highest] > rows[lowest]], len(rows) - 1])


@lru_cache(64)
def _plot(columns: tuple[int, ...], rows: tuple[int, ...], width: int, height: int) -> Array:
    plotext.terminal.limit(False, False)
    figure = plotext.figure
    figure.clear()
    figure.plot_size(width, height)
    figure.axes(False)
    for axis, dots in (("x", 2 * width), ("y", 4 * height)):
        figure.ruler(axis).frequency(0).lim(-0.5, dots - 0.5).alignment(lim="edge")
    line = figure.signal(list(columns), list(rows), marker="braille")
    figure.draw(line.lines().density("full"))
    text = figure.build().string(colorless=True).replace("\n", "")
    glyphs = np.frombuffer(text.encode("utf-32-le"), np.int32).reshape(height, width)
    return np.where(glyphs >= BRAILLE, glyphs - BRAILLE, 0)
