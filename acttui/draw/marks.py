"""Small graphics drawn straight into cells: bars, meters, dots and colour maps."""

import math

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import GLYPH, INK, PAPER, Area, codes
from acttui.draw.lines import BRAILLE
from acttui.draw.palette import blend
from acttui.protocol.reading import Histogram

_RISING = codes(" ▁▂▃▄▅▆▇█")
_SHADES = codes(" ░▒▓█")
DOT_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
CLASS_MARKS = codes("ox+*#%&@")


def bars(area: Area, heights: Array, ink: Array | int, strength: float = 1) -> None:
    """One bar for each column, from 0 to 1. Anything above 0 shows. They brighten upwards."""
    eighths = np.ceil(np.clip(np.nan_to_num(heights), 0, 1) * 8 * area.height - 1e-9).astype(int)
    floors = np.arange(area.height)[::-1, None]
    filled = np.clip(eighths - 8 * floors, 0, 8)
    if area.palette.blends:
        glow = 0.62 + 0.38 * (floors + 1) / max(area.height, 1)
        ink = blend(area.palette.paper, ink, strength * glow)
    area.stamp(_RISING[filled], ink, filled > 0)


def histogram_bars(area: Area, bins: Histogram, strength: float = 1) -> None:
    """Negative values in one ink and positive in another, with a mark at zero."""
    if area.empty or len(bins.shares) != area.width:
        return
    palette = area.palette
    zero = -bins.low / (bins.high - bins.low) * area.width
    area.part(min(int(zero), area.width - 1), 0, 1).stamp(codes("┊"), palette.faint)
    inks = np.where(np.arange(area.width) + 0.5 < zero, palette.secondary, palette.primary)
    # One or two towers would flatten the rest, so they are cut off, and marked as such.
    ordered = np.sort(bins.shares)
    has_a_body = np.count_nonzero(ordered) > 6 and area.height > 1
    top = min(ordered[-1], 2 * ordered[-3]) if has_a_body else ordered[-1]
    headroom = 0.3 / area.height  # from whatever is drawn above
    bars(area, (1 - headroom) * np.minimum(bins.shares / (top or 1), 1), inks, strength)
    area.part(height=1).stamp(codes("▲"), inks, bins.shares > top)


def meter(area: Area, share: float, ink: int) -> None:
    """A bar along one row, on a faint track."""
    filled = math.ceil(min(share, 1) * area.width - 1e-9) if share > 0 else 0
    track = "■" if area.palette.blends else "·"
    x = area.text(0, 0, "■" * filled, ink)
    area.text(x, 0, track * (area.width - x), area.palette.faded(area.palette.faint, 0.6))


def size_meter(area: Area, size: float, ink: int) -> None:
    """On a log scale from 1e-7 to 100."""
    meter(area, (math.log10(size) + 7) / 9 if size > 0 else 0, ink)


def add_dots(area: Area, patterns: Array, ink: Array | int, *, merge: bool = True) -> None:
    """Braille patterns over what is there. A cell has one ink: the last to draw in it."""
    glyphs = area.cells[GLYPH]
    under = np.where(glyphs >> 8 == BRAILLE >> 8, glyphs, BRAILLE) if merge else BRAILLE
    area.stamp(under | patterns, ink, patterns > 0)


def _inside(x: Array, y: Array, columns: int, rows: int) -> tuple[Array, Array, Array]:
    inside = (x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)
    across = np.minimum(x[inside] * columns, columns - 1).astype(np.intp)
    down = np.minimum((1 - y[inside]) * rows, rows - 1).astype(np.intp)
    return inside, across, down


def scatter(area: Area, x: Array, y: Array, ink: Array | int) -> None:
    """Points, with x and y from 0 to 1, as braille dots."""
    if area.empty:
        return
    inside, across, down = _inside(x, y, 2 * area.width, 4 * area.height)
    patterns, inks = np.zeros((2, area.height, area.width), np.int32)
    np.bitwise_or.at(patterns, (down // 4, across // 2), DOT_BITS[down % 4, across % 2])
    inks[down // 4, across // 2] = ink if isinstance(ink, int) else ink[inside]
    add_dots(area, patterns, inks)


def class_points(area: Area, x: Array, y: Array, classes: Array, *, fine: bool = True) -> None:
    """Labelled points: dots where colour tells classes apart, and otherwise a mark for each."""
    if area.empty:
        return
    if fine and area.palette.blends and len(x) > 40:
        scatter(area, x, y, area.palette.nth(classes))
        return
    inside, across, down = _inside(x, y, area.width, area.height)
    marks = CLASS_MARKS if len(x) > 40 or not area.palette.blends else codes("●◆■▲")
    area.cells[GLYPH, down, across] = marks[classes[inside] % len(marks)]
    area.cells[INK, down, across] = area.palette.nth(classes[inside])


def paint(area: Area, pixels: Array) -> None:
    """Inks, (2·height, width): two square pixels to a cell."""
    top, bottom = pixels[::2], pixels[1::2]
    area.stamp(np.where(top == bottom, ord(" "), ord("▄")), bottom)
    area.cells[PAPER] = top


def colour_map(area: Area, inks: Array | int, strength: Array) -> None:
    """`strength` is (2·height, width), from 0 to 1. Shade glyphs stand in for missing colours."""
    strength = np.nan_to_num(strength)
    if area.palette.blends:
        paint(area, area.palette.shades(inks, strength))
        return
    levels = np.rint(np.clip(np.maximum(strength[::2], strength[1::2]), 0, 1) * 4).astype(int)
    area.stamp(_SHADES[levels], inks if isinstance(inks, int) else inks[::2])


def signed_map(area: Area, values: Array, largest: float | None = None) -> None:
    """Positive values in the primary ink and negative in the accent, on a faint tile."""
    if area.empty:
        return
    rows, columns = (
        np.arange(size) * have // size
        for size, have in zip((2 * area.height, area.width), values.shape, strict=True)
    )
    values = np.nan_to_num(values[np.ix_(rows, columns)].astype(np.float64))
    inks = np.where(values < 0, area.palette.accent, area.palette.primary)
    colour_map(area, inks, np.abs(values) / (largest or np.abs(values).max() or 1))
    area.tile()
    if area.palette.depth == "mono":
        area.stamp(
            codes("-"), area.palette.text, (values[::2] < 0) & (area.cells[GLYPH] != ord(" "))
        )
